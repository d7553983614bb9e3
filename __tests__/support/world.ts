import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import execa from 'execa';
import type { Fleet } from '../../lib/fleet/fleet';
import { loadInventory } from '../../lib/inventory/load';
import type { Context, Env } from '../../lib/support/context';
import { packageRoot } from '../../lib/support/package';
import type { SandboxProject } from '../../sandbox/gitlab/project';
import { LocalRunner } from '../../sandbox/runner/local-runner';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { SandboxEnv } from '../../sandbox/sandbox-env';
import { installToolchain } from '../../sandbox/toolchain/install';
import { inventoryData } from './inventory';

export interface Result {
  /** -1 after a signal. */
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
  /** Both streams, in the order written. */
  readonly output: string;
}

export interface RunOptions {
  /** On top of the world's. `undefined` removes a variable. */
  readonly env?: Env;
  /** Relative to the project. */
  readonly cwd?: string;
  readonly input?: string;
}

export type Running = Promise<Result> & {
  readonly pid: number;
  /** Sends SIGKILL to the program and everything that it started. */
  kill(): void;
  /** Hears both streams from now on. */
  onOutput(listener: (text: string) => void): void;
  /** The result, or an error with the whole output unless the exit code is 0. */
  ok(): Promise<Result>;
};

/** For installing tools from a test. */
export const outside: Context = { env: process.env, cwd: packageRoot, progress: () => {}, warn: () => {} };

export function scratchFolder(): string {
  return realpathSync(mkdtempSync(path.join(tmpdir(), 'runway-')));
}

/** Kills a process group and the groups of its descendants: cdktf gives Terraform a terminal, and so a new group. */
function killTree(pid: number): void {
  const children = execa.sync('pgrep', ['-P', String(pid)], { reject: false }).stdout ?? '';
  for (const target of [-pid, pid]) {
    try {
      process.kill(target, 'SIGKILL');
    } catch {
      // It has ended already, or leads no group.
    }
  }
  children.split('\n').filter(Boolean).map(Number).forEach(killTree);
}

/** A user's project folder, a sandbox seeded from its inventory, and the real tools to run in it. */
export class World {
  /** Holds cdktf.json and inventory/. */
  readonly folder: string;
  readonly runner: LocalRunner;
  private readonly running = new Set<Running>();

  constructor(
    private readonly root: string,
    readonly sandboxEnv: SandboxEnv,
    readonly sandbox: Sandbox = sandboxEnv.sandbox,
  ) {
    this.folder = path.join(root, 'project');
    this.runner = new LocalRunner(sandboxEnv);
  }

  get env(): Record<string, string> {
    return { ...this.sandboxEnv.env, NO_COLOR: '1' };
  }

  /** The inventory as it stands on disk. */
  get fleet(): Fleet {
    return loadInventory(this.path('inventory')).fleet;
  }

  gitlab(name: string) {
    return this.sandbox.gitlab(name);
  }

  /** It runs in a world that was made with `clusters`. */
  cluster(name: string) {
    return this.sandbox.clusters.get(name);
  }

  path(...segments: string[]): string {
    return path.resolve(this.folder, ...segments);
  }

  read(file: string): string {
    return readFileSync(this.path(file), 'utf8');
  }

  write(file: string, content: string | Buffer): void {
    writeFile(this.path(file), content);
  }

  /** Replaces the inventory with `inventoryData(overrides)`, and seeds what it now takes for granted. */
  async setInventory(overrides: object): Promise<void> {
    this.write(INVENTORY, JSON.stringify(inventoryData(overrides), null, 2));
    await this.sandbox.seed(this.fleet);
  }

