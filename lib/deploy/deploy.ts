import { FleetHistory } from '../backend/history';
import { readStates, type States } from '../backend/stack-state';
import type { Stack } from '../cdktf/app';
import { codeDigest } from '../cdktf/code-digest';
import { findStack, withoutMigrations, type InstanceConfig } from '../cdktf/inspect';
import { isSeparable } from '../cdktf/narrowing';
import type { Fleet } from '../fleet/fleet';
import { findWorkload, movesOf, otherInstances } from '../fleet/lookup';
import { gitlabClients } from '../gitlab/client';
import { refuseDelivery } from '../guards/delivery';
import { reviewDeploy } from '../guards/review-change';
import { withoutUnverified, type WaitRule } from '../guards/waiting';
import { deliverEvents } from '../lifecycle/deliver';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import { GUARDS, migrationStackName } from '../terraform/addresses';
import { nothingApplied } from '../terraform/apply-log';
import type { Deployer } from './deployer';
import { changedExtent, type DeployExtent } from './extent';
import { describeErrors } from './failures';
import { deployInstance, resultOf, type DeployRun, type StackOutcome } from './instance-stack';
import { deployMove, findLockedHomes, type MoveOutcome } from './moves';
import { lookUpInScope, probeInstances, reviewRollout, setAsideBroken } from './preflight';
import type { DeployReport } from './report';
import { Rollout } from './rollout';
import { workloadResults } from './workload-results';

export interface DeployOptions {
  /** Apply only the workloads that differ from the record. */
  readonly changed?: boolean;
  /** Work on this instance alone. */
  readonly instance?: string;
  /** The default is `WAIT_RULES`. */
  readonly waitRules?: readonly WaitRule[];
}

interface Synthesized {
  readonly extent: DeployExtent;
  readonly stacks: readonly Stack[];
  readonly instances: readonly InstanceConfig[];
}

/** Synthesizes as little of the fleet as the extent needs, and widens the extent if the app does not allow that. */
async function synthesizeFor(
  extent: DeployExtent,
  fleet: Fleet,
  states: States,
  deployer: Deployer,
  context: Context,
): Promise<Synthesized> {
  const moving = movesOf(fleet.workloads).map(({ workload }) => workload);
  const stacks = await deployer.synthesize(
    extent.kind === 'changed' ? [...extent.workloads, ...moving] : undefined,
    context,
  );
  const instances = await Promise.all(
    [...states].map(async ([instance, state]) => ({
      instance,
      state,
      config: await deployer.readConfig(findStack(stacks, instance)),
    })),
  );
  const hasOwnStacks = withoutMigrations(stacks, fleet).length > instances.length;
  if (extent.kind === 'full' || (!hasOwnStacks && instances.every(({ config, state }) => isSeparable(config, state)))) {
    return { extent, stacks, instances };
  }
  const reason =
    'The app adds stacks, resources or outputs outside the workloads, and those may depend on any workload.';
  return synthesizeFor({ kind: 'full', reason }, fleet, states, deployer, context);
}

export function dependenciesDeployed({ dependencies }: Stack, done: readonly StackOutcome[]): boolean {
  return dependencies.every((name) => done.some(({ stack, result }) => stack === name && result === 'deployed'));
}

async function deployStack(
  run: DeployRun,
  stack: Stack,
  synthesized: InstanceConfig | undefined,
  done: readonly StackOutcome[],
  context: Context,
): Promise<StackOutcome> {
  const skipped = { stack: stack.name, result: 'skipped', applied: nothingApplied() } as const;
  if (synthesized) {
    const problem = run.rollout.down.get(stack.name);
    return problem === undefined ? deployInstance(run, stack, synthesized, context) : { ...skipped, problem };
  }
  if (!dependenciesDeployed(stack, done)) return skipped;
  context.progress(`Deploying ${stack.name}`);
  const { applied, errors } = await resultOf(() => run.deployer.applyWhole(stack, context));
  if (errors.length === 0) return { stack: stack.name, result: 'deployed', applied };
  return { stack: stack.name, result: 'failed', applied, problem: describeErrors(errors) };
}

