import type { Platform, ResolvedWorkload } from '../fleet/fleet';
import { findInstance } from '../fleet/lookup';
import { type ClientContext, gitlabFor } from '../gitlab/client';
import { findProject } from '../gitlab/projects';
import { readState } from '../gitlab/states';
import { summarizeState } from '../terraform/state';
import { stateLabel } from './state';

export interface LiveState {
  /** False if GitLab shows the token no deployment project: it does not exist yet, or the token may not see it. */
  readonly projectFound: boolean;
  readonly bytes?: Buffer;
}

/** An environment's state as the provisioner sees it. During a move, it is the newer of the two copies. */
export async function readLiveState(
  platform: Platform,
  workload: ResolvedWorkload,
  environment: string,
  context: ClientContext,
): Promise<LiveState> {
  const copies: (Buffer | undefined)[] = [];
  for (const { instance, projectPath } of workload.placements.filter(({ role }) => role !== 'standby')) {
    const gitlab = gitlabFor(findInstance(platform, instance), context);
    const project = await findProject(gitlab, projectPath);
    if (project) copies.push(await readState(gitlab, { project: project.id, name: environment }));
  }
  const serial = (bytes?: Buffer): number => (bytes ? summarizeState(bytes, stateLabel(environment)).serial : -1);
  return { projectFound: copies.length > 0, bytes: copies.sort((a, b) => serial(b) - serial(a))[0] };
}
