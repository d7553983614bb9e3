import type { Fleet, ResolvedWorkload } from '../fleet/fleet';
import type { Clients } from '../gitlab/client';
import { recentDeployJobs } from '../gitlab/deployments';
import { chooseWorkloads, reachInstances, type StatusSelection } from '../migration/status-report';
import { readFacts } from '../reconcile/state';
import { mapConcurrently } from '../support/concurrency';
import type { Context } from '../support/context';
import { ExitCode, RunwayError } from '../support/errors';
import { findHomeProject, type HomeProject } from './home';
import { PublishedVersions } from './imports';
import { LiveReader } from './live';
import { OutageMemory } from './outages';
import { type DeploymentRow, deploymentRow, type EnvironmentFacts, releasesOf } from './row';

/* The work of `runway deployments`. */

export interface DeploymentsReport {
  readonly deployments: readonly DeploymentRow[];
}

/** Only the record outlives this call, so a command holds a few states at a time however large the fleet is. */
export async function readEnvironmentFacts(home: HomeProject, environment: string): Promise<EnvironmentFacts> {
  const { gitlab, project, instance, changeLocks } = home;
  // In this order, a job that ends between the two requests is not taken for one that was interrupted.
  const jobs = await recentDeployJobs(gitlab, project, environment);
  const { record } = await readFacts(gitlab, { project, name: environment });
  return { instance, record, jobs, changeLock: changeLocks.get(environment) };
}

/** What a report on many workloads remembers from one to the next. */
interface Readers {
  readonly clients: Clients;
  readonly outages: OutageMemory;
  readonly published: PublishedVersions;
  readonly runtimes: LiveReader;
}

async function readRows(
  workload: ResolvedWorkload,
  withHistory: boolean,
  { clients, outages, published, runtimes }: Readers,
): Promise<DeploymentRow[]> {
  if (workload.pipeline === 'external') {
    return workload.environments.map(({ name }) => ({
      workload: workload.name,
      environment: name,
      result: 'external',
    }));
  }
  const home = await outages.attempt(() => findHomeProject(workload, clients));
  const rows: DeploymentRow[] = [];
  for (const environment of workload.environments) {
    const isFound = home && !(home instanceof RunwayError);
    const stored = isFound ? await outages.attempt(() => readEnvironmentFacts(home, environment.name)) : home;
    const isRead = stored && !(stored instanceof RunwayError);
    const known = isRead ? stored : { jobs: [], instance: isFound ? home.instance : undefined };
    const facts: EnvironmentFacts = { ...known, ...(await runtimes.read(workload, environment)) };
    rows.push({
      ...deploymentRow(workload, environment, facts),
      ...(stored instanceof RunwayError && { result: 'unknown', problem: stored.message }),
      imports: isRead && !workload.retiring ? await published.compare(environment, facts.record) : undefined,
      releases: withHistory ? releasesOf(facts) : undefined,
    });
  }
  return rows;
}

/** It only reads. A row whose record cannot be read has the result `unknown`, and still says what its service serves. */
export async function readDeployments(
  fleet: Fleet,
  { names, history = false }: Pick<StatusSelection, 'names'> & { readonly history?: boolean },
  context: Pick<Context, 'env' | 'progress'>,
): Promise<DeploymentsReport> {
  const workloads = chooseWorkloads(fleet, { names: [...new Set(names)] });
  const { clients, down } = await reachInstances(fleet, workloads, undefined, context);
  const outages = new OutageMemory(down);
  const readers = {
    clients: outages.guard(clients),
    outages,
    published: new PublishedVersions(context.env),
    runtimes: new LiveReader(context.env),
  };
  const rows = await mapConcurrently(workloads, (workload) => readRows(workload, history, readers));
  return { deployments: rows.flat() };
}

/** A failed deployment is what the report is for, and no failure of the command. */
export function deploymentsExitCode({ deployments }: DeploymentsReport): ExitCode {
  return deployments.some(({ problem }) => problem) ? ExitCode.failed : ExitCode.done;
}