/** A move needs every instance that the workload has a project on, and its projects there as the inventory says. */
async function runMoves(
  { rollout, deployer }: DeployRun,
  stacks: readonly Stack[],
  context: Context,
): Promise<MoveOutcome[]> {
  const { fleet, setAside } = rollout;
  const clients = gitlabClients(fleet.platform.instances, context);
  const outcomes: MoveOutcome[] = [];
  for (const move of movesOf(fleet.workloads)) {
    const workload = findWorkload(fleet, move.workload);
    const instances = workload.placements.map(({ instance }) => instance);
    if (instances.some((instance) => rollout.unselected.has(instance))) continue;
    const stack = findStack(stacks, migrationStackName(workload.name));
    const isReady = !setAside.has(workload.name) && instances.every((instance) => rollout.isAvailable(instance));
    const apply = (): ReturnType<Deployer['applyWhole']> => resultOf(() => deployer.applyWhole(stack, context));
    outcomes.push({
      ...move,
      ...(isReady ? await deployMove({ workload, clients, apply }, context) : { result: 'skipped' }),
    });
  }
  return outcomes;
}

async function deliver(rollout: Rollout, context: Context): Promise<DeployReport['lifecycle']> {
  try {
    return await deliverEvents(rollout.deployedFleet, refuseDelivery, context, (instance) =>
      rollout.isAvailable(instance),
    );
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    return { clusters: [], problem: error.message };
  }
}

/** Guards, the stacks in order, each move, then lifecycle events. It throws only before it has changed anything. */
export async function deploy(
  fleet: Fleet,
  options: DeployOptions,
  deployer: Deployer,
  outer: Context,
): Promise<DeployReport> {
  const unselected = otherInstances(fleet.platform, options.instance);
  const [states, code] = await Promise.all([readStates(fleet, outer), codeDigest(outer)]);
  const history = FleetHistory.of(states, code);
  const rollout = new Rollout(history, fleet, unselected, options.waitRules);
  const context = await probeInstances(rollout, outer);

  const wanted: DeployExtent = options.changed
    ? changedExtent(history, fleet, rollout.pending, rollout.available)
    : { kind: 'full' };
  const { extent, stacks, instances } = await synthesizeFor(wanted, fleet, states, deployer, context);
  if (extent.kind === 'full' && extent.reason) context.progress(`Deploying everything. ${extent.reason}`);
  const restoration = setAsideBroken(rollout, history, await lookUpInScope(rollout, instances, extent.kind, context));
  let review = await reviewRollout(rollout, { history, existing: restoration }, context);

  const run = { rollout, deployer, extent: extent.kind, restoration };
  const done: StackOutcome[] = [];
  for (const stack of withoutMigrations(stacks, fleet)) {
    const synthesized = instances.find(({ instance }) => instance === stack.name);
    if (review.blocked || (synthesized ? unselected.has(stack.name) : unselected.size > 0)) continue;
    const outcome = await deployStack(run, stack, synthesized, done, context);
    if (outcome.problem?.includes(GUARDS.address)) {
      // Another deploy may have changed the record since the review.
      const now = FleetHistory.of(await readStates(fleet, context), code);
      const again = await reviewDeploy({ history: now, head: fleet }, context);
      if (withoutUnverified(again, (workload) => rollout.setAside.has(workload)).review.blocked) review = again;
    }
    if (!review.blocked) done.push(outcome);
  }

  const sofar = {
    review,
    extent,
    stacks: done,
    workloads: workloadResults(done, { fleet, instances }),
    failures: rollout.failures,
  };
  if (review.blocked) return { ...sofar, waiting: [], migrations: [], lockedHomes: [], lifecycle: { clusters: [] } };
  const migrations = await runMoves(run, stacks, context);
  const { setAside } = rollout;
  const deployed = fleet.workloads.filter(
    ({ name, home }) =>
      rollout.isAvailable(home) && !setAside.has(name) && (extent.kind === 'full' || extent.workloads.includes(name)),
  );
  const lockedHomes = await findLockedHomes(deployed, gitlabClients(fleet.platform.instances, context), context);
  return { ...sofar, waiting: rollout.waits, migrations, lockedHomes, lifecycle: await deliver(rollout, context) };
}
