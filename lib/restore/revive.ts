import { addressOf, type StackState, type StateResource } from '../backend/stack-state';
import type { InstanceConfig } from '../cdktf/instance-stack';
import type { Instance } from '../fleet/fleet';
import { gitlabFor, type GitLab } from '../gitlab/client';
import { unarchiveProject } from '../gitlab/projects';
import { Google } from '../google/client';
import type { Context } from '../support/context';
import { workloadOfAddress } from '../terraform/addresses';
import { withoutGone } from './gone';
import { undelete } from './google';
import { isIrreplaceable, resourceTypeOf } from './resource-types';
import type { ExistingResources } from './restore';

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
  stack: InstanceConfig & { readonly holds: (address: string) => boolean },
  { found }: ExistingResources,
  context: Context,
): Promise<void> {
  const gitlab = gitlabFor(instance, context);
  const dormant = (how: string): string[] =>
    found
      .filter((each) => each.instance === instance.name && each.dormant === how && stack.holds(each.to))
      .map(({ name }) => name);

  for (const path of [...dormant('archived'), ...(await archivedByHand(gitlab, instance.deploymentsGroup, stack))]) {
    context.progress(`Unarchiving ${path} on ${instance.name}`);
    await unarchiveProject(gitlab, path);
  }
  for (const name of dormant('deleted')) {
    context.progress(`Undeleting ${name}`);
    await undelete(new Google(context.env), name);
  }
}

/**
 * The state as Terraform must find it for these workloads. What no longer exists is dropped, since the providers can
 * neither refresh nor destroy it. And a create that fails after its first request, as under a rate limit, leaves its
 * resource marked for replacement, which would lose a project or an account.
 */
export function repaired(
  stack: InstanceConfig,
  workloads: ReadonlySet<string>,
  { gone }: ExistingResources,
): StackState {
  const state = withoutGone(
    stack,
    gone.filter(({ workload }) => workloads.has(workload)),
  );
  const isUnfinished = (resource: StateResource): boolean => {
    if (!resource.instances[0]?.status) return false;
    const address = addressOf(resource);
    const workload = workloadOfAddress(address);
    const isKept = isIrreplaceable(address) && !resourceTypeOf(address)?.replacedIfUnfinished;
    return isKept && (workload === undefined || workloads.has(workload));
  };
  if (!state.resources.some(isUnfinished)) return state;
  const resources = state.resources.map((each) =>
    isUnfinished(each) ? { ...each, instances: each.instances.map(({ status, ...instance }) => instance) } : each,
  );
  return { ...state, resources };
}
