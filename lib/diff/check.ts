import { otherInstances } from '../fleet/lookup';
import type { BaseAndHead, Review } from '../fleet/verdict';
import { withoutInstances } from '../gitlab/reachability';
import { reviewLayout, waitingLayout } from '../guards/render';
import { reviewCommit } from '../guards/review-change';
import { awaitedBy, unverifiedWait, withVerdicts, type Wait } from '../guards/waiting';
import type { Block } from '../report/layout';
import type { Context } from '../support/context';

/** The JSON form of `runway check`. */
export interface CheckReport extends Review {
  /** With `--live` and `--instance`: the changes that the guards cannot verify without another instance. */
  readonly waiting?: readonly Wait[];
}

/** Runs the guards. Like a deploy, it does not block a change that only lacks a fact from an instance left out. */
export async function check(comparison: BaseAndHead, instance?: string, live?: Context): Promise<CheckReport> {
  const unselected = otherInstances(comparison.head.platform, instance);
  if (!live || unselected.size === 0) return reviewCommit(comparison, live);

  const review = await reviewCommit(comparison, withoutInstances(live, unselected));
  const verdicts = review.verdicts.filter((verdict) => awaitedBy(verdict, unselected).length === 0);
  const waits = review.verdicts.filter((verdict) => !verdicts.includes(verdict));
  return {
    ...withVerdicts(review, verdicts),
    waiting: waits.map((verdict) => unverifiedWait(verdict, awaitedBy(verdict, unselected))),
  };
}

export function checkLayout({ waiting = [], ...review }: CheckReport): Block[] {
  return reviewLayout(review, waitingLayout(waiting));
}
