import type { Environment, Fleet, ResolvedWorkload } from '../fleet/fleet';
import { findEnvironment, findWorkload } from '../fleet/lookup';
import { isImageInput } from '../generated/pipeline-inputs';
import { gitlabClients } from '../gitlab/client';
import { isFinished, type Pipeline } from '../gitlab/pipelines';
import { listStates } from '../gitlab/state-list';
import type { Context } from '../support/context';
import { BlockedError, RunwayError, UsageError } from '../support/errors';
import { waitLimit } from '../support/wait-limit';
import { findHomeProject, type HomeProject } from './home';
import { type ImageHistory, readImageHistory } from './image-history';
import { readEnvironmentFacts } from './read';
import { awaitRollbackPipeline, jobUrl, startRollbackPipeline } from './rollback-pipeline';
import type { RollbackReport } from './rollback-report';
import { rollbackTarget } from './rollback-target';
import { type DeploymentRow, deploymentRow, takesImage } from './row';

/* The work of `runway rollback`. It writes nothing but a pipeline, so it can be stopped at any point. */

const WAIT_VARIABLE = 'RUNWAY_ROLLBACK_WAIT_SECONDS';
const DEFAULT_WAIT_SECONDS = 1800;

export interface RollbackRequest {
  readonly workload: string;
  readonly environment: string;
  /** Default: the last image that passed there. */
  readonly to?: string;
  readonly overrideChangeLock?: boolean;
}

function checkRequest(workload: ResolvedWorkload, environment: Environment, to: string | undefined): void {
  const { name } = workload;
  if (to !== undefined && !isImageInput(to)) {
    throw new UsageError(
      `--to ${JSON.stringify(to)} is not an image. Give one such as registry.example.com/${name}:1.4.2.`,
    );
  }
  if (workload.pipeline === 'external') {
    throw new UsageError(
      `${name} has \`pipeline: external\`, so Runway does not deploy it. Roll back with its own pipeline.`,
    );
  }
  if (workload.retiring) throw new BlockedError(`${name} is retiring, and deploys no more. Remove \`retiring\` first.`);
  if (environment.service?.strategy === 'dryrun') {
    throw new BlockedError(
      `${environment.name} of ${name} has \`strategy: dryrun\`, so its jobs only plan. Change that first.`,
    );
  }
  if (!takesImage(workload, environment)) {
    throw new UsageError(
      `Nothing in ${environment.name} of ${name} takes an image. To undo a change, revert it in the inventory.`,
    );
  }
}

/** A move locks the states, and a job that started now would only fail on the lock. */
async function checkNotMoving(
  { name, migratingFrom }: ResolvedWorkload,
  home: HomeProject,
  environment: string,
): Promise<void> {
  if (migratingFrom === undefined) return;
  const states = await listStates(home.gitlab, home.project);
  if (!states.some((state) => state.name === environment && state.lock)) return;
  throw new BlockedError(
    `${name} is moving, and the state of ${environment} on ${home.instance} is locked. Roll back once it is free: ` +
      `\`runway status ${name}\` says how to finish or abort the move.`,
  );
}

function checkChangeLock({ workload, environment, changeLock }: DeploymentRow): void {
  if (changeLock === undefined) return;
  throw new BlockedError(
    `Changes to ${environment} of ${workload} are locked: ${changeLock}\nTo roll back all the same, add --override-change-lock.`,
  );
}

function warningAbout(image: string, row: DeploymentRow, { passed, rolledBack }: ImageHistory): string | undefined {
  if (!passed.includes(image)) return `${image} is not among the last images that passed in ${row.environment}.`;
  if (image !== row.image || rolledBack) return undefined;
  return `${row.environment} has ${image} already, and it passed there before. If a change to the inventory broke it, revert that.`;
}

function unfinishedError(pipeline: Pipeline, seconds: number): RunwayError {
  const rest = `${pipeline.web_url}\nIt has not been canceled. \`runway deployments\` will show its result.`;
  return pipeline.status === 'manual'
    ? new BlockedError(`The rollback still waits for an approval after ${seconds} s: ${rest}`)
    : new RunwayError(`The rollback is still ${pipeline.status} after ${seconds} s (${WAIT_VARIABLE}): ${rest}`);
}

async function failureError(
  home: HomeProject,
  pipeline: Pipeline,
  image: string,
  after: DeploymentRow,
): Promise<RunwayError> {
  const { environment, result, held } = after;
  const now =
    after.service && !after.service.midRollout
      ? `${environment} serves ${after.service.image ?? 'the placeholder'}, and its latest result is "${result}".`
      : `${environment} has ${after.image ?? 'no image'}, with the result "${result}".`;
  if (pipeline.status === 'success') {
    return new RunwayError(`The pipeline passed, but ${now} See whether a newer one overtook it: ${pipeline.web_url}`);
  }
  if (pipeline.status === 'failed' && held) {
    const job = `confirm:${environment}`;
    return new BlockedError(
      `The rollback to ${image} applied nothing, and a plan waits that deletes or replaces ${held.join(', ')}.\n` +
        `Read it in ${pipeline.web_url}, and if it is right, run the job ${job}: ${await jobUrl(home, pipeline, job)}`,
    );
  }
  return new RunwayError(`The rollback to ${image} ended as "${pipeline.status}": ${pipeline.web_url}\n${now}`);
}

export async function rollBack(fleet: Fleet, request: RollbackRequest, context: Context): Promise<RollbackReport> {
  const { to, overrideChangeLock = false } = request;
  const workload = findWorkload(fleet, request.workload);
  const environment = findEnvironment(workload, request.environment);
  const { name } = environment;
  checkRequest(workload, environment, to);
  const seconds = waitLimit(context.env, WAIT_VARIABLE, DEFAULT_WAIT_SECONDS);

  const clients = gitlabClients(fleet.platform.instances, context);
  const home = await findHomeProject(workload, clients);
  if (!home) {
    throw new RunwayError(
      `${workload.name} has no deployment project that the token can see. Check its access, or run \`runway deploy\`.`,
    );
  }
  await checkNotMoving(workload, home, name);
  const facts = await readEnvironmentFacts(home, name);
  const before = deploymentRow(workload, environment, facts);
  const history = facts.record
    ? await readImageHistory(home.gitlab, { project: home.project, name }, facts.record)
    : { passed: [], rolledBack: false };

  const image = to ?? rollbackTarget(before, history);
  const report = { workload: workload.name, environment: name, image, previousImage: before.image };
  const runs = (row: DeploymentRow): boolean => row.image === image && row.result === 'passed';
  if (runs(before))
    return { ...report, changed: false, otherImages: history.passed.filter((other) => other !== image) };
  if (!overrideChangeLock) checkChangeLock(before);
  const warning = warningAbout(image, before, history);
  if (warning) context.warn(warning);

  const started = await startRollbackPipeline(home, { environment: name, image, overrideChangeLock });
  context.progress(`Deploying ${image} to ${name}. The pipeline goes on if you stop waiting: ${started.web_url}`);
  const pipeline = await awaitRollbackPipeline(home, started, { environment: name, seconds }, context);
  if (!isFinished(pipeline)) throw unfinishedError(pipeline, seconds);

  // The record decides: when two people roll back at once, one's job may give way to the other's.
  const after = deploymentRow(workload, environment, await readEnvironmentFacts(home, name));
  if (!runs(after)) throw await failureError(home, pipeline, image, after);
  return { ...report, changed: true, pipeline: after.pipeline ?? { id: pipeline.id, url: pipeline.web_url } };
}
