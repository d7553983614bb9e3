import type { GitLab } from './client';

/** A full path or an id. */
export type ProjectRef = string | number;

export interface Project {
  readonly id: number;
  /** The full path. It differs from the one asked for if the project has been moved. */
  readonly path: string;
  readonly archived: boolean;
  readonly description: string;
  /** Set while GitLab keeps a deleted project, so that it can be restored. */
  readonly markedForDeletion?: true;
  /** Where its pipeline is defined, if not in `.gitlab-ci.yml`. */
  readonly ciConfigPath?: string;
  readonly creatorId?: number;
  /** The groups that it is shared with, if there are any. */
  readonly sharedWith?: readonly { readonly id: number; readonly path: string }[];
}

interface ProjectReply {
  readonly id: number;
  readonly path_with_namespace: string;
  readonly archived?: boolean;
  readonly description?: string | null;
  readonly marked_for_deletion_on?: string | null;
  /** Its name in earlier versions of GitLab. */
  readonly marked_for_deletion_at?: string | null;
  readonly ci_config_path?: string | null;
  readonly creator_id?: number | null;
  readonly shared_with_groups?: readonly { readonly group_id: number; readonly group_full_path: string }[];
}

/** Nothing if the project is absent, or the token cannot see it: GitLab does not say which. */
export async function findProject(gitlab: GitLab, project: ProjectRef): Promise<Project | undefined> {
  const found = await gitlab.find<ProjectReply>({ project, path: '', action: 'read the project', role: 'Guest' });
  const sharedWith = found?.shared_with_groups?.map(({ group_id: id, group_full_path: path }) => ({ id, path })) ?? [];
  return (
    found && {
      id: found.id,
      path: found.path_with_namespace,
      archived: found.archived ?? false,
      description: found.description ?? '',
      ...((found.marked_for_deletion_on ?? found.marked_for_deletion_at) && { markedForDeletion: true }),
      ...(found.ci_config_path && { ciConfigPath: found.ci_config_path }),
      ...(found.creator_id && { creatorId: found.creator_id }),
      ...(sharedWith.length > 0 && { sharedWith }),
    }
  );
}

export async function unarchiveProject(gitlab: GitLab, project: ProjectRef): Promise<void> {
  const purpose = { project, action: 'unarchive the project', role: 'Owner' } as const;
  await gitlab.request({ ...purpose, method: 'POST', path: '/unarchive', repeatable: true });
}

export async function archiveProject(gitlab: GitLab, project: ProjectRef): Promise<void> {
  const purpose = { project, action: 'archive the project', role: 'Owner' } as const;
  await gitlab.request({ ...purpose, method: 'POST', path: '/archive', repeatable: true });
}
