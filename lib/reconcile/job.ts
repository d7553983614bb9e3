import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { suggest } from '../fleet/suggest';
import { environmentFilePath } from '../generated/environment-file';
import { type EnvironmentManifest, parseManifest } from '../generated/manifest';
import { type GitLab, gitlabForJob } from '../gitlab/client';
import type { Context, Env } from '../support/context';
import { BlockedError, UsageError } from '../support/errors';
import type { JobState } from './state';

/** A CI job's view of one environment of its deployment project. */
export interface Job extends Context {
  readonly file: string;
  readonly manifest: EnvironmentManifest;
  readonly gitlab: GitLab;
  readonly state: JobState;
  /** Aborted once the job has been told to stop. */
  readonly signal?: AbortSignal;
  /** Takes Terraform's output and the job's conclusions. */
  readonly print: (line: string) => void;
}

/** An environment's file in a checkout of a deployment project, if it is there. */
export function readEnvironment(checkout: string, environment: string): Pick<Job, 'file' | 'manifest'> | undefined {
  const name = environmentFilePath(environment);
  if (!existsSync(path.join(checkout, name))) return undefined;
  const file = readFileSync(path.join(checkout, name), 'utf8');
  return { file, manifest: parseManifest(file, name) };
}

function environmentsIn(checkout: string): string[] {
  return readdirSync(checkout).filter((name) => existsSync(path.join(checkout, environmentFilePath(name))));
}

/** A pipeline whose image no environment takes would be green, and have deployed nothing of it. */
export function refuseUntakenImage({ cwd, env, manifest }: Job, image: string | undefined): void {
  if (!image || manifest.needsImage) return;
  const others = env.RUNWAY_ENVIRONMENT ? [] : environmentsIn(cwd);
  if (others.some((name) => readEnvironment(cwd, name)?.manifest.needsImage)) return;
  throw new BlockedError(
    `${image} was not deployed, because nothing in ${env.RUNWAY_ENVIRONMENT || 'any environment'} of ${manifest.workload} takes ` +
      'an image. Add a `service`, or give a module an input with the value { $runway: image }.',
  );
}

export function openJob(environment: string, context: Context, print: Job['print']): Job {
  const { cwd, env } = context;
  const found = readEnvironment(cwd, environment);
  if (!found) {
    const present = environmentsIn(cwd);
    const fix = present.length > 0 ? suggest(environment, present) : "Run this in a deployment project's pipeline.";
    throw new UsageError(`There is no ${environmentFilePath(environment)} in ${cwd}. ${fix}`);
  }
  const gitlab = gitlabForJob(env, { progress: context.progress });
  if (!env.CI_PROJECT_ID) throw new UsageError('CI_PROJECT_ID is not set. Run this in a GitLab CI job.');
  const state = { project: env.CI_PROJECT_ID, name: found.manifest.environment };
  return { ...context, ...found, gitlab, state, print };
}

export function stateUrl({ gitlab, state }: Job): string {
  return `${gitlab.address}/api/v4/projects/${state.project}/terraform/state/${state.name}`;
}

/**
 * The backend is set up through variables, because a plan file would keep a job token given in any other way.
 * Terraform takes no lock of its own, and writes under the job's.
 */
export function backendVariables(job: Job): Env {
  const { lockId } = job.state;
  return {
    TF_HTTP_ADDRESS: stateUrl(job) + (lockId ? `?ID=${lockId}` : ''),
    TF_HTTP_LOCK_ADDRESS: undefined,
    TF_HTTP_UNLOCK_ADDRESS: undefined,
    TF_HTTP_USERNAME: 'gitlab-ci-token',
    TF_HTTP_PASSWORD: job.env.CI_JOB_TOKEN,
  };
}
