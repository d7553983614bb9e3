import pLimit from 'p-limit';
import { addressOf } from '../backend/stack-state';
import type { InstanceConfig } from '../cdktf/instance-stack';
import type { Fleet, Platform } from '../fleet/fleet';
import { projectPathOn } from '../fleet/lookup';
import { gitlabClients, type Clients } from '../gitlab/client';
import { GitLabError } from '../gitlab/errors';
import { findProject } from '../gitlab/projects';
import { listStates, type ListedState } from '../gitlab/state-list';
import { Google } from '../google/client';
import { isBackup } from '../migration/names';
import type { Context } from '../support/context';
import { workloadOfAddress } from '../terraform/addresses';
import type { ImportBlock } from '../terraform/config';
import { isOutage, type StackError } from '../terraform/errors';
import { findDropped, type Dropped } from './dropped';
import { findGone, withoutGone, type Gone, type StackToSearch } from './gone';
import { errorOf, type Attempt, type LookupContext, type LookupResult } from './lookup';
import { findOtherHomes, type OtherHome } from './other-homes';
import { knownValue, PendingResources } from './pending';
import { RESOURCE_TYPES } from './resource-types';
import { findUnrecorded } from './unrecorded';

const LOOKUPS_AT_ONCE = 8;

/** Something that Terraform is about to create, and that exists already. */
export interface ExistingResource extends ImportBlock, LookupResult {
  /** Its Terraform resource type. */
  readonly type: string;
  readonly instance: string;
  /** Where a state has it already, under another address. */
  readonly managedAt?: { readonly stack: string; readonly address: string };
}

/** A workload's states on each instance where it has a project, by instance. */
export type StatesByInstance = ReadonlyMap<string, readonly ListedState[]>;

/** What exists already of all that the stacks are about to create. */
export interface ExistingResources {
  readonly found: readonly ExistingResource[];
  /** The Terraform states of each workload whose home project is to be restored or adopted. */
  readonly states: ReadonlyMap<string, StatesByInstance>;
  readonly otherHomes: readonly OtherHome[];
  /** What the states hold and no longer exists. The rest is found as if they held none of it. */
  readonly gone: readonly Gone[];
  /** The names of what a finished deploy has made, although there is no record of one. */
  readonly unrecorded: readonly string[];
  readonly dropped: readonly Dropped[];
  /** The lookups that failed. One without a workload stops its whole stack. */
  readonly errors: readonly { readonly instance: string; readonly workload?: string; readonly error: StackError }[];
}

export const NOTHING_EXISTS: ExistingResources = {
  found: [],
  states: new Map(),
  otherHomes: [],
  gone: [],
  unrecorded: [],
  dropped: [],
  errors: [],
};

async function statesOf(name: string, { instances }: Platform, clients: Clients): Promise<StatesByInstance> {
  const byInstance = new Map<string, ListedState[]>();
  for (const instance of instances) {
    const gitlab = clients(instance.name);
    const path = projectPathOn(instance, name);
    if ((await findProject(gitlab, path))?.path.toLowerCase() !== path.toLowerCase()) continue;
    const states = await listStates(gitlab, path);
    byInstance.set(
      instance.name,
      states.filter((state) => !state.deleting && !isBackup(state.name)),
    );
  }
  return byInstance;
}

/** Finds the resource that a state already has for something. GitLab's ids repeat between instances; Google's do not. */
function addressesInStates(
  stacks: readonly InstanceConfig[],
): (found: ExistingResource) => ExistingResource['managedAt'] {
  const key = (instance: string, type: string, id: unknown): string =>
    JSON.stringify([type.startsWith('gitlab_') && instance, type, id]);
  const addresses = new Map(
    stacks.flatMap(({ instance: stack, state }) =>
      state.resources
        .filter(({ mode }) => mode === 'managed')
        .map((each) => [key(stack, each.type, each.instances[0]?.attributes.id), { stack, address: addressOf(each) }]),
    ),
  );
  return ({ instance, type, id }) => addresses.get(key(instance, type, id));
}

