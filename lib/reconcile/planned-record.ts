import { isDeepStrictEqual } from 'node:util';
import type { DeployRequest } from './pipeline';
import type { DeploymentRecord } from './record';
import { hasSameTemplate } from './service-record';

/* Whether a job is a new deployment or repeats the last one, and so which record Terraform plans with. */

/** What a job reads from Google, and so can differ while the file and the image stay the same. */
type LiveInputs = Pick<DeploymentRecord, 'imports' | 'service'>;

function hasSameLiveInputs(previous: LiveInputs | undefined, next: LiveInputs): boolean {
  return isDeepStrictEqual(previous?.imports, next.imports) && hasSameTemplate(previous?.service, next.service);
}

/** A job that has read newer exports, or makes a revision for a secret's new value, is a new deployment. */
export function recordWithLiveInputs(
  started: DeploymentRecord,
  previous: DeploymentRecord | undefined,
  { imports, service = started.service }: LiveInputs,
  { time }: DeployRequest,
): DeploymentRecord {
  const record = { ...started, imports, service };
  return hasSameLiveInputs(previous, record) ? record : { ...record, status: 'deploying', time };
}

/** The record to plan with. When only the pipeline is new, Terraform has no change to show, and the job stores the rest. */
export function plannedRecord(started: DeploymentRecord, previous: DeploymentRecord | undefined): DeploymentRecord {
  if (
    !previous ||
    previous.revision !== started.revision ||
    previous.image !== started.image ||
    previous.digest !== started.digest
  )
    return started;
  if (previous.fileFrom && previous.fileFrom.digest !== started.fileFrom?.digest) return started;
  if (!hasSameLiveInputs(previous, started)) return started;
  return previous.held ? started : previous;
}
