import type { Call, GitLab } from './client';
import { replyMessage } from './errors';
import type { ProjectRef } from './projects';

export interface ProjectVariable {
  readonly key: string;
  /** Null if the variable is hidden. */
  readonly value: string | null;
  readonly environment_scope: string;
  readonly variable_type: 'env_var' | 'file';
  readonly protected: boolean;
  readonly masked: boolean;
  readonly raw: boolean;
  readonly description?: string | null;
}

function variableCall(verb: string, project: ProjectRef, key: string, scope: string): Call {
  const query = { 'filter[environment_scope]': scope };
  return { project, path: `/variables/${key}`, query, action: `${verb} ${key}`, role: 'Maintainer' };
}

function findVariable(
  gitlab: GitLab,
  project: ProjectRef,
  key: string,
  scope: string,
): Promise<ProjectVariable | undefined> {
  return gitlab.find(variableCall('read', project, key, scope), (reply) => /variable/i.test(replyMessage(reply)));
}

/** Nothing if the project has no such variable. It is an error if the project is absent or the role too low. */
export async function readVariable(
  gitlab: GitLab,
  project: ProjectRef,
  key: string,
  scope = '*',
): Promise<string | undefined> {
  return (await findVariable(gitlab, project, key, scope))?.value ?? undefined;
}

/** Changes the value of a variable that exists. */
export async function updateVariable(
  gitlab: GitLab,
  project: ProjectRef,
  key: string,
  value: string,
  scope = '*',
): Promise<void> {
  await gitlab.request({ ...variableCall('set', project, key, scope), method: 'PUT', body: { value, raw: true } });
}

export function listVariables(gitlab: GitLab, project: ProjectRef): Promise<ProjectVariable[]> {
  return gitlab.list({ project, path: '/variables', action: 'list the variables', role: 'Maintainer' });
}

/**
 * Creates a variable, and never changes one that exists. False if GitLab finds it invalid. GitLab answers a duplicate
 * with 400 too, so a request whose reply was lost is sent again, and settled by reading.
 */
export async function createVariable(gitlab: GitLab, project: ProjectRef, variable: ProjectVariable): Promise<boolean> {
  const { key, value, environment_scope, variable_type, masked, raw, description } = variable;
  const flags = { protected: variable.protected, masked, raw };
  const { status } = await gitlab.request({
    project,
    method: 'POST',
    path: '/variables',
    body: { key, value, environment_scope, variable_type, ...flags, description: description ?? undefined },
    action: `create ${key}`,
    role: 'Maintainer',
    secret: true,
    repeatable: true,
    accept: [400],
  });
  return status !== 400 || (await findVariable(gitlab, project, key, environment_scope)) !== undefined;
}

/** It is no error if the variable is gone already. */
export async function deleteVariable(gitlab: GitLab, project: ProjectRef, key: string, scope: string): Promise<void> {
  await gitlab.request({ ...variableCall('delete', project, key, scope), method: 'DELETE', accept: [404] });
}
