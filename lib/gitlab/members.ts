import type { Placement } from '../fleet/fleet';
import type { GitLab } from './client';
import type { Role } from './errors';
import { currentUser, hasRole, LEVELS, type User } from './identity';

export async function findUser(gitlab: GitLab, username: string): Promise<User | undefined> {
  return (await gitlab.json<User[]>({ path: '/users', query: { username }, action: `look up ${username}` }))[0];
}

/** Nothing if the group is absent, or the token cannot see it. */
export function findGroup(gitlab: GitLab, path: string): Promise<object | undefined> {
  const query = { with_projects: false };
  return gitlab.find({ path: `/groups/${encodeURIComponent(path)}`, query, action: `read the group ${path}` });
}

/** The active users who have at least that role in a group, directly or by inheritance. */
export async function groupMembers(gitlab: GitLab, path: string, role: Role): Promise<User[]> {
  const members = await gitlab.list<User & { access_level: number; state: string }>({
    path: `/groups/${encodeURIComponent(path)}/members/all`,
    action: `list the members of ${path}`,
  });
  return members.filter(({ access_level: level, state }) => level >= LEVELS[role] && state === 'active');
}

/** A user or a group that the inventory makes a Maintainer of deployment projects. */
export interface Invitation {
  readonly key: 'members' | 'groups';
  readonly name: string;
}

export function invitationsOf(placement: Placement): Invitation[] {
  return (['members', 'groups'] as const).flatMap((key) => placement[key].map((name) => ({ key, name })));
}

/** Why GitLab would refuse to add it to a project in the deployments group, and the fix. Nothing if it would not. */
export function invitationRefusal(
  gitlab: GitLab,
  home: string,
  { key, name }: Invitation,
): Promise<string | undefined> {
  return key === 'members' ? memberRefusal(gitlab, home, name) : shareRefusal(gitlab, home, name);
}

async function memberRefusal(gitlab: GitLab, home: string, username: string): Promise<string | undefined> {
  const user = await findUser(gitlab, username);
  // Being an administrator is no inherited role.
  const member = user && { id: user.id, username };
  if (!member || !(await hasRole(gitlab, member, 'Owner', { kind: 'groups', path: home }))) return undefined;
  return (
    `\`${username}\` is an Owner of \`${home}\`, and GitLab gives nobody a lower role in a project than they inherit. ` +
    `Remove \`${username}\` from \`members\`: an Owner can deploy already.`
  );
}

/** A read-only token does not say who deploys, but that user is among the Owners of the deployments group. */
async function shareRefusal(gitlab: GitLab, home: string, path: string): Promise<string | undefined> {
  if (!(await findGroup(gitlab, path))) return undefined;
  const user = await currentUser(gitlab);
  const deploys = await hasRole(gitlab, user, 'Owner', { kind: 'groups', path: home });
  const candidates = deploys ? [user] : await groupMembers(gitlab, home, 'Owner');
  for (const each of candidates) if (await hasRole(gitlab, each, 'Guest', { kind: 'groups', path })) return undefined;
  if (candidates.length === 0) return undefined;
  const who = deploys ? `\`${user.username}\`` : 'the account that deploys';
  return `Only a member of \`${path}\` can share a project with it. Make ${who} a Guest of \`${path}\`.`;
}

/** Whether the project has that member or share already, so that GitLab is never asked to add it. */
export async function isInvited(gitlab: GitLab, project: string, { key, name }: Invitation): Promise<boolean> {
  const purpose = { project, action: 'read who has access' };
  if (key === 'members') {
    const user = await findUser(gitlab, name);
    return Boolean(user && (await gitlab.find({ ...purpose, path: `/members/${user.id}` })));
  }
  const found = await gitlab.find<{ shared_with_groups?: { group_full_path: string }[] }>({ ...purpose, path: '' });
  return (found?.shared_with_groups ?? []).some(({ group_full_path: path }) => path.toLowerCase() === name);
}

/** The project's own members, without those that it inherits. */
export function directMembers(gitlab: GitLab, project: number): Promise<User[]> {
  return gitlab.list({ project, path: '/members', action: 'list the members' });
}

/** It is no error if the user is no member. */
export async function removeMember(gitlab: GitLab, project: number, user: number): Promise<void> {
  const purpose = { project, action: 'remove a member', role: 'Maintainer' } as const;
  await gitlab.request({ ...purpose, method: 'DELETE', path: `/members/${user}`, accept: [404] });
}

/** It is no error if the project is not shared with the group. */
export async function removeShare(gitlab: GitLab, project: number, group: number): Promise<void> {
  const purpose = { project, action: 'remove a group share', role: 'Owner' } as const;
  await gitlab.request({ ...purpose, method: 'DELETE', path: `/share/${group}`, accept: [404] });
}