/** Runs each type's lookup on the resources that one stack is about to create. */
async function lookUpStack(
  instance: string,
  context: Omit<LookupContext, 'idOf'>,
  attempt: Attempt,
): Promise<ExistingResource[]> {
  const { pending } = context;
  const found = new Map<string, ExistingResource>();
  const idOf = (address: string): string | undefined =>
    found.get(address)?.id ?? knownValue(pending.inState(address)?.id);
  const limit = pLimit(LOOKUPS_AT_ONCE);
  for (const [type, { lookUp }] of Object.entries(RESOURCE_TYPES)) {
    if ('notNeeded' in lookUp) continue;
    const find = lookUp({ ...context, idOf });
    const resources = pending.ofType(type);
    const results = await Promise.all(
      resources.map((resource) =>
        limit(() => attempt(instance, workloadOfAddress(resource.address), () => find(resource), resource.address)),
      ),
    );
    resources.forEach(({ address: to }, index) => {
      const result = results[index];
      if (result) found.set(to, { ...result, to, type, instance });
    });
  }
  return [...found.values()];
}

/** It only reads. Of what the states hold, it asks only whether it is gone. */
export async function lookUpExisting(
  fleet: Fleet,
  searched: readonly StackToSearch[],
  context: Context,
  ask = { google: true },
): Promise<ExistingResources> {
  const clients = gitlabClients(fleet.platform.instances, context);
  const google = ask.google ? new Google(context.env) : undefined;
  const errors: ExistingResources['errors'][number][] = [];
  const attempt: Attempt = async (instance, workload, work, address) => {
    if (errors.some((each) => each.instance === instance && [undefined, workload].includes(each.workload)))
      return undefined;
    return work().catch((cause: unknown) => {
      const error = errorOf(cause, address ? [address] : []);
      const isElsewhere = cause instanceof GitLabError && cause.instance !== instance;
      return void errors.push({ instance, workload: isOutage(error) && !isElsewhere ? undefined : workload, error });
    });
  };
  const gone = await findGone(fleet, searched, clients, google, attempt);
  const stacks = searched.map((stack) => ({ ...stack, state: withoutGone(stack, gone) }));
  const byStack = stacks.map(({ instance, config, state }) => ({
    instance,
    pending: new PendingResources(config, state),
  }));
  const newProjects = new Set(
    byStack.flatMap(({ instance, pending }) =>
      pending.ofType('gitlab_project').map(({ address }) => `${instance} ${workloadOfAddress(address)}`),
    ),
  );
  const lookups = byStack.map(({ instance, pending }) =>
    lookUpStack(instance, { gitlab: clients(instance), google, pending }, attempt),
  );
  const results = (await Promise.all(lookups)).flat();
  const managedAt = addressesInStates(results.length > 0 ? stacks : []);
  const found = results.map((each) => ({ ...each, managedAt: managedAt(each) }));
  const withProject = new Set(
    found.filter(({ type }) => type === 'gitlab_project').map(({ to }) => workloadOfAddress(to)),
  );
  // A declared move compares the states itself, and takes over an existing fence.
  const returning = fleet.workloads.filter(
    ({ name, home, adopt, migratingFrom }) =>
      newProjects.has(`${home} ${name}`) && migratingFrom === undefined && (adopt || withProject.has(name)),
  );
  const limit = pLimit(LOOKUPS_AT_ONCE);
  const states = returning.map(
    async ({ name, home }) =>
      [
        name,
        (await limit(() => attempt(home, name, () => statesOf(name, fleet.platform, clients)))) ?? new Map(),
      ] as const,
  );
  return {
    found,
    states: new Map(await Promise.all(states)),
    otherHomes: await findOtherHomes(fleet, stacks, clients, attempt),
    gone,
    unrecorded: await findUnrecorded(fleet, stacks, found, { clients, google }, attempt),
    dropped: stacks.flatMap(findDropped),
    errors,
  };
}

/** The import blocks of one stack. Until it is revived, a deleted pool cannot be imported, and is planned as new. */
export function importsOf(
  { found }: ExistingResources,
  stack: string,
  { revived }: { readonly revived: boolean },
): ImportBlock[] {
  return found
    .filter(({ instance, dormant }) => instance === stack && (revived || dormant !== 'deleted'))
    .map(({ to, id }) => ({ to, id }));
}
