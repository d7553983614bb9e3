import type { Environment, Fleet, ResolvedWorkload } from '../fleet/fleet';
import { findWorkload } from '../fleet/lookup';
import { secretId, secretName } from '../fleet/service-names';
import { storedSecrets } from '../fleet/service-parts';
import { suggest } from '../fleet/suggest';
import { Google, GoogleError } from '../google/client';
import { GoogleRefusal } from '../google/refusal';
import { isDenied, listVersions, newestEnabled } from '../google/secrets';
import { setSecretCommand } from '../reconcile/secrets';
import type { Block, Color, Line } from '../report/layout';
import { shortTime } from '../report/time';
import type { SecretInUse } from '../runtime/runtime';
import { mapConcurrently } from '../support/concurrency';
import type { Env } from '../support/context';
import { ExitCode, UsageError } from '../support/errors';
import { count } from '../support/text';
import { secretsInUse } from './in-use';
import { releaseCommand, type SecretChoice } from './set';

/* The work of `runway secret list`. It reads no value. */

/** One secret, in the JSON of `runway secret list`. Keys may be added, and never taken away. */
export interface SecretRow extends SecretChoice {
  /** Its resource name in Secret Manager. */
  readonly secret: string;
  /** `empty` has no enabled version, and `missing` has not been made by a deploy yet. */
  readonly status: 'set' | 'empty' | 'missing' | 'unknown';
  /** The version that the next deployment takes, and when it was added. */
  readonly version?: number;
  readonly time?: string;
  /** How many versions are not destroyed. Google bills for each. */
  readonly storedVersions?: number;
  /** Why the status is `unknown`. */
  readonly problem?: string;
  /** Set if it is in `kept_secrets`, so that no new release gets it. */
  readonly kept?: true;
  /** The versions that have traffic, of which a rollout may have two. Absent if the service could not be read. */
  readonly serving?: readonly Omit<SecretInUse, 'name'>[];
}

export interface SecretsReport {
  readonly secrets: readonly SecretRow[];
}

export interface SecretSelection {
  /** Default: all. */
  readonly workloads: readonly string[];
  readonly environment?: string;
}

async function readRow(
  google: Google,
  workload: ResolvedWorkload,
  { name: environment, googleProject }: Environment,
  name: string,
): Promise<SecretRow> {
  const secret = secretName(googleProject, secretId(workload.name, environment, name));
  const row = { workload: workload.name, environment, name, secret };
  try {
    const versions = await listVersions(google, secret);
    if (!versions) return { ...row, status: 'missing' };
    const newest = newestEnabled(versions);
    const storedVersions = versions.filter(({ state }) => state !== 'DESTROYED').length;
    return {
      ...row,
      status: newest ? 'set' : 'empty',
      version: newest?.number,
      time: newest?.createTime,
      storedVersions,
    };
  } catch (error) {
    // Any other failure would only be repeated for every secret.
    if (!(error instanceof GoogleError) || error.status !== 403) throw error;
    const problem = isDenied(error)
      ? `Google does not let you see some secrets in ${googleProject}. Ask for roles/secretmanager.viewer there.`
      : error.message;
    return { ...row, status: 'unknown', problem };
  }
}

async function readEnvironment(
  google: Google,
  workload: ResolvedWorkload,
  environment: Environment,
  env: Env,
): Promise<SecretRow[]> {
  const { service } = environment;
  const rows = await mapConcurrently(storedSecrets(service), (name) => readRow(google, workload, environment, name));
  if (rows.length === 0) return [];
  // Someone who may see the secrets need not be allowed to see the service.
  const inUse = await secretsInUse(workload, environment, env).catch((error: unknown) => {
    if (!(error instanceof GoogleRefusal || (error instanceof GoogleError && error.status === 403))) throw error;
  });
  return rows.map((row) => ({
    ...row,
    ...(service?.keptSecrets?.includes(row.name) && { kept: true }),
    ...(inUse && { serving: inUse.flatMap(({ name, ...used }) => (name === row.name ? used : [])) }),
  }));
}

