import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { DEFAULT_BRANCH } from '../fleet/fleet';
import { PIPELINE_FILE } from '../generated/pipeline-file';
import { GitLabError } from '../gitlab/errors';
import { createPipeline, isFinished, type Pipeline, pipelineJobs, readPipeline } from '../gitlab/pipelines';
import type { Context } from '../support/context';
import { messageOf, RunwayError } from '../support/errors';
import { Wait } from '../support/wait';
import type { HomeProject } from './home';

const specSchema = z.object({ spec: z.object({ inputs: z.record(z.string(), z.unknown()) }) });

/** GitLab refuses an input that the CI file does not declare, and the file of release 1.0.0 declares fewer. */
async function declaredInputs({ gitlab, project, instance }: HomeProject): Promise<string[]> {
  const reply = await gitlab.request({
    project,
    path: `/repository/files/${encodeURIComponent(PIPELINE_FILE)}/raw`,
    query: { ref: DEFAULT_BRANCH },
    action: `read ${PIPELINE_FILE}`,
    role: 'Reporter',
    accept: [404],
  });
  const [header] = reply.status === 404 ? [] : parseAllDocuments(reply.body.toString());
  const inputs = Object.keys(specSchema.safeParse(header?.toJS()).data?.spec.inputs ?? {});
  if (inputs.includes('environment') && inputs.includes('image')) return inputs;
  throw new RunwayError(
    `${PIPELINE_FILE} in ${project} on ${instance} is not as the provisioner writes it. Run \`runway deploy\` to restore it.`,
  );
}

export async function startRollbackPipeline(
  home: HomeProject,
  run: { readonly environment: string; readonly image: string; readonly overrideChangeLock: boolean },
): Promise<Pipeline> {
  const { environment, image } = run;
  const wanted = { environment, image, rollback: 'true', override_change_lock: String(run.overrideChangeLock) };
  const declared = await declaredInputs(home);
  const inputs = Object.fromEntries(Object.entries(wanted).filter(([name]) => declared.includes(name)));
  try {
    return await createPipeline(home.gitlab, home.project, { ref: DEFAULT_BRANCH, inputs });
  } catch (error) {
    if (!(error instanceof GitLabError && error.unclear)) throw error;
    throw new RunwayError(
      `${error.message}\nThe pipeline may have started all the same. Running this again is safe: it deploys the same image.`,
    );
  }
}

/** The address of the pipeline's job of that name. Failing that, the pipeline's own. */
export async function jobUrl({ gitlab, project }: HomeProject, pipeline: Pipeline, name: string): Promise<string> {
  const jobs = await pipelineJobs(gitlab, project, pipeline.id);
  return jobs.find((job) => job.name === name)?.web_url ?? pipeline.web_url;
}

/** The pipeline once it has finished, or as it is when the time is up. An approval is for a person to give. */
export async function awaitRollbackPipeline(
  home: HomeProject,
  started: Pipeline,
  { environment, seconds }: { readonly environment: string; readonly seconds: number },
  { progress }: Pick<Context, 'progress'>,
): Promise<Pipeline> {
  const wait = new Wait({ limitSeconds: seconds, firstPauseSeconds: 0.05, longestPauseSeconds: 5 });
  let pipeline = started;
  while (!isFinished(pipeline) && (await wait.pause())) {
    try {
      const latest = await readPipeline(home.gitlab, home.project, pipeline.id);
      if (latest.status === 'manual' && pipeline.status !== 'manual') {
        const job = `deploy:${environment}`;
        progress(`${environment} needs an approval. Run the job ${job}: ${await jobUrl(home, latest, job)}`);
      }
      pipeline = latest;
    } catch (error) {
      // The pipeline goes on while GitLab's API is away.
      if (!(error instanceof GitLabError && error.unavailable && error.status !== 401)) throw error;
      progress(`Still waiting. ${messageOf(error)}`);
    }
  }
  return pipeline;
}
