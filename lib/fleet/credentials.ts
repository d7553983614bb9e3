import type { Environment, Fleet } from './fleet';

/* Credentials inside addresses. An address is copied into deployment projects, states and notes, so it may hold none. */

const MASK = '***';

/** `://user:password@`, to the last "@", since people leave a password unescaped. A port is no password. */
const PASSWORD = /(?<=:\/\/)[^\s/:?#[]*:(?!\d+[/?#])\S*(?=@)/g;
/** Searched anywhere else, a password would be sought to the end of the word from every `://` in it. */
const UP_TO_LAST_AT = /(?<!\S)\S*@/g;
/** GitLab's and GitHub's tokens also work in place of the user. */
const TOKEN_AS_USER = /(?<=:\/\/)(gl[a-z]{2,5}-[\w.-]{20,}|gh[a-z]_\w{20,}|github_pat_\w+|[0-9a-f]{40})(?=@)/g;
/** `sshkey` is how a Terraform source carries a private key. */
const SECRET_PARAMETER = /(?<=[?&](sshkey|password|(private|access|job)_token)=)[^\s&"]+/gi;
/** `user:password@host`, with no scheme. `name:tag@sha256:...` is an image. */
const BARE_PASSWORD = /(?<=^|^git::)(?!git::)[^\s/:@]+:[^\s/]+(?=@(?!sha256:))/;

/** Any text, with the credentials masked in each URL that it holds. */
export function maskUrls(text: string): string {
  return text
    .replace(UP_TO_LAST_AT, (word) => word.replace(PASSWORD, MASK))
    .replace(TOKEN_AS_USER, MASK)
    .replace(SECRET_PARAMETER, MASK);
}

/** One address, with or without a scheme, with its credentials masked. */
export function maskAddress(address: string): string {
  return maskUrls(address).replace(BARE_PASSWORD, MASK);
}

/** Masks an invalid value. Its format is unknown, so everything that could be a credential is masked. */
export function maskRefused(text: string): string {
  return maskAddress(
    text.replace(
      /^(git::)?(?!git@|git::)([a-z+]+:\/+(?!\/|git@)|(?![a-z+]+:\/)(?=[^:]*:.*@)).*(?=@(?!sha256:))/is,
      `$1$2${MASK}`,
    ),
  );
}

function maskEnvironment(environment: Environment): Environment {
  return {
    ...environment,
    modules: environment.modules.map((module) => ({
      ...module,
      sources: Object.fromEntries(Object.entries(module.sources).map(([on, source]) => [on, maskAddress(source)])),
    })),
    checks: environment.checks.map((check) => ('url' in check ? { ...check, url: maskAddress(check.url) } : check)),
  };
}

/** An earlier fleet, made safe to show: release 1.0.0 accepted credentials in these addresses. */
export function maskCredentials(fleet: Fleet): Fleet {
  const { platform, workloads } = fleet;
  return {
    ...fleet,
    platform: {
      ...platform,
      chartSources: platform.chartSources.map(maskAddress),
      instances: platform.instances.map((instance) =>
        instance.referenceHandler
          ? { ...instance, referenceHandler: { image: maskAddress(instance.referenceHandler.image) } }
          : instance,
      ),
    },
    workloads: workloads.map((workload) => ({ ...workload, environments: workload.environments.map(maskEnvironment) })),
  };
}