export async function listSecrets(fleet: Fleet, selection: SecretSelection, env: Env): Promise<SecretsReport> {
  const { environments } = fleet.platform;
  const only = selection.environment;
  if (only !== undefined && !environments.includes(only)) {
    throw new UsageError(`The inventory has no environment "${only}". ${suggest(only, environments)}`);
  }
  const named = [...new Set(selection.workloads)].map((name) => findWorkload(fleet, name));
  const declared = (named.length > 0 ? named : fleet.workloads).flatMap((workload) =>
    workload.environments
      .filter(({ name }) => name === (only ?? name))
      .map((environment) => ({ workload, environment })),
  );
  const google = new Google(env);
  const secrets = await mapConcurrently(declared, (one) => readEnvironment(google, one.workload, one.environment, env));
  return { secrets: secrets.flat() };
}

/** An empty secret is what the report is for, and no failure of the command. */
export function secretsExitCode({ secrets }: SecretsReport): ExitCode {
  return secrets.some(({ problem }) => problem) ? ExitCode.failed : ExitCode.done;
}

const COLORS: Record<SecretRow['status'], Color> = { set: 'green', empty: 'red', missing: 'yellow', unknown: 'yellow' };

const cannotStart = ({ state }: Pick<SecretInUse, 'state'>): boolean => state === 'disabled' || state === 'destroyed';

function servingCell({ serving, kept }: SecretRow): Line {
  if (!serving) return '?';
  if (serving.length === 0) return 'unused';
  const noteOn = (used: Omit<SecretInUse, 'name'>): string =>
    cannotStart(used) ? ` (${used.state})` : used.next && !kept ? ' (behind)' : '';
  const text = serving.map((used) => used.version + noteOn(used)).join(', ');
  return serving.some(noteOn) ? { text, color: serving.some(cannotStart) ? 'red' : 'yellow' } : text;
}

function cellsOf(row: SecretRow): Line[] {
  const { workload, environment, name, kept, status, version, time, storedVersions } = row;
  const facts = [version, time && shortTime(time), storedVersions].map((fact) => String(fact ?? '-'));
  const state = { text: status, color: COLORS[status] };
  return [workload, environment, kept ? `${name} (kept)` : name, state, ...facts, servingCell(row)];
}

function adviceOnServing(row: SecretRow): string[] {
  const { workload, environment, name, kept, status, serving } = row;
  if (!serving)
    return ['`?` means that the service is not made yet, or that you may not read it. Its `operators` may.'];
  const [place, release] = [`${workload} in ${environment}`, `run \`${releaseCommand(row)}\``];
  const broken = serving.find(cannotStart);
  if (broken) {
    const enable = broken.state === 'disabled' ? 'Enable it again, or' : 'To mend that,';
    const first = status === 'empty' && !kept ? ' set a value and' : '';
    return [
      `No new instance of ${place} can start: version ${broken.version} of ${name} is ${broken.state}. ${enable}${first} ${release}.`,
    ];
  }
  if (kept)
    return serving.length > 0
      ? []
      : [`${place} no longer uses ${name}. To delete it, take it out of \`kept_secrets\`.`];
  const isBehind = serving.some(({ next }) => next);
  return isBehind ? [`${place} serves an earlier value. To roll out the new one, ${release}.`] : [];
}

function adviceOn({ workload, environment, name, kept, status, problem }: SecretRow): string[] {
  if (status === 'empty' && !kept)
    return [`To give ${name} a value, run \`${setSecretCommand(workload, environment, name)}\`.`];
  if (status === 'missing') return ['A missing secret is in the inventory only. `runway deploy` makes it.'];
  return problem ? [problem] : [];
}

export function secretsLayout({ secrets }: SecretsReport): Block[] {
  if (secrets.length === 0)
    return [{ lines: ['There are no secrets. A workload names its own in `service.secrets`.'] }];
  const statuses = [...new Set(secrets.map(({ status }) => status))].sort();
  const tally = statuses.map((wanted) => `${secrets.filter(({ status }) => status === wanted).length} ${wanted}`);
  return [
    {
      header: ['Workload', 'Environment', 'Secret', 'Status', 'Version', 'Set at', 'Stored versions', 'Serving'],
      rows: secrets.map(cellsOf),
    },
    { lines: [...new Set([...secrets.flatMap(adviceOn), ...secrets.flatMap(adviceOnServing)])] },
    { lines: [`${count(secrets.length, 'secret')}: ${tally.join(', ')}.`] },
  ];
}
