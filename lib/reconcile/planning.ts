import { readState } from '../gitlab/states';
import type { ProgramOptions } from '../support/program';
import { withScratch } from '../support/scratch';
import { count } from '../support/text';
import type { Change } from '../terraform/plan';
import { admitState } from './admission';
import { explainSensitiveExports } from './exports';
import { signIn, verifyImpersonation, verifySignIn } from './identity';
import { importsForDestroy, readImports } from './imports';
import { backendVariables, type Job } from './job';
import { admitNewest } from './newer-wins';
import { waitingForGitLab } from './outage';
import { requestOf } from './pipeline';
import { type DeploymentRecord, plannedRecord, recordWithLiveInputs, startedRecord } from './record';
import { keptImage } from './service/digest';
import { servicesToForget, withoutFormerServices } from '../runtime/cloud-run/forget';
import { type PreparedService, prepareService } from './service/prepare';
import { editState, ensureState, type StateFacts } from './state';
import { googleDefaults, initialize, planAgainstCopy, savePlan } from './workspace';

export interface PlanRequest {
  readonly facts: StateFacts;
  readonly image?: string;
  readonly flags: readonly string[];
  /** Whether the job may delete resources. */
  readonly deletes?: boolean;
}

export interface SavedPlan {
  readonly changes: readonly Change[];
  readonly previous: DeploymentRecord | undefined;
  /** What applying the plan stores. */
  readonly record: DeploymentRecord;
  readonly run: ProgramOptions;
  readonly service?: PreparedService;
}

/** Runs `work` in a scratch folder, with the variables that sign it in to Google and to the state's backend. */
export function signedIn<T>(job: Job, work: (run: ProgramOptions) => Promise<T>): Promise<T> {
  return withScratch(async (cwd) => {
    const google = { ...googleDefaults(job.manifest), ...(await signIn(job.env, cwd)) };
    const env = { ...job.env, ...google, ...backendVariables(job) };
    await verifySignIn(env);
    return work({ cwd, env, onLine: job.print });
  });
}

/** A job without the lock writes nothing, so it forgets them in a copy of the state. */
async function forgetServices(job: Job, facts: StateFacts, folder: string): Promise<void> {
  const { gitlab, state } = job;
  const names = servicesToForget(job.manifest, facts.services);
  if (names.length === 0) return;
  const forget = (text: string): string => withoutFormerServices(text, job.manifest);
  if (state.lockId) await waitingForGitLab(job, () => editState(gitlab, state, forget));
  else await planAgainstCopy(folder, await readState(gitlab, state), job.manifest);
  const verb = state.lockId ? 'Forgot' : 'A deployment will forget';
  for (const name of names) job.print(`${verb} ${name}. Only the provisioner deletes a service.`);
}

/** Checks the version gate, signs in, gathers what the modules take and plans. `use` runs while the saved plan exists. */
export async function withPlan(
  job: Job,
  { facts, image, flags, deletes }: PlanRequest,
  use: (planned: SavedPlan) => Promise<void> | void,
): Promise<void> {
  const { manifest, file, gitlab } = job;
  const previous = facts.record;
  await admitNewest(job, previous, { image, deletes });
  admitState(manifest, facts, job.env);
  const request = requestOf(job, image);
  const started = startedRecord(manifest, image || keptImage(manifest, previous), previous, facts.modules, request);
  if (manifest.needsImage && !started.image) {
    job.print(
      `${manifest.environment} has no image yet, so nothing was done. The service project's trigger brings one.`,
    );
    return;
  }
  await signedIn(job, async (run) => {
    const { cwd, env } = run;
    await verifyImpersonation(started, env);
    const imports = manifest.retiring ? await importsForDestroy(job, facts, env) : await readImports(manifest, env);
    const service = await prepareService(job, request, previous, env);
    const live = { imports: imports?.versions, service: service?.record };
    const record = recordWithLiveInputs(started, previous, live, request);
    await forgetServices(job, facts, cwd);

    job.progress(`Fetching ${count(Object.keys(manifest.modules).length + (manifest.service ? 1 : 0), 'module')}`);
    const hosts = [{ url: gitlab.address, token: job.env.CI_JOB_TOKEN ?? '' }];
    const inputs = { record: plannedRecord(record, previous), imports: imports?.values, serving: service?.serving };
    await initialize({ file, manifest, ...inputs }, hosts, run);
    job.signal?.throwIfAborted();
    if (job.state.lockId) await waitingForGitLab(job, () => ensureState(gitlab, job.state));
    // Only a refresh makes a destroy evaluate the modules' inputs, which may not be null.
    const changes = await savePlan(manifest, imports?.missing.length ? [...flags, '-refresh=false'] : flags, run);
    job.signal?.throwIfAborted();
    await use({ changes, previous, record, run, service });
  }).catch((error: unknown) => {
    throw explainSensitiveExports(error, manifest);
  });
}
