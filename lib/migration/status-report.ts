import type { Fleet, ResolvedWorkload } from '../fleet/fleet';
import { findInstance, findWorkload, placementOn } from '../fleet/lookup';
import { type Clients, gitlabClients } from '../gitlab/client';
import { findUnreachable } from '../gitlab/reachability';
import type { Context } from '../support/context';
import { ExitCode, UsageError } from '../support/errors';
import type { Phase } from './phase';
import type { StatusReport } from './render-status';
import { fleetStatus } from './status';

/* The work of `runway status`. */

export interface StatusSelection {
  /** These workloads, with the checksums of their states. Empty means all of them, without. */
  readonly names: readonly string[];
  /** The one instance to read. */
  readonly instance?: string;
}

export function chooseWorkloads(fleet: Fleet, { names, instance }: StatusSelection): readonly ResolvedWorkload[] {
  const named = names.map((name) => findWorkload(fleet, name));
  if (instance === undefined) return named.length > 0 ? named : fleet.workloads;
  findInstance(fleet.platform, instance);
  const elsewhere = named.find((workload) => !placementOn(workload, instance));
  if (elsewhere) {
    throw new UsageError(
      `${elsewhere.name} has no project on ${instance}. Use --instance ${elsewhere.home}, which is its home.`,
    );
  }
  return named.length > 0 ? named : fleet.workloads.filter((workload) => placementOn(workload, instance));
}

/** Asks each instance one question first, so that one that is down is waited for only briefly. */
export async function reachInstances(
  fleet: Fleet,
  chosen: readonly ResolvedWorkload[],
  instance: string | undefined,
  context: Pick<Context, 'env' | 'progress'>,
): Promise<{ clients: Clients; down: Map<string, string> }> {
  const instances = fleet.platform.instances.filter(
    ({ name }) => name === (instance ?? name) && chosen.some((workload) => placementOn(workload, name)),
  );
  // An instance without a usable token is not asked. Reading its projects reports that.
  const probes = instances.map((each) =>
    findUnreachable([each], context).catch((error: unknown) => {
      if (error instanceof UsageError) return new Map<string, string>();
      throw error;
    }),
  );
  const down = new Map((await Promise.all(probes)).flatMap((found) => [...found]));
  return { clients: gitlabClients(instances, context), down };
}

export async function readStatus(
  fleet: Fleet,
  selection: StatusSelection,
  context: Pick<Context, 'env' | 'progress'>,
): Promise<StatusReport> {
  const { names, instance } = selection;
  const chosen = chooseWorkloads(fleet, selection);
  const { clients, down } = await reachInstances(fleet, chosen, instance, context);
  return { workloads: await fleetStatus(chosen, clients, { checksums: names.length > 0, instance, down }) };
}

const NEEDS_A_PERSON: readonly (Phase | undefined)[] = ['mismatch', 'split', 'unfenced', 'diverged'];

export function statusExitCode({ workloads }: StatusReport): number {
  if (workloads.some(({ phase }) => NEEDS_A_PERSON.includes(phase))) return ExitCode.blocked;
  if (workloads.some(({ projects }) => projects.some(({ problem }) => problem))) return ExitCode.failed;
  return workloads.some(({ partial }) => NEEDS_A_PERSON.includes(partial?.phase)) ? ExitCode.blocked : ExitCode.done;
}
