import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Env } from '../lib/support/context';
import { cdktfPath, cliPath } from '../lib/support/package';
import { shellWord } from '../lib/support/shell';
import { NO_CLUSTER } from './clusters/absent';
import { proxyCertificate } from './proxy';
import { writeLogins, writePushCommand } from './registry/shell';
import type { Sandbox, Variables } from './sandbox';
import { TERRAFORM_PLATFORM, type Toolchain } from './toolchain/install';

/**
 * The only variables inherited from outside. It is an allowlist, because a denylist would miss somebody's credential.
 */
const INHERITED_VARIABLES =
  /^(TERM|COLORTERM|COLUMNS|NO_COLOR|FORCE_COLOR|LANG|LC_\w+|TZ|USER|LOGNAME|SHELL|EDITOR|PAGER|TF_LOG\w*|TF_DISABLE_PLUGIN_TLS|GOGC|GOMAXPROCS)$/;
const REGISTRIES = ['registry.terraform.io', 'registry.opentofu.org'];

type MirroredProvider = Readonly<Record<'namespace' | 'name' | 'version' | 'program', string>>;

function writeLauncher(file: string, ...command: string[]): void {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, `#!/bin/sh\nexec ${command.map(shellWord).join(' ')} "$@"\n`, { mode: 0o755 });
}

/**
 * Terraform copies or hashes a provider's package for every command, and Google's is 185 MB. So each package in this
 * mirror is a two-line launcher of the real provider.
 */
function writeMirror(mirror: string, providers: readonly MirroredProvider[]): void {
  for (const registry of REGISTRIES) {
    for (const { namespace, name, version, program } of providers) {
      const folder = path.join(mirror, registry, namespace, name, version, TERRAFORM_PLATFORM);
      writeLauncher(path.join(folder, `terraform-provider-${name}_v${version}`), program);
    }
  }
}

/** A scratch folder and an environment, in which programs find the toolchain and the stand-ins and nothing real. */
export class SandboxEnv {
  /** The variables for the tools and the proxy. They hold no credentials. */
  private readonly base: Variables;

  constructor(
    readonly sandbox: Sandbox,
    readonly folder: string,
    private readonly toolchain: Toolchain,
    outside: Env,
  ) {
    const at = (...names: string[]): string => path.join(folder, ...names);
    mkdirSync(at('home'), { recursive: true });
    for (const name of ['state', 'tmp']) mkdirSync(at(name));
    writeMirror(at('providers'), toolchain.providers);
    this.addPrograms({ ...toolchain.programs, node: process.execPath });
    writeLauncher(at('bin', 'runway'), process.execPath, cliPath);
    writeLauncher(at('bin', 'cdktf'), process.execPath, cdktfPath);
    writePushCommand(folder);
    this.addClusterTools();
    writeLogins(at('docker'), sandbox.instances.values());
    for (const profile of ['.bashrc', '.zshrc']) writeFileSync(at('home', profile), "PS1='(sandbox) $ '\n");
    writeFileSync(at('proxy.pem'), proxyCertificate());
    const mirror = `filesystem_mirror {\n    path = ${JSON.stringify(at('providers'))}\n  }`;
    writeFileSync(at('terraform.tfrc'), `provider_installation {\n  ${mirror}\n}\n`);

    const proxies = { HTTP_PROXY: sandbox.proxy, HTTPS_PROXY: sandbox.proxy, NO_PROXY: '127.0.0.1,localhost' };
    const kept = Object.entries(outside).flatMap(([name, value]) =>
      value && INHERITED_VARIABLES.test(name) ? [[name, value] as const] : [],
    );
    this.base = {
      ...Object.fromEntries(kept),
      PATH: [at('bin'), outside.PATH, at('fallback')].join(path.delimiter),
      // The real home holds gcloud's, git's and Terraform's credentials.
      HOME: at('home'),
      // Deploy jobs work in folders with fixed names there, which two sandboxes must not share.
      TMPDIR: at('tmp'),
      ...proxies,
      ...Object.fromEntries(Object.entries(proxies).map(([name, value]) => [name.toLowerCase(), value])),
      SSL_CERT_FILE: at('proxy.pem'),
      CURL_CA_BUNDLE: at('proxy.pem'),
      NODE_EXTRA_CA_CERTS: at('proxy.pem'),
      // Google's libraries look for a metadata server, and bypass any proxy to do so.
      GCE_METADATA_HOST: new URL(sandbox.proxy).host,
      TERRAFORM_BINARY_NAME: toolchain.binary,
      TF_CLI_CONFIG_FILE: at('terraform.tfrc'),
      // Grants work at once here, so a refusal is final. On a cluster, a job can start before its namespace is made.
      RUNWAY_GOOGLE_WAIT_SECONDS: sandbox.clusters.programs ? '120' : '0',
      CHECKPOINT_DISABLE: '1',
      DISABLE_VERSION_CHECK: 'true',
      // glab's. Its setting `check_update` is read from the name with no prefix.
      CHECK_UPDATE: 'false',
      GLAB_CHECK_UPDATE: 'false',
      GLAB_SEND_TELEMETRY: 'false',
      npm_config_update_notifier: 'false',
      CDKTF_DISABLE_PLUGIN_CACHE_ENV: 'true',
      // Locking providers asks their registry.
      CDKTF_SKIP_PROVIDER_LOCK: 'true',
      // The Google provider sleeps for ten seconds after it makes an account; this way they all sleep at once.
      CDKTF_TERRAFORM_PARALLELISM: '100',
    };
  }