  /** Starts a program. Whatever its exit code, the promise resolves. */
  run([program, ...args]: readonly string[], { env, cwd = '.', input }: RunOptions = {}): Running {
    const options = {
      cwd: this.path(cwd),
      env: { ...this.env, ...env },
      extendEnv: false,
      input,
      stdin: input === undefined ? 'ignore' : 'pipe',
    } as const;
    const child = execa(program!, args, { ...options, all: true, reject: false, detached: true });
    const result = child.then((done): Result => {
      this.running.delete(running);
      if (child.pid === undefined) throw done;
      const [stdout, stderr, output] = [done.stdout, done.stderr, done.all!].map(stripVTControlCharacters);
      return { exitCode: done.exitCode ?? -1, stdout: stdout!, stderr: stderr!, output: output! };
    });
    const running: Running = Object.assign(result, {
      pid: child.pid!,
      kill: () => killTree(child.pid!),
      onOutput: (listener) => void child.all!.on('data', (chunk) => listener(String(chunk))),
      ok: async () => {
        const { exitCode, output } = await result;
        if (exitCode !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${exitCode}:\n${output}`);
        return result;
      },
    });
    this.running.add(running);
    return running;
  }

  runway(args: readonly string[], options?: RunOptions): Running {
    return this.run(['runway', ...args], options);
  }

  cdktf(args: readonly string[], options?: RunOptions): Running {
    return this.run(['cdktf', ...args], options);
  }

  /** Terraform, or OpenTofu in a world that has it. */
  terraform(args: readonly string[], options?: RunOptions): Running {
    return this.run([this.env.TERRAFORM_BINARY_NAME!, ...args], options);
  }

  /** A bare `cdktf deploy` of every stack. */
  deploy(options?: RunOptions): Running {
    return this.cdktf(['deploy', '*', '--auto-approve'], options);
  }

  /** From now on this project's pipelines really run, through gitlab-ci-local. */
  runPipelines(project: SandboxProject): SandboxProject {
    project.runner = this.runner.run;
    return project;
  }

  async close(): Promise<void> {
    await this.runner.stop();
    for (const running of this.running) running.kill();
    await Promise.allSettled(this.running);
    try {
      await this.sandbox.stop();
    } finally {
      rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
    }
  }
}

/**
 * Terraform and its providers run for a second in a test, several at once, and would spend much of that on garbage, idle
 * threads, unread logs and a certificate for each provider's socket.
 */
export const QUICK_TERRAFORM = { GOGC: '400', GOMAXPROCS: '1', TF_LOG_SDK: 'off', TF_DISABLE_PLUGIN_TLS: '1' };

/** Node's programs would load code that they never call, and compile the rest again, which Node 22 can avoid. */
const QUICK = {
  ...QUICK_TERRAFORM,
  NODE_COMPILE_CACHE: path.join(packageRoot, 'node_modules', '.cache', 'node'),
  NODE_OPTIONS: `--require ${JSON.stringify(path.join(__dirname, 'quick-cdktf.js'))}`,
};

const INVENTORY = 'inventory/inventory.json';

function writeFile(file: string, content: string | Buffer): void {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, content);
}

/** A world whose inventory is `inventoryData(overrides)`. It runs dist/, so build first. Close it when done. */
export async function createWorld(
  overrides: object = {},
  { binary = 'terraform', tuning = QUICK as Record<string, string>, empty = false, clusters = false } = {},
): Promise<World> {
  const toolchain = await installToolchain({ ...outside, env: { ...outside.env, TERRAFORM_BINARY_NAME: binary } });
  const root = scratchFolder();
  const at = (file: string) => path.join(root, 'project', file);
  const app = `node ${JSON.stringify(path.join(packageRoot, 'dist', 'main.js'))}`;
  writeFile(
    at('cdktf.json'),
    JSON.stringify({ language: 'typescript', app, projectId: 'test', sendCrashReports: false }),
  );
  writeFile(at(INVENTORY), JSON.stringify(inventoryData(overrides), null, 2));
  writeFile(at('.gitignore'), 'node_modules\ncdktf.out\n.runway\n');
  symlinkSync(path.join(packageRoot, 'node_modules'), at('node_modules'));

  const sandbox = await startSandbox(loadInventory(at('inventory')).fleet, { empty, clusters });
  class TunedEnv extends SandboxEnv {
    override get runnerEnv() {
      return { ...super.runnerEnv, ...tuning };
    }
  }
  const sandboxEnv = new TunedEnv(sandbox, path.join(root, 'sandbox'), toolchain, { PATH: process.env.PATH });
  return new World(root, sandboxEnv);
}
