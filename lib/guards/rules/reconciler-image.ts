import { environmentChanges, type EnvironmentChange } from '../../fleet/changes';
import type { Environment, ResolvedWorkload } from '../../fleet/fleet';
import type { Verdict } from '../../fleet/verdict';
import { manifestOf } from '../../generated/environment-file';
import type { DeploymentRecord } from '../../reconcile/record';
import { predecessorOf } from '../../versions/pins';
import { isNewer } from '../../versions/version';
import { type Rule, unverified } from '../rule';
import { workloadFlag } from './flags';
import { environmentIn, type DeploymentRecords, recordsIn, restingOn } from './versions';

/* The reconciler runs with the environment's identity, and another image is other code, even at the same version. */

const RULE = 'reconciler-image';

function sameReconciler(one: Environment['reconciler'], other: Environment['reconciler'] | undefined): boolean {
  return one.image === other?.image && one.version === other.version;
}

/** Whether the latest deployment ran this environment's file, whose revision covers the image. */
function ranLast(record: DeploymentRecord | undefined, workload: ResolvedWorkload, environment: Environment): boolean {
  return record?.revision === manifestOf(workload, environment, workload.home).revision;
}

/** A reconciler of release 1.0.0 records no images. */
function hasPassed(
  record: DeploymentRecord | undefined,
  workload: ResolvedWorkload,
  environment: Environment,
): boolean {
  if (record?.passedReconcilers?.some((passed) => sameReconciler(passed, environment.reconciler))) return true;
  return record?.status === 'passed' && ranLast(record, workload, environment);
}

/** A deploy that failed halfway may have given the predecessor its next reconciler. How that one fares is another matter. */
function hasMovedOn(record: DeploymentRecord, { after, environment }: EnvironmentChange, name: string): boolean {
  const [promoted, next] = [environment.reconciler, environmentIn(after, name)];
  if (record.reconciler && isNewer(record.reconciler.version, promoted.version)) return true;
  return next !== undefined && !sameReconciler(promoted, next.reconciler) && ranLast(record, after, next);
}

function judgeImage(change: EnvironmentChange, from: string, records: DeploymentRecords): Verdict {
  const { before, after, environment } = change;
  const { name, reconciler } = environment;
  const clause = `the reconciler's image in \`${name}\` goes from \`${from}\` to \`${reconciler.image}\``;
  const flagged = (detail: string): Verdict => workloadFlag(RULE, after, clause, [detail]);

  const predecessor = predecessorOf(after, name, undefined)?.name;
  if (!predecessor) return flagged('There is no earlier environment, so it is tried here first.');
  const pinned = [before, after].find((each) =>
    sameReconciler(reconciler, environmentIn(each, predecessor)?.reconciler),
  );
  const [earlier, tried] = [environmentIn(pinned, predecessor), pinned && records(after, predecessor)];
  const record = tried?.known ? tried.value : undefined;
  // After a deploy that failed halfway, the predecessor may run an image that the base does not have.
  const hadItFirst = pinned && tried && earlier && (pinned === before || ranLast(record, after, earlier));
  const passed = hadItFirst && hasPassed(record, pinned, earlier);
  if (passed && (record?.status !== 'failed' || hasMovedOn(record, change, predecessor))) {
    return flagged(`\`${predecessor}\` has deployed with that image and passed its checks.`);
  }
  const own = records(after, name);
  if (own.known && hasPassed(own.value, after, environment)) {
    return flagged('This is a rollback: that image has passed its checks here before.');
  }

  const notPassed = `\`${predecessor}\` has not deployed it and passed its checks. Get its deployment to pass, and run this check again.`;
  const skipped = `\`${predecessor}\` must have it first: give it that image and version in a change of its own, and let that deploy.`;
  const reason = !hadItFirst ? skipped : tried.known ? notPassed : unverified(tried);
  const scope = restingOn([own, tried ?? own], { inventoryAlone: !hadItFirst });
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