  /**
   * Offers the toolchain's providers under the versions that a fleet pins, and returns a warning for each version that
   * differs.
   */
  servePins(pins: Readonly<Record<string, string | undefined>> = {}): string[] {
    return this.toolchain.providers.flatMap((provider) => {
      const { name, version } = provider;
      const pinned = pins[name] ?? version;
      if (pinned === version) return [];
      writeMirror(path.join(this.folder, 'providers'), [{ ...provider, version: pinned }]);
      return (
        `platform.providers pins ${name} ${pinned}, but the sandbox has only ${version}, and runs that in its place. ` +
        `Nothing in here tests ${pinned}: try it with \`runway diff\` outside the sandbox.`
      );
    });
  }

  /** Puts a program with its first arguments on the PATH. */
  addCommand(name: string, ...command: string[]): void {
    writeLauncher(path.join(this.folder, 'bin', name), ...command);
  }

  /** No registry is in reach, so a job's `npm ci` links the packages that are installed in this folder. */
  lendPackages(folder: string, outside: Env): void {
    const script =
      '[ "$3" = ci ] && [ -n "$CI_JOB_ID" ] && exec ln -s "$1" .; npm=$(PATH=$2 command -v npm); shift 2; exec "$npm" "$@"';
    this.addCommand('npm', 'sh', '-c', script, 'npm', path.join(folder, 'node_modules'), outside.PATH ?? '');
  }

  /** Puts programs on the PATH, under these names. */
  addPrograms(programs: Readonly<Record<string, string>>): void {
    for (const [name, program] of Object.entries(programs)) this.addCommand(name, program);
  }

  /** Without clusters, a program that says so stands behind the user's own kubectl and Helm. */
  private addClusterTools(): void {
    const { clusters } = this.sandbox;
    for (const name of ['kubectl', 'helm']) {
      const program = clusters.programs?.[name];
      if (program) this.addCommand(name, program);
      else writeLauncher(path.join(this.folder, 'fallback', name), 'sh', '-c', 'echo "$0" >&2; exit 1', NO_CLUSTER);
    }
    // Jobs share the shell's home, so the file is not there.
    clusters.onSeeded = () => writeFileSync(path.join(this.folder, 'kubeconfig'), clusters.kubeconfig, { mode: 0o600 });
    clusters.onSeeded();
  }

  /** What a CI job starts from: the tools and the addresses. Its credentials must come from its project. */
  get runnerEnv(): Variables {
    return { ...this.base, ...this.sandbox.addresses, ...this.gitAddresses };
  }

  /** Sends git to the stand-ins when it is given an instance's own URL. */
  private get gitAddresses(): Variables {
    const instances = [...this.sandbox.instances.values()];
    const settings = instances.flatMap(({ url, address }, index): [string, string][] => [
      [`GIT_CONFIG_KEY_${index}`, `url.${address}/.insteadOf`],
      [`GIT_CONFIG_VALUE_${index}`, `${url}/`],
    ]);
    return { ...Object.fromEntries(settings), GIT_CONFIG_COUNT: String(instances.length) };
  }

  /** The environment of a command that deploys. */
  get env(): Variables {
    const usesBucket = this.sandbox.empty && this.sandbox.fleet.platform.state.type === 'gcs';
    return {
      ...this.runnerEnv,
      ...this.sandbox.credentials,
      KUBECONFIG: path.join(this.folder, 'kubeconfig'),
      DOCKER_CONFIG: path.join(this.folder, 'docker'),
      // It takes the place of a real bucket or folder, whichever inventory a command reads.
      ...(!usesBucket && { RUNWAY_STATE_FOLDER: path.join(this.folder, 'state') }),
    };
  }
}
