import type { Fleet } from '../fleet/fleet';
import { gitlabClients } from '../gitlab/client';
import { GitLabError } from '../gitlab/errors';
import type { Pipeline } from '../gitlab/pipelines';
import { listStates } from '../gitlab/state-list';
import { lastPassed, type History } from '../runtime/history';
import type { Context } from '../support/context';
import { BlockedError, RunwayError } from '../support/errors';
import type { ChangeReport } from './change-report';
import { findHomeProject, type HomeProject } from './home';
import { LiveReader } from './live';
import { DIRECT_ADVICE } from './outages';
import { jobUrl } from './pipeline';
import { readEnvironmentFacts } from './read';
import type { Change } from './request';
import { type DeploymentRow, deploymentRow, type EnvironmentFacts, releasesOf } from './row';

/* What a rollback and a release share when a pipeline does their work. */

/** An environment at one moment. */
export interface Look {
  readonly facts: EnvironmentFacts;
  readonly row: DeploymentRow;
  readonly history: History;
}

export async function lookAt(home: HomeProject, { workload, environment }: Change, { env }: Context): Promise<Look> {
  const stored = await readEnvironmentFacts(home, environment.name);
  const facts = { ...stored, ...(await new LiveReader(env).read(workload, environment)) };
  return { facts, row: deploymentRow(workload, environment, facts), history: releasesOf(facts) };
}

/** A move locks the states, and a job that started now would only fail on the lock. */
async function checkNotMoving(
  { workload: { name, migratingFrom }, environment }: Change,
  home: HomeProject,
): Promise<void> {
  if (migratingFrom === undefined) return;
  const states = await listStates(home.gitlab, home.project);
  if (!states.some((state) => state.name === environment.name && state.lock)) return;
  throw new BlockedError(
    `${name} is moving, and the state of ${environment.name} on ${home.instance} is locked. Try again once it is free: ` +
      `\`runway status ${name}\` says how to finish or abort the move.${environment.service ? ' --direct works meanwhile.' : ''}`,
  );
}

/** Does the work in the project that the workload deploys from. */
export async function inHomeProject<T>(
  fleet: Fleet,
  change: Change,
  context: Context,
  work: (home: HomeProject) => Promise<T>,
): Promise<T> {
  const { workload, environment } = change;
  try {
    const home = await findHomeProject(workload, gitlabClients(fleet.platform.instances, context));
    if (!home) {
      throw new RunwayError(
        `${workload.name} has no deployment project that the token can see. Check its access, or run \`runway deploy\`.`,
      );
    }
    await checkNotMoving(change, home);
    return await work(home);
  } catch (error) {
    if (error instanceof GitLabError && error.unavailable && error.status !== 401 && environment.service) {
      error.message += `\n${DIRECT_ADVICE}`;
    }
    throw error;
  }
}

/** Why a finished pipeline has not done what was asked. */
export async function failureError(
  home: HomeProject,
  { kind }: Change,
  pipeline: Pipeline,
  after: DeploymentRow,
): Promise<RunwayError> {
  const { environment, result, held, service } = after;
  const now =
    service && !service.midRollout && !service.split
      ? `${environment} serves ${service.image ?? 'the placeholder'}, and its latest result is "${result}".`
      : `${environment} has ${after.image ?? 'no image'}, with the result "${result}".`;
  if (pipeline.status === 'success') {
    return new RunwayError(`The pipeline passed, but ${now} See whether a newer one overtook it: ${pipeline.web_url}`);
  }
  if (pipeline.status === 'failed' && held) {
    const job = `confirm:${environment}`;
    return new BlockedError(
      `The ${kind} has not finished: a plan waits that deletes or replaces ${held.join(', ')}.\n` +
        `Read it in ${pipeline.web_url}, and if it is right, run the job ${job}: ${await jobUrl(home, pipeline, job)}`,
    );
  }
  const log = await jobUrl(home, pipeline, `deploy:${environment}`);
  return new RunwayError(`The ${kind} ended as "${pipeline.status}". Its log says why: ${log}\n${now}`);
}

/** The report of a change from one look to another. Without a pipeline, nothing was done. */
export function reportOf(before: Look, after: Look, pipeline?: Pipeline): ChangeReport {
  const { workload, environment, image, service } = after.row;
  const [was, is] = [lastPassed(before.history), lastPassed(after.history)];
  const isSame = service && was?.id === is?.id && !before.row.service?.split && !before.row.service?.midRollout;
  return {
    workload,
    environment,
    image: service?.image ?? image,
    digest: is?.digest,
    release: service?.release,
    previousImage: before.row.service?.image ?? before.row.image,
    changed: pipeline !== undefined && !isSame,
    pipeline: pipeline && (after.row.pipeline ?? { id: pipeline.id, url: pipeline.web_url }),
  };
}
