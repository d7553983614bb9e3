import type { Fleet, ResolvedWorkload } from '../fleet/fleet';
import { findWorkload } from '../fleet/lookup';
import { type Clients, gitlabClients } from '../gitlab/client';
import type { StatusReport } from '../migration/render-status';
import type { WorkloadStatus } from '../migration/status';
import { mapConcurrently } from '../support/concurrency';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import { OutageMemory } from './outages';
import { readEnvironmentFacts } from './read';
import { deploymentRow } from './row';

async function failedEnvironments(
  workload: ResolvedWorkload,
  { liveHome, projects }: WorkloadStatus,
  clients: Clients,
  outages: OutageMemory,
): Promise<string[]> {
  const home = projects.find(({ instance }) => instance === liveHome);
  if (!home || workload.pipeline === 'external') return [];
  const { instance, path: project, states } = home;
  const failed: string[] = [];
  for (const environment of workload.environments) {
    if (!states.some(({ name, serial }) => name === environment.name && serial !== undefined)) continue;
    const facts = await outages.attempt(() =>
      readEnvironmentFacts({ instance, project, gitlab: clients(instance), changeLocks: new Map() }, environment.name),
    );
    // The status is about homes and moves. `runway deployments` reports a record that cannot be read.
    if (facts instanceof RunwayError) continue;
    const { result } = deploymentRow(workload, environment, facts);
    if (result === 'failed' || result === 'interrupted') failed.push(environment.name);
  }
  return failed;
}

/** Adds to a status the environments whose latest deployment failed. */
export async function withFailedDeployments(
  report: StatusReport,
  fleet: Fleet,
  context: Pick<Context, 'env' | 'progress' | 'leftOut'>,
): Promise<StatusReport> {
  const outages = new OutageMemory();
  const clients = outages.guard(gitlabClients(fleet.platform.instances, context));
  const workloads = await mapConcurrently(report.workloads, async (status) => {
    const failed = await failedEnvironments(findWorkload(fleet, status.workload), status, clients, outages);
    return failed.length > 0 ? { ...status, failedDeployments: failed } : status;
  });
  return { ...report, workloads };
}
