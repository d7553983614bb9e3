import { addressOf, type StackState } from '../backend/stack-state';
import type { Stack } from '../cdktf/app';
import type { InstanceConfig } from '../cdktf/inspect';
import { initStack } from '../cdktf/planning';
import type { Instance } from '../fleet/fleet';
import { gitlabFor, type GitLab } from '../gitlab/client';
import { unarchiveProject } from '../gitlab/projects';
import { Google } from '../google/client';
import type { Context } from '../support/context';
import { terraform } from '../terraform/run';
import { undelete } from './google';
import { isIrreplaceable, resourceTypeOf } from './resource-types';
import type { Restoration } from './restore';

/** The paths of the projects that a stack holds and still wants, but that someone has archived. */
async function archivedByHand(gitlab: GitLab, group: string, { config, state }: InstanceConfig): Promise<string[]> {
  const wanted = state.resources
    .filter(({ type, name }) => type === 'gitlab_project' && config.resource?.[type]?.[name]?.archived === false)
    .map(({ instances }) => String(instances[0]?.attributes.id));
  if (wanted.length === 0) return [];
  const archived = await gitlab.list<{ id: number; path_with_namespace: string }>({
    path: `/groups/${encodeURIComponent(group)}/projects`,
    query: { archived: true, simple: true },
    action: `list the archived projects of ${group}`,
  });
  return archived.filter(({ id }) => wanted.includes(String(id))).map((project) => project.path_with_namespace);
}

/**
 * Unarchives projects and undeletes pools, which the providers cannot do. The GitLab provider
 * sends a project's name before it unarchives, which GitLab refuses.
 */
export async function revive(
  instance: Instance,
  stack: InstanceConfig,
  { found }: Restoration,
  context: Context,
): Promise<void> {
  const gitlab = gitlabFor(instance, context);
  const dormant = (how: string): string[] =>
    found.filter((each) => each.instance === instance.name && each.dormant === how).map(({ name }) => name);

  for (const path of [...dormant('archived'), ...(await archivedByHand(gitlab, instance.deploymentsGroup, stack))]) {
    context.progress(`Unarchiving ${path} on ${instance.name}`);
    await unarchiveProject(gitlab, path);
  }
  for (const name of dormant('deleted')) {
    context.progress(`Undeleting ${name}`);
    await undelete(new Google(context.env), name);
  }
}

/** A create that fails after its first request, as under a rate limit, leaves the resource marked for replacement. */
export async function untaintResources(stack: Stack, { resources }: StackState, context: Context): Promise<void> {
  const isKept = (address: string): boolean =>
    isIrreplaceable(address) && !resourceTypeOf(address)?.replacedIfUnfinished;
  const tainted = resources.filter((each) => isKept(addressOf(each)) && each.instances[0]?.status);
  if (tainted.length > 0) await initStack(stack, context);
  for (const address of tainted.map(addressOf)) {
    context.progress(`Keeping ${address}, which an earlier deploy left unfinished`);
    await terraform(['untaint', address], { cwd: stack.folder, env: context.env });
  }
}
