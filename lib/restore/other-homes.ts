import { addressOf } from '../backend/stack-state';
import type { InstanceConfig } from '../cdktf/instance-stack';
import { HOME_VARIABLE, type Fleet, type Platform, type ResolvedWorkload } from '../fleet/fleet';
import { findInstance, placementOn, projectPathOn } from '../fleet/lookup';
import type { Clients } from '../gitlab/client';
import { findProject } from '../gitlab/projects';
import { readVariable } from '../gitlab/variables';
import { mapConcurrently } from '../support/concurrency';
import { RunwayError } from '../support/errors';
import { deploymentProjectAddress, workloadResourceName } from '../terraform/addresses';
import type { Attempt } from './lookup';

/** A project that deploys a workload which is about to get a home on another instance. */
export interface OtherHome {
  readonly workload: string;
  readonly instance: string;
}

async function namesItself({ workload, instance }: OtherHome, platform: Platform, clients: Clients): Promise<boolean> {
  const path = projectPathOn(findInstance(platform, instance), workload);
  try {
    const project = await findProject(clients(instance), path);
    if (project?.path.toLowerCase() !== path.toLowerCase()) return false;
    return (await readVariable(clients(instance), path, HOME_VARIABLE)) === instance;
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    throw new RunwayError(
      `The home project of ${workload} is new or was deleted. It can be made only after ${HOME_VARIABLE} has been read ` +
        `on ${instance}, so that there are never two homes. ${error.message}`,
    );
  }
}

/** Before a project is made to name itself, reads the variable on every other instance where the workload has one. */
export async function findOtherHomes(
  { workloads, platform }: Fleet,
  stacks: readonly InstanceConfig[],
  clients: Clients,
  attempt: Attempt,
): Promise<OtherHome[]> {
  const held = new Map(stacks.map(({ instance, state }) => [instance, new Set(state.resources.map(addressOf))]));
  const getsHome = ({ name, home, migratingFrom }: ResolvedWorkload): boolean => {
    const variable = workloadResourceName(name, 'project', 'home');
    const declared = stacks.find(({ instance }) => instance === home)?.config.resource?.gitlab_project_variable?.[
      variable
    ];
    return (
      migratingFrom === undefined &&
      declared !== undefined &&
      !held.get(home)?.has(`gitlab_project_variable.${variable}`)
    );
  };
  const candidates = workloads.filter(getsHome).flatMap((workload) => {
    const project = deploymentProjectAddress(workload.name);
    return [...held]
      .filter(
        ([instance, addresses]) =>
          instance !== workload.home && (placementOn(workload, instance) ?? addresses.has(project)),
      )
      .map(([instance]) => ({ workload: workload.name, instance, home: workload.home }));
  });
  const isHome = await mapConcurrently(candidates, ({ home, ...candidate }) =>
    attempt(home, candidate.workload, () => namesItself(candidate, platform, clients)),
  );
  return candidates.flatMap(({ workload, instance }, index) => (isHome[index] ? { workload, instance } : []));
}
