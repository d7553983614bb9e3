import { entryOf } from '../fleet/data';
import { entryFor, lastPassed, withEntry, withWhatServes, type HistoryEntry } from '../runtime/history';
import type { LiveRegion } from '../runtime/runtime';
import { revisionsOf, servingRevision } from '../runtime/serving';
import { BY_HAND } from './pipeline';
import { passedImagesOf, type DeploymentRecord } from './record';
import { servingService } from './service-record';

/* The record's history of releases, and how it follows what the runtime shows. */

/** Reconciler 1.1.0 kept only the images that had passed, by their names, and drops any list of releases. */
export function historyOf(record: DeploymentRecord | undefined, live: readonly LiveRegion[] = []): HistoryEntry[] {
  if (!record || record.releases) return record?.releases ?? [];
  const { image: latest, status, time, pipeline, rollback, service } = record;
  const entry = (image: string, result: HistoryEntry['result'], digest?: string): HistoryEntry => ({
    id: digest ?? image,
    image,
    digest,
    result,
  });
  const passed = passedImagesOf(record).map((image) => entry(image, 'passed', entryOf(service?.digests, image)));
  const [newest, ...older] = passed;
  const failed =
    status === 'failed' && latest && latest !== newest?.image
      ? [{ ...entry(latest, 'failed', service?.digest), time, pipeline }]
      : [];
  if (!newest) return failed;

  // If its latest job passed, that job made the latest revision. Otherwise only the traffic tells which one passed.
  const candidates = revisionsOf(live).filter(({ origin, release }) => !origin && release.digest === newest.digest);
  const serving = candidates.find(({ release }) => release.id === servingRevision(live)?.release.id);
  const revision = status === 'passed' ? candidates[0] : serving;
  const known = {
    ...newest,
    id: revision?.release.id ?? newest.id,
    rollback: newest.image === latest ? rollback : undefined,
  };
  return [...failed, status === 'passed' ? { ...known, time, pipeline } : known, ...older];
}

/** The record once this has happened. What has passed is what a job without an image goes on with. */
export function recordWithRelease(record: DeploymentRecord, entry: HistoryEntry): DeploymentRecord {
  return withHistory(record, withEntry(historyOf(record), entry));
}

/** Whether a job's rollout has not recorded its end, and its revisions have traffic. */
export function isMidRollout(record: DeploymentRecord | undefined, live: readonly LiveRegion[]): boolean {
  const { shifts = [] } = record?.service ?? {};
  return shifts.some(({ region, to }) => live.some((each) => each.region === region && to in each.traffic));
}

/** The record once the rollout that a job left unfinished has ended. Unless told, it stays if it has all the traffic. */
export function recordWithoutRollout(
  record: DeploymentRecord,
  live: readonly LiveRegion[],
  stays?: boolean,
): DeploymentRecord {
  if (!record.service?.shifts) return record;
  const { shifts, ...service } = record.service;
  const revision = revisionsOf(live).find(({ name }) => shifts.some(({ to }) => to === name));
  const ended = { ...record, service, releases: historyOf(record, live) };
  // Another revision of the release that served says nothing new about it.
  if (!revision || revision.release.id === lastPassed(ended.releases)?.id) return ended;
  const result = (stays ?? revision.release.id === servingRevision(live)?.release.id) ? 'passed' : 'failed';
  return recordWithRelease(ended, { ...entryFor(revision, result), pipeline: record.pipeline });
}

function withHistory(record: DeploymentRecord, releases: HistoryEntry[]): DeploymentRecord {
  const passed = lastPassed(releases);
  // Reconciler 1.1.0 reads these, should an environment be pinned to it again.
  const passedImages = [...new Set(releases.filter(({ result }) => result === 'passed').map(({ image }) => image))];
  const service =
    record.service && passed?.digest ? servingService(record.service, passed.image, passed.digest) : record.service;
  return { ...record, releases, passedImages, service };
}

/** The record as it would be, had a job done whatever people have done to the service since. */
export function recordWithWhatServes(record: DeploymentRecord, live: readonly LiveRegion[]): DeploymentRecord {
  if (live.length === 0) return record;
  const stored = historyOf(record, live);
  const releases = withWhatServes(stored, live);
  const passed = lastPassed(releases);
  if (!passed || !servingRevision(live)) return { ...record, releases };
  const urls = Object.fromEntries(live.map(({ region, url }) => [region, url]));
  const service = { digest: passed.digest ?? '', secrets: {}, attempt: 1, digests: {}, ...record.service, urls };
  const followed = withHistory({ ...record, service }, releases);
  if (passed.id === lastPassed(stored)?.id) return followed;

  // A pipeline from before a direct release is as outdated as if a newer pipeline had made it.
  const imageFrom =
    passed.direct && passed.time ? { instance: BY_HAND, id: 0, createdAt: passed.time } : record.imageFrom;
  return { ...followed, image: passed.image, digest: passed.digest, rollback: passed.rollback, imageFrom };
}

/** The releases as a rollback finds them. It ends any rollout that a job has left unfinished. */
export function liveHistory(record: DeploymentRecord | undefined, live: readonly LiveRegion[]): HistoryEntry[] {
  return record ? historyOf(recordWithWhatServes(recordWithoutRollout(record, live), live)) : withWhatServes([], live);
}
