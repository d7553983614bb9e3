import { addressOf, type StackState, type StateResource } from '../backend/stack-state';
import type { InstanceConfig } from '../cdktf/instance-stack';
import type { Fleet, Instance } from '../fleet/fleet';
import { findInstance, placementOn, projectPathOn } from '../fleet/lookup';
import type { Clients } from '../gitlab/client';
import { GoogleError, type Google } from '../google/client';
import { mapConcurrently } from '../support/concurrency';
import { RunwayError } from '../support/errors';
import { deploymentProjectAddress, workloadOfAddress } from '../terraform/addresses';
import { declaredIn } from '../terraform/config';
import type { GoogleParent } from './diagnoses';
import type { Attempt } from './lookup';
import { findMissingProjects } from './missing-projects';
import { resourceTypeOf } from './resource-types';

/* What a stack's state holds, and that no longer exists. */

/** Something that was deleted outside the provisioner, and the resources of one workload that went with it. */
export interface Gone {
  readonly kind: 'deployment project' | GoogleParent['kind'];
  /** Its path, id or email address. */
  readonly name: string;
  readonly workload: string;
  readonly instance: string;
  readonly addresses: readonly string[];
  /** Set if the credentials may only have lost their access to it. It is a sentence. */
  readonly doubt?: string;
}

export interface StackToSearch extends InstanceConfig {
  /** The workloads to ask about. The default is those in `config`, and those that have left its instance. */
  readonly workloads?: ReadonlySet<string>;
  /** For a slice, whether an address is in it. */
  readonly holds?: (address: string) => boolean;
}

/** The managed resources in a stack's state, for each workload in scope. */
function resourcesInScope(
  { instance, config, state, workloads }: StackToSearch,
  fleet: Fleet,
): Map<string, StateResource[]> {
  const declared = new Set([...declaredIn(config).keys()].map(workloadOfAddress));
  const placed = new Set(fleet.workloads.filter((each) => placementOn(each, instance)).map(({ name }) => name));
  const isInScope = (name: string): boolean =>
    workloads?.has(name) ?? (config.resource !== undefined && (declared.has(name) || !placed.has(name)));
  const byWorkload = new Map<string, StateResource[]>();
  for (const resource of state.resources.filter(({ mode, instances }) => mode === 'managed' && instances.length > 0)) {
    const workload = workloadOfAddress(addressOf(resource));
    if (workload && isInScope(workload)) byWorkload.set(workload, [...(byWorkload.get(workload) ?? []), resource]);
  }
  return byWorkload;
}

async function goneProjects(
  instance: Instance,
  resources: ReadonlyMap<string, readonly StateResource[]>,
  clients: Clients,
): Promise<Gone[]> {
  const projects = [...resources].flatMap(([workload, own]) => {
    const project = own.find((each) => addressOf(each) === deploymentProjectAddress(workload));
    if (!project) return [];
    const id = Number(project.instances[0]?.attributes.id);
    const isPart = (each: StateResource): boolean =>
      Boolean(resourceTypeOf(addressOf(each))?.partOfProject) && Number(each.instances[0]?.attributes.project) === id;
    const addresses = [project, ...own.filter(isPart)].map(addressOf);
    return [{ id, path: projectPathOn(instance, workload), workload, addresses }];
  });
  if (projects.length === 0) return [];
  const missing = await findMissingProjects(clients(instance.name), instance, projects);
  return missing.map(({ path, workload, addresses, doubt }) => ({
    kind: 'deployment project',
    name: path,
    workload,
    instance: instance.name,
    addresses,
    doubt,
  }));
}

/** Nothing if it exists. Any failure but a 403 is left for Terraform to meet and report. */
async function askGoogle(google: Google, { kind, name }: GoogleParent): Promise<Pick<Gone, 'doubt'> | undefined> {
  try {
    if (kind === 'account') {
      await google.post('iam', `projects/-/serviceAccounts/${name}:getIamPolicy`);
      return undefined;
    }
    // A role that may read the policy need not be allowed to read the project.
    const project = await google
      .find<{ lifecycleState?: string }>('resourceManager', `projects/${name}`)
      .catch(() => google.post('resourceManager', `projects/${name}:getIamPolicy`).then(() => undefined));
    return project?.lifecycleState?.startsWith('DELETE_') ? {} : undefined;
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    if (!(error instanceof GoogleError) || error.status !== 403) return undefined;
    return { doubt: `Google answers 403 (${error.reason}), both for what is deleted and for a missing role.` };
  }
}

/** Asks only about a project or an account in which a workload is to keep nothing. Terraform reads all others. */
async function goneInGoogle(
  { instance, config }: InstanceConfig,
  resources: ReadonlyMap<string, readonly StateResource[]>,
  ask: (parent: GoogleParent) => ReturnType<typeof askGoogle>,
): Promise<Gone[]> {
  const declared = declaredIn(config);
  const left = [...resources].flatMap(([workload, own]) => {
    const byParent = new Map<string, GoogleParent & { addresses: string[]; isKept: boolean }>();
    for (const resource of own) {
      const address = addressOf(resource);
      const parentOf = resourceTypeOf(address)?.parent;
      const parent = parentOf?.(resource.instances[0]?.attributes ?? {});
      if (!parent) continue;
      const group = byParent.get(parent.name) ?? { ...parent, addresses: [], isKept: false };
      group.addresses.push(address);
      group.isKept ||= parentOf?.(declared.get(address) ?? {})?.name === parent.name;
      byParent.set(parent.name, group);
    }
    return [...byParent.values()].flatMap(({ isKept, ...group }) => (isKept ? [] : { ...group, workload, instance }));
  });
  const answers = await mapConcurrently(left, ask);
  return left.flatMap((group, index) => (answers[index] ? { ...group, ...answers[index] } : []));
}

/** It only reads: one request for every hundred deployment projects in scope, and a few for each that is missing. */
export async function findGone(
  fleet: Fleet,
  stacks: readonly StackToSearch[],
  clients: Clients,
  google: Google | undefined,
  attempt: Attempt,
): Promise<Gone[]> {
  const answers = new Map<string, ReturnType<typeof askGoogle>>();
  const ask = async (parent: GoogleParent): ReturnType<typeof askGoogle> => {
    if (google && !answers.has(parent.name)) answers.set(parent.name, askGoogle(google, parent));
    return answers.get(parent.name);
  };
  const lookups = stacks.flatMap((stack) => {
    const resources = resourcesInScope(stack, fleet);
    return [
      attempt(stack.instance, undefined, () =>
        goneProjects(findInstance(fleet.platform, stack.instance), resources, clients),
      ),
      goneInGoogle(stack, resources, ask),
    ];
  });
  return (await Promise.all(lookups)).flatMap((gone) => gone ?? []);
}

/** A stack's state as it will be once what is gone has been dropped from it. */
export function withoutGone({ instance, state }: InstanceConfig, gone: readonly Gone[]): StackState {
  const dropped = new Set(gone.flatMap((each) => (each.instance === instance ? each.addresses : [])));
  if (dropped.size === 0) return state;
  return { ...state, resources: state.resources.filter((each) => !dropped.has(addressOf(each))) };
}
