import { BlockedError } from '../support/errors';
import { count, indent } from '../support/text';
import { type Change, countChanges, destroys } from '../terraform/plan';
import { admitJob } from './admission';
import { applyPlan } from './apply-plan';
import { enforceChangeLock } from './change-lock';
import { runChecks } from '../runtime/checks';
import { publishExports } from './exports';
import type { Job } from './job';
import { type LockedJob, withLock } from './lock';
import { waitingForGrants } from './new-grants';
import { waitForPreviousEnvironment } from './order';
import { type SavedPlan, withPlan } from './planning';
import { passedRecord, recordWithHeldDeletions } from './record';
import { type Progress, recordingFailure, saveRecord } from './recording';
import { recoverRollout, releaseService } from './service/release';
import { readFacts } from './state';

export interface DeployOptions {
  /** Default: the image of the previous deployment. */
  readonly image?: string;
  /** Whether a person has confirmed the deletions that an earlier job held back. */
  readonly confirm?: boolean;
}

function summary(changes: readonly Change[]): string {
  const { create, update, delete: deleted } = countChanges(changes);
  return create + update + deleted === 0 ? 'no changes' : `${create} added, ${update} changed, ${deleted} destroyed`;
}

/** An image that nothing takes is no error, since a later environment of the same pipeline may take it. */
function conclusion({ manifest }: Job, image: string | undefined, outcome: string): string {
  const { environment, needsImage } = manifest;
  if (!image || needsImage) return `Deployed ${environment}: ${outcome}.`;
  return (
    `${image} was not deployed, because nothing in ${environment} takes an image. To deploy it, give a module ` +
    `an input with the value { $runway: image }.\nApplied the configuration of ${environment}: ${outcome}.`
  );
}

/** A confirmation covers only the deletions that an earlier job showed, so nobody confirms a plan unseen. */
async function holdDeletions(job: Job, { changes, previous }: SavedPlan, confirm: boolean): Promise<void> {
  const deletions = changes.filter(destroys).map(({ address }) => address);
  const confirmed = (confirm && previous?.held) || [];
  if (deletions.every((address) => confirmed.includes(address))) return;

  await saveRecord(job, recordWithHeldDeletions(previous, deletions));
  throw new BlockedError(
    `Nothing was applied, because the plan deletes or replaces ${count(deletions.length, 'resource')}:\n` +
      `${indent(deletions.join('\n'))}\n` +
      `If that is right, run the manual job confirm:${job.manifest.environment}${confirm ? ' again' : ''}.`,
  );
}

/** Shows what a deployment would do. It takes no lock and writes nothing. */
export async function plan(job: Job, { image }: DeployOptions): Promise<void> {
  admitJob(job.manifest, job.env);
  await waitingForGrants(job, (facts) =>
    withPlan(job, { facts, image, flags: ['-lock=false'] }, ({ changes }) => {
      job.print(`Planned ${job.manifest.environment}: ${summary(changes)}.`);
    }),
  );
}

/** Deploys: gate, plan, apply that plan, checks. */
export async function apply(job: Job, options: DeployOptions): Promise<void> {
  const { manifest } = job;
  admitJob(manifest, job.env);
  if (manifest.retiring) {
    throw new BlockedError(`${manifest.workload} is retiring, and deploys no more. Remove \`retiring\` to deploy it.`);
  }
  if (manifest.service?.strategy === 'dryrun') {
    await plan(job, options);
    return job.print(`Nothing was deployed, because the service has \`strategy: dryrun\` in ${manifest.environment}.`);
  }
  await enforceChangeLock(job, options.image);
  await waitForPreviousEnvironment(job);
  await withLock(job, (locked) => deploy(locked, options));
}

/** Applies the plan and runs the checks, which for a service come between the steps of its rollout. Says what changed. */
async function applyAndCheck(job: LockedJob, planned: SavedPlan, progress: Progress): Promise<string> {
  const { changes, record, run, service } = planned;
  const checkOptions = { ...run, cwd: job.cwd, env: { ...run.env, RUNWAY_IMAGE: record.image } };
  if (service) {
    const moved = await releaseService(job, service, progress, { run, checkOptions });
    for (const [region, url] of Object.entries(service.record.urls)) job.print(`Serving in ${region}: ${url}`);
    return moved && changes.length === 0 ? 'only the traffic changed' : summary(changes);
  }
  await applyPlan(job, run);
  job.signal?.throwIfAborted();
  await runChecks(job.manifest.checks, checkOptions);
  return summary(changes);
}

async function deploy(job: LockedJob, { image, confirm = false }: DeployOptions): Promise<void> {
  await waitingForGrants(job, async (found) => {
    const facts = await recoverRollout(job, found);
    await withPlan(job, { facts, image, flags: [], deletes: confirm }, async (planned) => {
      await holdDeletions(job, planned, confirm);
      const progress = { record: planned.record };
      const outcome = await recordingFailure(job, progress, () => applyAndCheck(job, planned, progress));
      await recordingFailure(job, progress, () => publishExports(job, planned.run));
      await saveRecord(job, passedRecord(progress.record, job.manifest));
      job.print(conclusion(job, image, outcome));
    });
  });
}

/** Destroys everything in a retiring workload's environment. */
export async function destroy(job: Job): Promise<void> {
  const { workload, retiring } = job.manifest;
  admitJob(job.manifest, job.env);
  if (!retiring) {
    throw new BlockedError(
      `${workload} is not retiring. Set \`retiring: true\` in the inventory, and deploy that first.`,
    );
  }
  await withLock(job, destroyResources);
}

async function destroyResources(job: LockedJob): Promise<void> {
  const { environment } = job.manifest;
  const facts = await readFacts(job.gitlab, job.state);
  if (facts.managedResources === 0) return job.print(`${environment} has nothing to destroy.`);

  await enforceChangeLock(job);
  // A module that took the image only once retiring had begun has nothing that depends on its value.
  const image = facts.record?.image ?? 'none';
  await withPlan(job, { facts, image, flags: ['-destroy'], deletes: true }, async (planned) => {
    // Terraform drops the record first. Without it, a second attempt would refuse the state as one that it never deployed.
    await recordingFailure(job, planned, () => applyPlan(job, planned.run));
    job.print(`Retired ${environment}: ${summary(planned.changes)}.`);
  });
}
