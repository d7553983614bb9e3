import type { Fleet, ResolvedWorkload } from '../fleet/fleet';
import { findWorkload } from '../fleet/lookup';
import { type Clients, gitlabClients } from '../gitlab/client';
import type { StatusReport } from '../migration/render-status';
import type { WorkloadStatus } from '../migration/status';
import { mapConcurrently } from '../support/concurrency';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import { LiveReader } from './live';
import { OutageMemory } from './outages';
import { readEnvironmentFacts } from './read';
import { type DeploymentRow, deploymentRow } from './row';

const hasFailed = ({ result }: DeploymentRow): boolean => result === 'failed' || result === 'interrupted';

async function failedEnvironments(
  workload: ResolvedWorkload,
  { liveHome, projects }: WorkloadStatus,
  clients: Clients,
  outages: OutageMemory,
  runtimes: LiveReader,
): Promise<string[]> {
  const home = projects.find(({ instance }) => instance === liveHome);
  if (!home || workload.pipeline === 'external') return [];
  const { instance, path: project, states } = home;
  const failed: string[] = [];
  for (const environment of workload.environments) {
    if (!states.some(({ name }) => name === environment.name)) continue;
    const facts = await outages.attempt(() =>
      readEnvironmentFacts({ instance, project, gitlab: clients(instance), changeLocks: new Map() }, environment.name),
    );
    // The status is about homes and moves. `runway deployments` reports a record that cannot be read.
    if (facts instanceof RunwayError) continue;
    if (!hasFailed(deploymentRow(workload, environment, facts))) continue;
    // A direct release may have repaired it since.
    const live = await runtimes.read(workload, environment);
    if (hasFailed(deploymentRow(workload, environment, { ...facts, ...live }))) failed.push(environment.name);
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
  const runtimes = new LiveReader(context.env);
  const clients = outages.guard(gitlabClients(fleet.platform.instances, context));
  const workloads = await mapConcurrently(report.workloads, async (status) => {
    const failed = await failedEnvironments(findWorkload(fleet, status.workload), status, clients, outages, runtimes);
    return failed.length > 0 ? { ...status, failedDeployments: failed } : status;
  });
  return { ...report, workloads };
}
