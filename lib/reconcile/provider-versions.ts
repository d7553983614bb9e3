import { createHash } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { pinLabel } from '../fleet/pin';
import type { EnvironmentManifest } from '../generated/manifest';
import { messageOf } from '../support/errors';
import { LOCK_FILE, lockedVersions, lockFileText } from '../terraform/lock-file';
import { earlierEnvironments } from './image';
import type { Job } from './job';
import type { DeploymentRecord, ProviderVersions } from './record';
import type { Session } from './session';
import { readFacts } from './state';

/*
 * Left alone, every job would take the newest providers that its modules allow. So versions are chosen once for each set
 * of pins, in the first environment that has it, and kept wherever it passes.
 */

const REGISTRIES = ['registry.terraform.io', 'registry.opentofu.org'];

export function pinsDigest({ modules, reconciler, googleProvider }: EnvironmentManifest): string {
  const pins = Object.entries(modules).map(([name, pin]) => `${name}@${pinLabel(pin)}`);
  return createHash('sha256')
    .update(JSON.stringify([reconciler.version, googleProvider, pins.sort()]))
    .digest('hex')
    .slice(0, 12);
}

/** The versions to start from. `records` are the environment's own, and then those before it, nearest first. */
export function wantedVersions(
  manifest: EnvironmentManifest,
  records: readonly (DeploymentRecord | undefined)[],
): ProviderVersions['versions'] {
  const { googleProvider } = manifest;
  if (googleProvider) return Object.fromEntries(REGISTRIES.map((host) => [`${host}/hashicorp/google`, googleProvider]));
  const [own = [], ...earlier] = records.map((record) => record?.providers ?? []);
  const samePins = [...own, ...earlier.flat()].find(({ pins }) => pins === pinsDigest(manifest));
  // An environment with other modules than the one before it still takes the providers that they have in common.
  return (samePins ?? earlier.flat()[0])?.versions ?? {};
}

/** Runs `initialize` in a folder, with the versions that these records want. */
export async function withProviders(
  { manifest, warn }: Pick<Job, 'manifest' | 'warn'>,
  folder: string,
  records: readonly (DeploymentRecord | undefined)[],
  initialize: () => Promise<void>,
): Promise<void> {
  const lockFile = path.join(folder, LOCK_FILE);
  await writeFile(lockFile, lockFileText(wantedVersions(manifest, records)));
  await initialize().catch(async (error: unknown) => {
    // Terraform has one exit code, and this is how it says that a module does not allow the version in the lock file.
    if (manifest.googleProvider || !/does\s+not\s+match\s+configured\s+version\s+constraint/.test(messageOf(error)))
      throw error;
    warn('The modules do not allow the provider versions that have passed before, so Terraform chooses new ones.');
    await rm(lockFile);
    await initialize();
  });
}

/** Runs `initialize` with the versions that have passed, and says in the log which are new to the environment. */
export async function chooseProviders(
  { job, run }: Session,
  record: DeploymentRecord | undefined,
  initialize: () => Promise<void>,
): Promise<ProviderVersions> {
  const { manifest, gitlab, state } = job;
  const pins = pinsDigest(manifest);
  const isKnown = manifest.googleProvider ?? record?.providers?.some((each) => each.pins === pins);
  const earlier = (isKnown ? [] : earlierEnvironments(job, true)).map(
    async ({ environment: name }) => (await readFacts(gitlab, { project: state.project, name })).record,
  );
  await withProviders(job, run.cwd, [record, ...(await Promise.all(earlier))], initialize);

  const versions = lockedVersions(run.cwd);
  const before = record?.providers?.[0]?.versions ?? {};
  for (const [source, version] of Object.entries(versions)) {
    if (before[source] !== version)
      job.print(`Provider ${source} ${version}${before[source] ? `, in place of ${before[source]}` : ''}`);
  }
  return { pins, versions };
}
