import type { FleetHistory } from '../../backend/history';
import type { Fleet } from '../../fleet/fleet';
import { PLATFORM, type AllowUse } from '../../fleet/record';
import type { Review, Verdict } from '../../fleet/verdict';
import { moveEndedFor } from './moves';

/* How the fleet record remembers what each `allow` entry has overruled, so that it overrules nothing else later. */

/** What the fleet records say about an `allow` entry. */
export type AllowStatus =
  /** `continues` tells the blocks that are left of a change which it overruled, and whose deploy did not finish. */
  | { readonly kind: 'usable'; readonly continues?: (verdict: Verdict) => boolean }
  /** Every stack holds the change that it overruled. */
  | { readonly kind: 'spent' }
  | { readonly kind: 'unverified'; readonly reason: string };

type Revisions = ReadonlyMap<string, number>;

/** The revision of each subject whose version in `head` some stack has yet to apply. */
function pendingRevisions(history: FleetHistory, head: Fleet): Revisions {
  const revisions = [...history.revisionsOf(head)].map(([subject, { revision }]) => [subject, revision] as const);
  const isRecorded = (subject: string, revision: number): boolean =>
    history.current(subject).at(-1)?.revision === revision;
  return new Map(
    revisions.filter(
      ([subject, revision]) => !isRecorded(subject, revision) || !history.isEverywhere(subject, revision),
    ),
  );
}

/** A block about one workload is about its change alone. Any other, such as a mass removal, may be about all of them. */
function useBy({ subject, rule, allow = rule }: Verdict, pending: Revisions): AllowUse {
  const revision = subject === PLATFORM ? undefined : pending.get(subject);
  return revision === undefined
    ? { blocks: [`${rule} ${subject}`], revisions: Object.fromEntries(pending) }
    : { blocks: [allow], revisions: { [subject]: revision } };
}

function includes(whole: AllowUse, part: AllowUse): boolean {
  return (
    part.blocks.every((block) => whole.blocks.includes(block)) &&
    Object.entries(part.revisions).every(([subject, revision]) => whole.revisions[subject] === revision)
  );
}

/** It waits for nothing. Storing it keeps an entry spent, whatever happens later to the workloads that it was about. */
const SPENT: AllowUse = { blocks: [], revisions: {} };

function isSpent(history: FleetHistory, entry: string): boolean {
  const awaited = history.usesOf(entry).map(({ revisions }) => Object.entries(revisions));
  if (awaited.some(({ length }) => length === 0)) return true;
  return awaited.length > 0 && awaited.flat().every(([subject, revision]) => history.isEverywhere(subject, revision));
}

/** An entry lasts for a whole deploy, though its first stack stores the use. `atStart` is the history that it began with. */
export function allowStatuses(history: FleetHistory, head: Fleet, atStart = history): (entry: string) => AllowStatus {
  const pending = pendingRevisions(history, head);
  return (entry) => {
    if (isSpent(atStart, entry)) return { kind: 'spent' };
    const uses = history.usesOf(entry);
    return { kind: 'usable', continues: (verdict) => uses.some((use) => includes(use, useBy(verdict, pending))) };
  };
}

/** What a stack is to remember once this review's change is applied. An entry that was deleted is forgotten. */
export function allowUsesAfter(
  history: FleetHistory,
  stack: string,
  head: Fleet,
  review: Review,
): Map<string, AllowUse> {
  const pending = pendingRevisions(history, head);
  return new Map(
    head.allow.flatMap((entry): [string, AllowUse][] => {
      // With nothing pending the record must stay as it is, or a diff after a deploy would show a change.
      if (pending.size > 0 && isSpent(history, entry)) return [[entry, SPENT]];
      const overruled = review.verdicts.filter(({ overruledBy }) => overruledBy === entry);
      const uses = [...history.usesOf(entry, stack), ...overruled.map((verdict) => useBy(verdict, pending))];
      const moved = moveEndedFor(entry, history, head);
      const revision = moved && pending.get(moved);
      if (moved && revision) uses.push({ blocks: [], revisions: { [moved]: revision } });
      const blocks = [...new Set(uses.flatMap((use) => use.blocks))];
      const revisions = Object.fromEntries(uses.flatMap((use) => Object.entries(use.revisions)));
      return uses.length > 0 ? [[entry, { blocks, revisions }]] : [];
    }),
  );
}
