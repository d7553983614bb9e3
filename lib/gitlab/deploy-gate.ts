import type { Platform } from '../fleet/fleet';
import { findInstance } from '../fleet/lookup';
import type { Context } from '../support/context';
import { BlockedError, UsageError } from '../support/errors';
import { gitlabFor } from './client';
import { pipelineInstance } from './pipeline-instance';

/*
 * A pipeline's rules cannot read the inventory, and are decided before the job waits for its resource group. So the
 * job itself asks whether it is the one to act. Outside GitLab CI, the person at the terminal is.
 */

/** Why this pipeline should leave the fleet to another instance's, if it should. */
export function reasonNotToRun(platform: Platform, { env }: Pick<Context, 'env'>): string | undefined {
  const here = pipelineInstance(platform, env)?.name ?? platform.runsOn;
  if (here === platform.runsOn) return undefined;
  return `Nothing to do: this pipeline runs on ${here}, and platform.runs_on is ${platform.runsOn}.`;
}

/** Why this pipeline should leave the deploy to another, if it should. One that cannot tell fails. */
export async function reasonNotToDeploy(platform: Platform, context: Context): Promise<string | undefined> {
  const { env } = context;
  const elsewhere = reasonNotToRun(platform, context);
  if (elsewhere || !env.CI_SERVER_URL) return elsewhere;

  const { CI_PROJECT_ID: project, CI_DEFAULT_BRANCH: branch, CI_COMMIT_SHA: commit } = env;
  if (!project || !branch || !commit) {
    throw new UsageError(
      'CI_SERVER_URL is set, but not CI_PROJECT_ID, CI_DEFAULT_BRANCH and CI_COMMIT_SHA. Outside GitLab CI, unset it.',
    );
  }
  if (env.CI_COMMIT_BRANCH !== branch) {
    throw new BlockedError(`Only a pipeline of ${branch} may deploy, and this is not one. Merge the change first.`);
  }
  const newest = await gitlabFor(findInstance(platform, platform.runsOn), context).json<{ commit: { id: string } }>({
    project: Number(project),
    path: `/repository/branches/${encodeURIComponent(branch)}`,
    action: `find the newest commit of ${branch}`,
    role: 'Reporter',
  });
  if (newest.commit.id === commit) return undefined;
  const [ours, theirs] = [commit, newest.commit.id].map((sha) => sha.slice(0, 8));
  return `Nothing to do: ${ours} is outdated. ${branch} is now at ${theirs}, whose pipeline deploys both.`;
}
