import type { GitLab } from '../gitlab/client';
import { GitLabError } from '../gitlab/errors';
import { activePipelines, createPipeline, isFinished, type Pipeline, readPipeline } from '../gitlab/pipelines';
import type { Env } from '../support/context';
import { RunwayError } from '../support/errors';
import { Wait } from '../support/wait';
import { waitLimit } from '../support/wait-limit';
import { describeEvent, eventVariables, type Payload } from './events';
import type { Handler } from './handler';

const WAIT_VARIABLE = 'RUNWAY_HANDLER_WAIT_SECONDS';
const DEFAULT_WAIT_SECONDS = 1800;
/** Linux cannot start a program with a longer environment variable. */
const MAX_PAYLOAD_BYTES = 128_000;

/** How long one handler pipeline is waited for. */
export function waitSeconds(env: Env): number {
  return waitLimit(env, WAIT_VARIABLE, DEFAULT_WAIT_SECONDS);
}

/** The gate runs in the handler's job, so a variable that forces it for this pipeline has to be passed on. */
function forceVariables({ event }: Payload, env: Env): Record<string, string> {
  const forced = Object.keys(env).filter((name) => /^RUNWAY_FORCE_DEPLOY_V\d+$/.test(name) && env[name] === 'true');
  return event === 'managed-app:install' ? Object.fromEntries(forced.map((name) => [name, 'true'])) : {};
}

export async function startPipeline(gitlab: GitLab, handler: Handler, payload: Payload, env: Env): Promise<Pipeline> {
  const variables = { ...eventVariables(payload), ...forceVariables(payload, env) };
  if (Object.values(variables).some((value) => Buffer.byteLength(value) > MAX_PAYLOAD_BYTES)) {
    throw new RunwayError(
      `The payload of ${describeEvent(payload)} is over ${MAX_PAYLOAD_BYTES / 1000} kB, which no job can receive. ` +
        "Move large values into the app's chart.",
    );
  }
  const { project, ref } = handler;
  const start = (): Promise<Pipeline> => createPipeline(gitlab, project, { ref, variables });
  try {
    return await start();
  } catch (error) {
    // Only the message distinguishes this error from any other 400.
    if (!(error instanceof GitLabError && error.message.includes('to set pipeline variables'))) throw error;
    if (!handler.reference) {
      throw new RunwayError(
        `${error.message} In that project's CI/CD settings, set "Minimum role to use pipeline variables" to Maintainer.`,
      );
    }
  }
  // New groups forbid pipeline variables, and older GitLab providers have no argument to allow them in a project.
  const body = { ci_pipeline_variables_minimum_override_role: 'maintainer' };
  await gitlab.request({ project, path: '', method: 'PUT', body, action: 'allow pipeline variables', role: 'Owner' });
  return start();
}

/** Waits until the pipeline has finished, with any status. */
export async function awaitPipeline(
  gitlab: GitLab,
  project: string,
  from: Pipeline,
  seconds: number,
): Promise<Pipeline> {
  const wait = new Wait({ limitSeconds: seconds, firstPauseSeconds: 0.05, longestPauseSeconds: 5 });
  let pipeline = from;
  while (!isFinished(pipeline)) {
    if (!(await wait.pause())) {
      throw new RunwayError(
        `The handler's pipeline still has the status ${pipeline.status} after ${seconds} s: ${pipeline.web_url}\n` +
          `It has not been canceled, and the next run waits for it. Cancel it if it is stuck, or raise ${WAIT_VARIABLE}.`,
      );
    }
    pipeline = await readPipeline(gitlab, project, pipeline.id);
  }
  return pipeline;
}

/** Returns undefined if the pipeline, or its project, has been deleted. */
export function findPipeline(gitlab: GitLab, project: string, id: number): Promise<Pipeline | undefined> {
  return gitlab.find({ project, path: `/pipelines/${id}`, action: `read pipeline ${id}`, role: 'Reporter' });
}

/** The active pipelines of an event. This is for a run that was killed before it recorded which pipeline it started. */
export async function activePipelinesFor(gitlab: GitLab, project: string, eventId: string): Promise<Pipeline[]> {
  const active = await activePipelines(gitlab, project).catch((error: unknown) => {
    // The event may have been meant for a wrong project, which the inventory has corrected since.
    if (error instanceof GitLabError && (error.status === 403 || error.status === 404)) return [];
    throw error;
  });
  const found: Pipeline[] = [];
  for (const pipeline of active) {
    const variables = await gitlab.json<{ key: string; value: string }[]>({
      project,
      path: `/pipelines/${pipeline.id}/variables`,
      action: `read the variables of pipeline ${pipeline.id}`,
      role: 'Maintainer',
    });
    if (variables.some(({ key, value }) => key === 'RUNWAY_EVENT_ID' && value === eventId)) found.push(pipeline);
  }
  return found;
}

export async function cancelPipeline(gitlab: GitLab, project: string, id: number): Promise<void> {
  const purpose = { project, action: `cancel pipeline ${id}`, role: 'Maintainer' } as const;
  await gitlab.request({ ...purpose, method: 'POST', path: `/pipelines/${id}/cancel`, repeatable: true });
}
