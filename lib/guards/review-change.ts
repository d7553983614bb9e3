import { FleetHistory } from '../backend/history';
import { readStates } from '../backend/stack-state';
import type { Fleet } from '../fleet/fleet';
import type { Commit } from '../fleet/record';
import type { BaseAndHead, Review } from '../fleet/verdict';
import type { ClusterPlan } from '../lifecycle/plan';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import { keepMoveEntries } from './allow/moves';
import { applyAllow } from './allow/overrule';
import { type AllowStatus, allowStatuses } from './allow/spent';
import { withLedgerVerdicts } from './delivery';
import { olderCommit } from './older-commit';
import { runInventoryRules } from './review';
import type { ExistingFacts } from './rule';
import { EXISTING_RULES } from './rules';

export interface ReviewInput {
  readonly history: FleetHistory;
  /** The history before the first stack of this deploy was applied. The default is `history`. */
  readonly firstHistory?: FleetHistory;
  readonly head: Fleet;
  /** What `head` is compared with, oldest first. The default is what the history says was deployed. */
  readonly bases?: readonly Fleet[];
  /** What the stacks would create, and that exists already. */
  readonly existing?: ExistingFacts;
  /**
   * Each cluster's undelivered events, for a preview. A deploy and Terraform's plan leave them out, because their blocks
   * must not stop the stacks: `refuseDelivery` runs the same guards when each cluster's turn comes.
   */
  readonly clusterPlans?: readonly ClusterPlan[];
  /** The commit that is being deployed. */
  readonly commit?: Commit;
}

/** The review of a deploy, with live facts. A verdict that several bases lead to is said once. */
export async function reviewDeploy(input: ReviewInput, context: Context): Promise<Review> {
  const { history, head, bases: [oldest, ...later] = history.bases(), existing, clusterPlans = [], commit } = input;
  const review = await runInventoryRules({ base: oldest, head }, context);
  const all = [...review.verdicts];
  for (const base of later) all.push(...(await runInventoryRules({ base, head }, context)).verdicts);
  if (existing) all.push(...EXISTING_RULES.flatMap((rule) => rule(head, existing)));
  if (commit) all.push(...(await olderCommit(history, commit, context)));
  const distinct = new Map(all.map((verdict) => [`${verdict.level} ${verdict.summary}`, verdict]));
  const statusOf = allowStatuses(history, head, input.firstHistory);
  const allowed = applyAllow({ ...review, verdicts: [...distinct.values()] }, head.allow, statusOf);
  return withLedgerVerdicts(keepMoveEntries(allowed, head), head, clusterPlans);
}

async function recordedStatuses(head: Fleet, live: Context | undefined): Promise<(entry: string) => AllowStatus> {
  if (!live) return () => ({ kind: 'unverified', reason: 'only `runway check --live` can tell.' });
  try {
    return allowStatuses(FleetHistory.of(await readStates(head, live)), head);
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    return () => ({ kind: 'unverified', reason: error.message });
  }
}

/** The review of `runway check`. It reads the records only if an `allow` entry that the base had too is needed. */
export async function reviewCommit({ base, head }: BaseAndHead, live?: Context): Promise<Review> {
  const review = await runInventoryRules({ base, head }, live);
  const isOld = (entry: string): boolean => base?.allow.includes(entry) ?? false;
  const ifNoneSpent = keepMoveEntries(applyAllow(review, head.allow), head);
  if (!ifNoneSpent.verdicts.some(({ overruledBy }) => overruledBy && isOld(overruledBy))) return ifNoneSpent;
  const recorded = await recordedStatuses(head, live);
  const statusOf = (entry: string): AllowStatus => (isOld(entry) ? recorded(entry) : { kind: 'usable' });
  return keepMoveEntries(applyAllow(review, head.allow, statusOf), head);
}
