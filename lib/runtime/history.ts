import { z } from 'zod';
import type { LiveRegion, Release } from './runtime';
import { lineageOf, revisionsOf, servingRevision, type ReleaseRevision } from './serving';

/* An environment's releases, newest first. A deploy job stores them, and what the runtime shows outranks what it stored. */

const REMEMBERED = 30;

/** Part of the reconciler's record, and so a stored format. */
export const historyEntrySchema = z.object({
  /** The release's id. Without a service, and from reconciler 1.1.0, it is the digest or failing that the image. */
  id: z.string(),
  image: z.string(),
  digest: z.string().optional(),
  result: z.enum(['passed', 'failed', 'rolled back']),
  time: z.string().optional(),
  by: z.string().optional(),
  pipeline: z.object({ instance: z.string(), id: z.number(), url: z.string().optional() }).optional(),
  /** Set if it had served before, and got the traffic back. */
  rollback: z.boolean().optional(),
  /** For a rollback, the settings in which the release that it left was different. */
  reverts: z.array(z.string()).optional(),
  /** Set if no pipeline did it. */
  direct: z.boolean().optional(),
  /** For a failure, a digest of the checks that it failed. */
  checks: z.string().optional(),
});

export type HistoryEntry = z.infer<typeof historyEntrySchema>;
export type History = readonly HistoryEntry[];

export function entryFor(
  { release: { id, image, digest }, origin, created }: ReleaseRevision,
  result: HistoryEntry['result'],
): HistoryEntry {
  return { id, image, digest, result, time: origin?.time ?? created, by: origin?.by, direct: origin?.direct };
}

export function lastPassed(history: History): HistoryEntry | undefined {
  return history.find(({ result }) => result === 'passed');
}

/** How a release last ended, if it failed or was rolled back. */
export function withdrawal(history: History, { id }: Pick<Release, 'id'>): HistoryEntry | undefined {
  const latest = history.find((entry) => entry.id === id);
  return latest?.result === 'passed' ? undefined : latest;
}

const isEntryOf = (entry: HistoryEntry, { id, digest }: Pick<HistoryEntry, 'id' | 'digest'>): boolean =>
  [id, digest].includes(entry.id);

/** Marks as rolled back whatever has passed since that release last did. */
function backTo(history: History, release: Pick<HistoryEntry, 'id' | 'digest'>): HistoryEntry[] {
  const index = history.findIndex((entry) => isEntryOf(entry, release) && entry.result === 'passed');
  const since = index >= 0 ? index : history.findIndex(({ result }) => result === 'passed') + 1;
  return history.map((entry, at) =>
    at < since && entry.result === 'passed' ? { ...entry, result: 'rolled back' } : entry,
  );
}

/** Adds what has just happened. A job that only repeats the latest entry adds nothing. */
export function withEntry(history: History, entry: HistoryEntry): HistoryEntry[] {
  const [latest] = history;
  if (entry.result === 'passed' && latest?.result === 'passed' && latest.id === entry.id) return [...history];
  return [entry, ...(entry.rollback ? backTo(history, entry) : history)].slice(0, REMEMBERED);
}

/** Adds the releases that no job made, and any change of traffic by hand or by a direct rollback. */
export function withWhatServes(stored: History, live: readonly LiveRegion[]): HistoryEntry[] {
  const serving = servingRevision(live);
  if (!serving) return [...stored];
  const lineage = lineageOf(serving, live);
  const hasServed = (id: string): boolean =>
    id === serving.release.id ||
    revisionsOf(live).some(({ origin, release }) => origin?.previous === id && release.id !== id);

  // Oldest first. With no record at all, that is everything that the runtime has.
  const lead = live.find(({ revisions }) => revisions.includes(serving)) ?? live[0];
  const newest = Math.max(0, ...stored.flatMap(({ time }) => (time ? Date.parse(time) : [])));
  const unrecorded = revisionsOf(lead ? [lead] : [])
    .filter(({ origin }) => origin && (stored.length === 0 || origin.direct))
    .filter(
      ({ origin, release }) => Date.parse(origin?.time ?? '') > newest || !stored.some(({ id }) => id === release.id),
    )
    .filter(({ origin }) => stored.length < REMEMBERED || Date.parse(origin?.time ?? '') > newest)
    .reverse();

  let history = [...stored];
  for (const revision of unrecorded) {
    const { previous } = revision.origin ?? {};
    // Its origin says what served when it was made, and so whether somebody had gone back before that.
    const before = revisionsOf(live).find(({ release }) => release.id === previous);
    if (before) history = servedAgain(history, before);
    const served = hasServed(revision.release.id) && !revision.problem;
    history = withEntry(history, entryFor(revision, served || lineage.includes(revision) ? 'passed' : 'failed'));
  }
  return servedAgain(history, serving);
}

/** The history in which this revision's release is the last that passed. */
function servedAgain(history: History, revision: ReleaseRevision): HistoryEntry[] {
  const passed = lastPassed(history);
  if (passed?.id === revision.release.id) return [...history];
  const isOlder =
    Date.parse(revision.created) < Date.parse(passed?.time ?? '') ||
    history.some((entry) => isEntryOf(entry, revision.release) && entry.result === 'passed');
  const known = history.find((entry) => isEntryOf(entry, revision.release));
  const entry = { ...entryFor(revision, 'passed'), image: known?.image ?? revision.release.image };
  // Nothing tells when a person moved the traffic, or who did.
  return withEntry(
    history,
    passed && isOlder ? { ...entry, time: undefined, by: undefined, rollback: true, direct: true } : entry,
  );
}
