import { entryOf } from '../fleet/data';
import { pinLabel } from '../fleet/pin';
import type { EnvironmentManifest } from '../generated/manifest';
import { recentDeployJobs } from '../gitlab/deployments';
import { BlockedError, RunwayError } from '../support/errors';
import { type Sleep, Wait } from '../support/wait';
import { keptImage } from './decide';
import { type Job, readEnvironment } from './job';
import { readCurrentFile, readFileDigest, redeployAdvice } from './newer-wins';
import { fileDigest, isOlder, pipelineLabel, requestOf } from './pipeline';
import type { DeploymentRecord } from './record';
import { readFacts } from './state';

const MAX_WAIT_MINUTES = 20;

/**
 * Whether a changed file may deploy, given the environment before it. One that is on other versions is trying those
 * out, and one that only plans or still lacks its first image can't deploy at all: none of them holds this one back.
 */
export function orderDecision(
  own: EnvironmentManifest,
  earlier: EnvironmentManifest,
  record: DeploymentRecord | undefined,
): 'go' | 'wait' | 'stop' {
  const pinsOtherVersions =
    own.reconciler.version !== earlier.reconciler.version ||
    Object.entries(earlier.modules).some(([name, pin]) => {
      return pinLabel(pin) !== pinLabel(entryOf(own.modules, name) ?? pin);
    });
  const cannotDeploy =
    earlier.service?.strategy === 'dryrun' ||
    (earlier.needsImage && !keptImage(earlier, record) && record?.revision !== earlier.revision);
  if (pinsOtherVersions || cannotDeploy) return 'go';
  if (record?.revision !== earlier.revision || record.status === 'deploying') return 'wait';
  return record.status === 'passed' ? 'go' : 'stop';
}

/**
 * The earlier environment's file to wait for. Once a newer pipeline has applied another one there, this pipeline's will
 * never be deployed. The newer one then stands in for it, unless this job's own file is outdated too.
 */
async function fileToAwait(
  job: Job,
  earlier: EnvironmentManifest,
  record: DeploymentRecord | undefined,
): Promise<EnvironmentManifest> {
  const { pipeline, file } = requestOf(job, undefined);
  const newer = record?.fileFrom?.pipeline;
  if (!newer || !record.revision || record.revision === earlier.revision || !isOlder(pipeline, newer)) return earlier;
  if (file === (await readCurrentFile(job))) return { ...earlier, revision: record.revision };
  throw new BlockedError(
    `Nothing was applied, because the newer ${pipelineLabel(newer)} has changed ${earlier.environment} since. ` +
      redeployAdvice(job.manifest.environment, undefined),
  );
}

/**
 * A job that stops before its apply, as for an empty secret, leaves no record. To wait on would hold this environment's
 * resource group, and with it any rollback. If GitLab won't say, the job waits.
 */
async function hasJobFailed(job: Job, environment: string, file: string): Promise<boolean> {
  try {
    const [latest] = await recentDeployJobs(job.gitlab, job.state.project, environment);
    return latest?.status === 'failed' && (await readFileDigest(job, environment, latest.commit)) === fileDigest(file);
  } catch (error) {
    if (error instanceof RunwayError) return false;
    throw error;
  }
}

/** Stages order the environments of one pipeline, but each changed file starts a pipeline of its own. */
export async function waitForPreviousEnvironment(job: Job, sleep?: Sleep): Promise<void> {
  const { follows, environment } = job.manifest;
  const found = job.env.CI_PIPELINE_SOURCE === 'push' && follows && readEnvironment(job.cwd, follows);
  if (!found) return;
  const { file, manifest: earlier } = found;

  const wait = new Wait({ limitSeconds: MAX_WAIT_MINUTES * 60, firstPauseSeconds: 10, signal: job.signal, sleep });
  const announce = ({ isFirst }: { isFirst: boolean }): void => {
    if (isFirst) job.progress(`Waiting for ${follows} to deploy and pass its checks`);
  };
  for (;;) {
    const { record } = await readFacts(job.gitlab, { ...job.state, name: follows });
    let decision = orderDecision(job.manifest, earlier, record);
    if (decision === 'wait') decision = orderDecision(job.manifest, await fileToAwait(job, earlier, record), record);
    // Deletions that are held only need a person to confirm them, which is worth waiting for.
    if (decision === 'wait' && !record?.held && (await hasJobFailed(job, follows, file))) decision = 'stop';
    if (decision === 'go') return;
    if (decision === 'stop' || !(await wait.pause(announce))) {
      const cause = decision === 'stop' ? 'failed' : `has not deployed in ${MAX_WAIT_MINUTES} minutes`;
      throw new BlockedError(
        `${environment} waits for ${follows}, which ${cause}. Retry this job once ${follows} has passed. ` +
          `To deploy without it, run a new pipeline with the input \`environment\` set to ${environment}.`,
      );
    }
  }
}
