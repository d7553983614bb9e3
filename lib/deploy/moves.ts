import type { SynthesizedStack, Tools } from '../cdktf/tools';
import type { Fleet, ResolvedWorkload } from '../fleet/fleet';
import { findWorkload, placementOn, type DeclaredMove } from '../fleet/lookup';
import { gitlabClients, type Clients, type GitLab } from '../gitlab/client';
import { recentDeployJobs } from '../gitlab/deployments';
import { listStates } from '../gitlab/state-list';
import { isBackup } from '../migration/names';
import { assess, type ProjectStatus } from '../migration/phase';
import { fleetStatus } from '../migration/status';
import { mapConcurrently } from '../support/concurrency';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import { migrationStackName } from '../terraform/addresses';
import type { Facts } from './facts';
import { describeErrors } from './failures';
import type { DeployPlan } from './plan';
import type { StackOutcome } from './stacks';

interface StateCopy {
  readonly name: string;
  readonly instance: string;
  readonly serial?: number;
  readonly sha256?: string;
  readonly locked: boolean;
}

export interface MoveOutcome extends DeclaredMove {
  readonly result: StackOutcome['result'];
  /** After a finished move, each copy of each state as it is now. */
  readonly states?: readonly StateCopy[];
  readonly problem?: string;
  /** What to do now, with commands between backticks. */
  readonly next?: string;
}

/** A workload that cannot deploy while the locks on its home stand. */
export interface LockedHome {
  readonly workload: string;
  readonly instance: string;
  readonly states: readonly string[];
}

function copiesIn(projects: readonly ProjectStatus[]): StateCopy[] {
  return projects
    .flatMap(({ instance, states }) =>
      states.map(({ name, serial, sha256, lock }) => ({ name, instance, serial, sha256, locked: Boolean(lock) })),
    )
    .sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

/** Deploys a migration's stack, and then reads the result from the workload's projects. */
async function deployMove(
  workload: ResolvedWorkload,
  stack: SynthesizedStack,
  { tools, clients }: { tools: Tools; clients: Clients },
  context: Context,
): Promise<Omit<MoveOutcome, keyof DeclaredMove>> {
  context.progress(`Moving ${workload.name} to ${workload.home}`);
  const { errors } = await tools.apply(stack, context);
  const problem = errors.length > 0 ? describeErrors(errors) : undefined;
  const live = await fleetStatus([workload], clients, { checksums: problem === undefined });
  const projects = live.flatMap((status) => status.projects);
  const { phase, next } = assess(workload, projects);
  // A lock on the new home is no failure once every step has run: a job may have started there already.
  const moved = problem === undefined && projects.every(({ names }) => names === workload.home);
  if (moved) return { result: 'deployed', states: copiesIn(projects), next: phase === 'complete' ? next : undefined };
  const unreadable = projects.find((project) => project.problem)?.problem;
  return { result: 'failed', problem: problem ?? unreadable ?? `Its steps ended, but the move is ${phase}.`, next };
}

/** Runs the plan's moves in turn. One that fails does not stop the others. */
export async function deployMoves(
  fleet: Fleet,
  facts: Facts,
  plan: DeployPlan,
  tools: Tools,
  context: Context,
): Promise<MoveOutcome[]> {
  const clients = gitlabClients(fleet.platform.instances, context);
  const outcomes: MoveOutcome[] = [];
  for (const { canRun, ...move } of plan.moves) {
    tools.signal.throwIfAborted();
    const stack = canRun && facts.migrationStacks.find((each) => each.stack.name === migrationStackName(move.workload));
    const outcome = stack && (await deployMove(findWorkload(fleet, move.workload), stack, { tools, clients }, context));
    outcomes.push({ ...move, ...(outcome || { result: 'skipped' }) });
  }
  return outcomes;
}

/** GitLab does not show a lock's ID. A running job explains a lock, and the deploy itself has just started some. */
async function statesLockedWithoutJob(gitlab: GitLab, project: string): Promise<string[]> {
  const locked = async (): Promise<string[]> =>
    (await listStates(gitlab, project)).filter(({ name, lock }) => lock && !isBackup(name)).map(({ name }) => name);
  const unexplained: string[] = [];
  for (const name of await locked()) {
    const jobs = await recentDeployJobs(gitlab, project, name);
    if (!jobs.some(({ status }) => status === 'running')) unexplained.push(name);
  }
  // A job may have ended between the two requests.
  return unexplained.length > 0 ? (await locked()).filter((name) => unexplained.includes(name)) : [];
}

/** A move that crashed and was then reverted leaves its locks behind, and no stack to free them. */
export async function findLockedHomes(
  workloads: readonly ResolvedWorkload[],
  clients: Clients,
  context: Context,
): Promise<LockedHome[]> {
  const settled = workloads.filter(({ migratingFrom }) => migratingFrom === undefined);
  try {
    const homes = await mapConcurrently(settled, async (workload) => {
      const home = placementOn(workload, workload.home);
      const states = home ? await statesLockedWithoutJob(clients(home.instance), home.projectPath) : [];
      return { workload: workload.name, instance: workload.home, states };
    });
    return homes.filter(({ states }) => states.length > 0);
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    context.warn(`Could not look for locked homes. ${error.message}`);
    return [];
  }
}
