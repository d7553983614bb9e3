import { entryOf } from '../fleet/data';
import type { WorkloadImport } from '../fleet/fleet';
import type { EnvironmentManifest } from '../generated/manifest';
import { Google } from '../google/client';
import { isDenied, readVersion } from '../google/secrets';
import { mapConcurrently } from '../support/concurrency';
import type { Context, Env } from '../support/context';
import { BlockedError, RunwayError } from '../support/errors';
import { joinObject, type JsonMembers, splitObject } from './json-members';
import { secretRefusal } from './secrets';
import type { StateFacts } from './state';

/** What one plan takes from other workloads. */
export interface Imports {
  /** The variable `imports`, as JSON text. */
  readonly values: string;
  /** The version of each publisher's exports that the values came from. */
  readonly versions?: Readonly<Record<string, number>>;
  /** The imports that have no value, each as WORKLOAD.NAME. `values` has null for them. */
  readonly missing: readonly string[];
}

/** The values that could be found for one publisher. */
interface Found extends WorkloadImport {
  readonly members?: JsonMembers;
  readonly version?: number;
}

function missingNames({ names, members }: Found): string[] {
  return names.filter((name) => entryOf(members, name) === undefined);
}

function missingImports(found: readonly Found[]): string[] {
  return found.flatMap((one) => missingNames(one).map((name) => `${one.workload}.${name}`));
}

/** It holds only the names that are imported, and null for any that was not found. */
function variableOf(found: readonly Found[]): string {
  const objects = found.map(({ workload, names, members }) => {
    const values = names.map((name) => [name, entryOf(members, name) ?? 'null'] as const);
    return [workload, joinObject(Object.fromEntries(values))] as const;
  });
  return joinObject(Object.fromEntries(objects));
}

async function readPublished(wanted: WorkloadImport, google: Google): Promise<Found> {
  const latest = await readVersion(google, wanted.secret, 'latest').catch((error: unknown) => {
    throw isDenied(error) ? secretRefusal(`read the exports of ${wanted.workload}`, wanted.secret) : error;
  });
  return { ...wanted, version: latest?.number, members: latest && splitObject(latest.data.toString()) };
}

function readApplied(wanted: WorkloadImport, { imports }: StateFacts): Found {
  return { ...wanted, members: splitObject(entryOf(splitObject(imports ?? ''), wanted.workload) ?? '') };
}

function unpublished(found: Found, environment: string): string[] {
  const { workload, version, members } = found;
  const names = missingNames(found).join(', ');
  if (!names) return [];
  const cause =
    version === undefined
      ? `${workload} has not published ${names} in ${environment}, or its latest version is disabled or destroyed`
      : members
        ? `Version ${version} of the exports of ${workload} in ${environment} lacks ${names}`
        : `Version ${version} of the exports of ${workload} in ${environment} was not written by a deploy job`;
  return [
    `${cause}. Run a pipeline of ${workload} that deploys ${environment}, unless one is running, and then retry this job.`,
  ];
}

/** The latest exports of each publisher. There are no mock values, so it stops the job if any is missing. */
export async function readImports(
  { imports, environment }: EnvironmentManifest,
  env: Env,
): Promise<Imports | undefined> {
  if (!imports) return undefined;
  const google = new Google(env);
  const found = await mapConcurrently(imports, (wanted) => readPublished(wanted, google));
  const problems = found.flatMap((one) => unpublished(one, environment));
  if (problems.length > 0) {
    throw new BlockedError(['Nothing was deployed, because an import has no value.', ...problems].join('\n'));
  }
  return {
    values: variableOf(found),
    versions: Object.fromEntries(found.map(({ workload, version = 0 }) => [workload, version])),
    missing: [],
  };
}

/** The values that the latest apply used, which need no access to Google, and the imports that it did not have. */
export function appliedImports({ imports }: EnvironmentManifest, facts: StateFacts): Imports | undefined {
  const found = imports?.map((wanted) => readApplied(wanted, facts));
  return found && { values: variableOf(found), versions: facts.record?.imports, missing: missingImports(found) };
}

/**
 * Nothing about a publisher may keep a consumer from being destroyed. The state has the values that the resources were
 * made with, unless an import was never applied, or a destroy that failed has dropped the outputs.
 */
export async function importsForDestroy(
  { manifest, warn }: Pick<Context, 'warn'> & { readonly manifest: EnvironmentManifest },
  facts: StateFacts,
  env: Env,
): Promise<Imports | undefined> {
  if (!manifest.imports) return undefined;
  const google = new Google(env);
  const found = await mapConcurrently(manifest.imports, async (wanted) => {
    const applied = readApplied(wanted, facts);
    if (missingNames(applied).length === 0) return applied;
    try {
      return { ...wanted, members: { ...(await readPublished(wanted, google)).members, ...applied.members } };
    } catch (error) {
      if (error instanceof RunwayError) return applied;
      throw error;
    }
  });
  const missing = missingImports(found);
  if (missing.length > 0)
    warn(
      `No value was found for ${missing.join(', ')}, so the job destroys what the state holds without refreshing it first.`,
    );
  return { values: variableOf(found), versions: facts.record?.imports, missing };
}
