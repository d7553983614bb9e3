import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { googleAccessToken } from '../../google/credentials';
import type { Env } from '../../support/context';
import { UsageError } from '../../support/errors';

/** Who a job is to a registry. */
export type Login = 'google' | 'given' | 'job' | 'anonymous';

const dockerConfig = z.object({ auths: z.record(z.string(), z.unknown()).default({}) });

/** The host that an image's name, or a key of Docker's `auths`, starts with. */
export function registryOf(name: string): string {
  return name.replace(/^https?:\/\/|\/.*/g, '');
}

function givenLogins({ DOCKER_AUTH_CONFIG: text }: Env): Record<string, unknown> {
  try {
    return dockerConfig.parse(JSON.parse(text || '{}')).auths;
  } catch {
    // The cause might quote a password.
    throw new UsageError(
      'DOCKER_AUTH_CONFIG is not a Docker configuration. Write it like {"auths":{"HOST":{"auth":"BASE64"}}}.',
    );
  }
}

/** `DOCKER_AUTH_CONFIG` comes before the job token, as it does when a runner pulls an image. */
export function loginFor(registry: string, env: Env): Login {
  if (/^[a-z0-9-]+-docker\.pkg\.dev$/.test(registry)) return 'google';
  if (Object.keys(givenLogins(env)).some((key) => registryOf(key) === registry)) return 'given';
  return registry === env.CI_REGISTRY && env.CI_JOB_TOKEN ? 'job' : 'anonymous';
}

const ownConfig = z.looseObject({ auths: z.looseObject({}).optional(), credHelpers: z.looseObject({}).optional() });

/** What `docker login` and `gcloud auth configure-docker` have set up. Nothing, if there is no such file. */
async function ownConfiguration(env: Env): Promise<z.infer<typeof ownConfig>> {
  const file = path.join(env.DOCKER_CONFIG ?? path.join(env.HOME ?? '', '.docker'), 'config.json');
  const text = await readFile(file, 'utf8').catch(() => '{}');
  try {
    return ownConfig.parse(JSON.parse(text));
  } catch {
    throw new UsageError(`${file} is not a Docker configuration. Correct it, or sign in again with \`docker login\`.`);
  }
}

/** A Docker configuration for these registries. Each token is filed under the host that it belongs to, and no other. */
export async function dockerConfigFor(registries: readonly string[], env: Env, withOwn = false): Promise<string> {
  const auths = givenLogins(env);
  let googleToken: string | undefined;
  for (const registry of registries) {
    const login = loginFor(registry, env);
    if (login === 'job') auths[registry] = { username: 'gitlab-ci-token', password: env.CI_JOB_TOKEN };
    if (login === 'google') {
      auths[registry] = { username: 'oauth2accesstoken', password: (googleToken ??= await googleAccessToken(env)) };
    }
  }
  if (!withOwn) return JSON.stringify({ auths });
  const own = await ownConfiguration(env);
  // An empty helper keeps a host from the store that the configuration names for all.
  const credHelpers = { ...own.credHelpers, ...Object.fromEntries(Object.keys(auths).map((host) => [host, ''])) };
  return JSON.stringify({ ...own, auths: { ...own.auths, ...auths }, credHelpers });
}
