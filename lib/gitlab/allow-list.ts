import type { GitLab } from './client';
import { GitLabError } from './errors';

/* A project's job token allow-list: the projects and groups whose jobs may reach it. */

const PATHS = { project: '/job_token_scope/allowlist', group: '/job_token_scope/groups_allowlist' };
export type CallerKind = keyof typeof PATHS;

/** The ids on the list. GitLab always lists the project itself, which is left out here. */
export async function allowedCallers(gitlab: GitLab, project: number, kind: CallerKind): Promise<number[]> {
  const purpose = { project, action: 'read the job token allow-list', role: 'Maintainer' } as const;
  try {
    const callers = await gitlab.list<{ id: number }>({ ...purpose, path: PATHS[kind] });
    return callers.map(({ id }) => id).filter((id) => kind === 'group' || id !== project);
  } catch (error) {
    // GitLab has no list of groups before 17.0.
    if (kind === 'group' && error instanceof GitLabError && error.status === 404) return [];
    throw error;
  }
}

/** GitLab refuses to remove an entry that is gone already, as after a lost reply, so a refusal is settled by reading. */
export async function removeCaller(gitlab: GitLab, project: number, kind: CallerKind, id: number): Promise<void> {
  const purpose = { project, action: 'edit the job token allow-list', role: 'Maintainer' } as const;
  const reply = await gitlab.request({
    ...purpose,
    method: 'DELETE',
    path: `${PATHS[kind]}/${id}`,
    accept: [400, 404],
  });
  if (reply.status >= 400 && (await allowedCallers(gitlab, project, kind)).includes(id))
    throw gitlab.failed(purpose, { reply });
}
