import { applyPlan } from '../apply-plan';
import type { CheckOptions } from '../../runtime/checks';
import type { LockedJob } from '../lock';
import { requestOf } from '../pipeline';
import { signedIn } from '../planning';
import { type DeploymentRecord, failedRecord } from '../record';
import { type Progress, saveRecord } from '../recording';
import type { StateFacts } from '../state';
import type { ProgramOptions } from '../../support/program';
import type { PreparedService } from './prepare';
import { passedService, type ServiceRecord } from './record';
import { CloudRunRuntime } from '../../runtime/cloud-run/runtime';
import { rollOut, undoRollout, withTrafficNote } from '../../runtime/rollout';

/* What a rollout stores in the record, and what the next job does with it. */

/** Returns the traffic that an earlier job left on a revision that never passed. Gives the facts as they then are. */
export async function recoverRollout(job: LockedJob, facts: StateFacts): Promise<StateFacts> {
  const { googleProject, service } = job.manifest;
  const stored = facts.record?.service;
  if (!service || !facts.record || !stored?.shifts) return facts;
  const { shifts, ...rest } = stored;
  await signedIn(job, ({ env }) => undoRollout(job, new CloudRunRuntime(googleProject, service, env), shifts));
  const record = failedRecord({ ...facts.record, service: rest });
  await saveRecord(job, record);
  return { ...facts, record };
}

/** Applies the saved plan, which makes the new revision, and moves the traffic to it. Says whether any had to move. */
export async function releaseService(
  job: LockedJob,
  { regions, serving, record: service }: PreparedService,
  progress: Progress,
  { run, checkOptions }: { readonly run: ProgramOptions; readonly checkOptions: CheckOptions },
): Promise<boolean> {
  const { image = '' } = progress.record;
  const update = (next: ServiceRecord, more?: Partial<DeploymentRecord>): DeploymentRecord =>
    (progress.record = { ...progress.record, ...more, service: next });

  await applyPlan(job, run).catch((error: unknown) => {
    throw withTrafficNote(error);
  });
  const moved = await rollOut(job, {
    regions,
    serving,
    rollback: requestOf(job, image).rollback,
    checkOptions,
    beforeMoving: (shifts) => saveRecord(job, update({ ...service, shifts }, { status: 'deploying' })),
    afterReturning: () => update(service),
  });
  update(passedService(service, image));
  return moved;
}
