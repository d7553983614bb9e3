import { messageOf } from '../support/errors';
import { type LockedJob, StaleStateError } from './lock';
import { waitingForGitLab } from './outage';
import { type DeploymentRecord, failedRecord } from './record';
import { storeRecord } from './state';

/** The record as it stands while a job works. */
export interface Progress {
  record: DeploymentRecord;
}

export function saveRecord(job: LockedJob, record: DeploymentRecord): Promise<void> {
  return waitingForGitLab(job, () => storeRecord(job.gitlab, job.state, record));
}

/** Leaves `failed` in the record if the work throws. */
export async function recordingFailure<T>(job: LockedJob, progress: Progress, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    // A record would take the serial that the kept state needs.
    if (error instanceof StaleStateError) throw error;
    try {
      await saveRecord(job, failedRecord(progress.record));
    } catch (second) {
      job.warn(`The state may not show how far this job got: ${messageOf(second)}`);
    }
    throw error;
  }
}
