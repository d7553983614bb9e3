import { DESTROY_ENTRY } from '../../fleet/fleet';
import type { Review, Verdict } from '../../fleet/verdict';
import { entryFinder, FORGET_ENTRY, RECREATE_ENTRY, renumbered, VARIABLE_ENTRY, withoutNumber } from './entries';
import type { AllowStatus } from './spent';

/* What the `allow` entries do to a review. */

/** A block as the flag that it becomes when `entry` overrules it. */
export function overruled(verdict: Verdict, entry: string): Verdict {
  return { ...verdict, level: 'flagged', overruled: true, overruledBy: entry };
}

function refused(verdict: Verdict, entry: string, status: AllowStatus): Verdict {
  const why =
    status.kind === 'unverified'
      ? `was in the base too, and may be spent: ${status.reason}`
      : 'is spent: it overruled an earlier change, which is deployed. Delete it.';
  const allow = verdict.allow === withoutNumber(entry) ? renumbered(entry) : verdict.allow;
  return { ...verdict, details: [...verdict.details, `The \`allow\` entry \`${entry}\` ${why}`], allow };
}

function unused(entry: string, status: AllowStatus): Verdict {
  const about = { level: 'flagged', rule: 'allow-spent', subject: entry } as const;
  if (entry.startsWith(DESTROY_ENTRY)) {
    const summary = `The \`allow\` entry \`${entry}\` lets \`cdktf destroy\` delete all that the stack has made.`;
    return {
      ...about,
      rule: 'destroy-allowed',
      summary,
      details: ['That includes services, images and secrets. Delete the entry when it has served.'],
    };
  }
  if (status.kind === 'spent') {
    const details = ['The change that it overruled is deployed, and it overrules nothing else. Delete it.'];
    return { ...about, summary: `The \`allow\` entry \`${entry}\` is spent.`, details };
  }
  const details = [
    ...(entry.startsWith(VARIABLE_ENTRY)
      ? ['Only `runway diff` and `runway deploy` look for a variable that was set by hand, and so can use it.']
      : []),
    ...([RECREATE_ENTRY, FORGET_ENTRY].some((kind) => entry.startsWith(kind))
      ? ['Only `runway diff` and `runway deploy` look for what was deleted, and so can use it.']
      : []),
    'Delete it once the change that it was written for is deployed, or it could let a later one through.',
  ];
  return { ...about, summary: `The \`allow\` entry \`${entry}\` overrules nothing in this change.`, details };
}

/** Overrules the blocks that the inventory's usable entries cover, and flags the entries that do nothing. */
export function applyAllow(
  review: Review,
  entries: readonly string[],
  statusOf: (entry: string) => AllowStatus = () => ({ kind: 'usable' }),
): Review {
  const usable = entries.filter((entry) => statusOf(entry).kind === 'usable');
  const [byUsable, byAny] = [review.verdicts.map(entryFinder(usable)), review.verdicts.map(entryFinder(entries))];
  const continuing = (verdict: Verdict): string | undefined =>
    usable.find((entry) => {
      const status = statusOf(entry);
      return status.kind === 'usable' && status.continues?.(verdict);
    });

  const judged = review.verdicts.map((verdict, index): Verdict => {
    if (verdict.level !== 'blocked' || verdict.allow === undefined) return verdict;
    const overruledBy = byUsable[index] ?? continuing(verdict);
    if (overruledBy) return overruled(verdict, overruledBy);
    const entry = byAny[index];
    return entry ? refused(verdict, entry, statusOf(entry)) : verdict;
  });
  const mentioned = new Set([
    ...judged.map(({ overruledBy }) => overruledBy),
    ...byAny.filter((_, index) => judged[index]?.level === 'blocked'),
  ]);
  const blocks = judged.filter(({ level }) => level === 'blocked');
  return {
    ...review,
    blocked: blocks.length > 0,
    verdicts: [
      ...blocks,
      ...judged.filter(({ level }) => level !== 'blocked'),
      ...entries.filter((entry) => !mentioned.has(entry)).map((entry) => unused(entry, statusOf(entry))),
    ],
  };
}
