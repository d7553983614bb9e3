import { environmentChanges, type EnvironmentChange } from '../../fleet/changes';
import type { Environment, ResolvedWorkload } from '../../fleet/fleet';
import type { Verdict } from '../../fleet/verdict';
import { manifestOf } from '../../generated/environment-file';
import type { DeploymentRecord } from '../../reconcile/record';
import { predecessorOf } from '../../versions/pins';
import { type Rule, unverified } from '../rule';
import { workloadFlag } from './flags';
import { environmentIn, type DeploymentRecords, recordsIn, restingOn } from './versions';

/* The reconciler runs with the environment's identity, and another image is other code, even at the same version. */

const RULE = 'reconciler-image';

function sameReconciler(one: Environment['reconciler'], other: Environment['reconciler'] | undefined): boolean {
  return one.image === other?.image && one.version === other.version;
}

/** A reconciler of release 1.0.0 records no images. It does record its file's revision, which covers the image. */
function hasPassed(
  record: DeploymentRecord | undefined,
  workload: ResolvedWorkload,
  environment: Environment,
): boolean {
  if (record?.passedReconcilers?.some((passed) => sameReconciler(passed, environment.reconciler))) return true;
  return record?.status === 'passed' && record.revision === manifestOf(workload, environment, workload.home).revision;
}

/** Why the image cannot be promoted from the previous environment, if it cannot. */
function promotionProblem(
  { before, after, environment }: EnvironmentChange,
  name: string,
  records: DeploymentRecords,
): string | undefined {
  const tried = environmentIn(before, name);
  if (!before || !tried || !sameReconciler(environment.reconciler, tried.reconciler)) {
    return `\`${name}\` must have it first: give it that image and version in a change of its own, and let that deploy.`;
  }
  const record = records(after, name);
  if (!record.known) return unverified(record);
  if (record.value?.status !== 'failed' && hasPassed(record.value, before, tried)) return undefined;
  return `\`${name}\` has not deployed it and passed its checks. Get its deployment to pass, and run this check again.`;
}

function judgeImage(change: EnvironmentChange, from: string, records: DeploymentRecords): Verdict {
  const { after, environment } = change;
  const { name, reconciler } = environment;
  const clause = `the reconciler's image in \`${name}\` goes from \`${from}\` to \`${reconciler.image}\``;
  const flagged = (detail: string): Verdict => workloadFlag(RULE, after, clause, [detail]);

  const predecessor = predecessorOf(after, name, undefined)?.name;
  if (!predecessor) return flagged('There is no earlier environment, so it is tried here first.');
  const reason = promotionProblem(change, predecessor, records);
  if (!reason) return flagged(`\`${predecessor}\` has deployed with that image and passed its checks.`);
  const own = records(after, name);
  if (own.known && hasPassed(own.value, after, environment)) {
    return flagged('This is a rollback: that image has passed its checks here before.');
  }
  const isSkipped = !sameReconciler(reconciler, environmentIn(change.before, predecessor)?.reconciler);
  const scope = isSkipped ? !own.known && restingOn(own) : restingOn(records(after, predecessor), own);
  return { ...flagged(reason), level: 'blocked', allow: `image:${after.name}/${name}/${reconciler.image}`, ...scope };
}

export const reconcilerImages: Rule = (changes, facts) => {
  const inUse = new Set(
    changes.base?.workloads
      .filter(({ pipeline }) => pipeline === 'managed')
      .flatMap(({ environments }) => environments.map(({ reconciler }) => reconciler.image)),
  );
  return environmentChanges(changes).flatMap((change) => {
    const { before, after, environment } = change;
    const [from, to] = [environmentIn(before, environment.name)?.reconciler.image, environment.reconciler.image];
    if (after.pipeline !== 'managed' || from === to) return [];
    if (from !== undefined) return judgeImage(change, from, recordsIn(changes.head.platform, facts));
    // A new environment has nothing to be promoted from, so it is only compared with the rest of the fleet.
    if (inUse.size === 0 || inUse.has(to)) return [];
    const clause = `the reconciler in \`${environment.name}\` starts with the image \`${to}\``;
    return workloadFlag(RULE, after, clause, ['No workload has deployed with that image before.']);
  });
};
