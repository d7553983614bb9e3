import { describeGrant } from '../access/grants';
import { findUndeclared } from '../access/undeclared';
import type { Tools } from '../cdktf/tools';
import { runOf } from '../deploy/apply';
import type { Request } from '../deploy/facts';
import type { Fleet } from '../fleet/fleet';
import type { Grant } from '../fleet/grant';
import type { Wait } from '../guards/waiting';
import { errorOf } from '../restore/lookup';
import type { Context } from '../support/context';
import { ExitCode } from '../support/errors';
import { workloadOfAddress } from '../terraform/addresses';
import type { StackPlan } from './note/report';
import { openPreview, planStacks, type Preview } from './preview';

/** Access to something that the provisioner made, and that the inventory does not give. No deploy removes it. */
export interface Undeclared {
  readonly workload: string;
  readonly instance: string;
  readonly grant: Grant;
}

/** The JSON form of `runway drift`. */
export interface DriftReport {
  readonly drifted: boolean;
  /** The workloads that differ from the inventory. */
  readonly workloads: readonly string[];
  /** What a deploy would do about it. */
  readonly stacks: readonly StackPlan[];
  readonly undeclared: readonly Undeclared[];
  /** The one instance that `--instance` kept it to. */
  readonly instance?: string;
  /** The changes that wait for an instance, if any do. A workload that waits whole is not compared. */
  readonly waiting?: readonly Wait[];
}

/** Adds what a plan cannot see. A stack whose access cannot be read is reported like one that cannot be planned. */
async function withUndeclared(
  { fleet, facts, plan, context }: Preview,
  stack: StackPlan,
): Promise<[StackPlan, Undeclared[]]> {
  const step = plan.steps.find(({ instance }) => instance === stack.stack);
  if (!step || (stack.error !== undefined && !stack.failedWorkloads)) return [stack, []];
  const workloads = new Set([...step.workloads].filter((name) => !stack.failedWorkloads?.includes(name)));
  try {
    const found = await findUndeclared(
      runOf(fleet, facts, { ...step, workloads }, false).slice,
      fleet.platform,
      context,
    );
    const takenBack = new Set(stack.changes.flatMap(({ attributes }) => attributes));
    const staying = found.filter(({ grant }) => !takenBack.has(describeGrant(grant)));
    return [stack, staying.map((each) => ({ ...each, instance: step.instance }))];
  } catch (error) {
    const causes = [...(stack.error ? [stack.error] : []), errorOf(error).message];
    return [{ ...stack, error: causes.join('\n\n'), failedWorkloads: undefined }, []];
  }
}

/** Compares the inventory with GitLab and Google, and changes nothing. */
export async function findDrift(
  fleet: Fleet,
  { instance }: Request,
  tools: Tools,
  context: Context,
): Promise<DriftReport> {
  const preview = await openPreview(fleet, { instance }, tools, context);
  const results = await Promise.all((await planStacks(preview)).map((stack) => withUndeclared(preview, stack)));
  const [stacks, undeclared] = [results.map(([stack]) => stack), results.flatMap(([, found]) => found)];
  const addresses = stacks.flatMap(({ changes, failedChecks = [] }) => [
    ...changes.map(({ address }) => address),
    ...failedChecks,
  ]);
  const names = [
    ...addresses.flatMap((address) => workloadOfAddress(address) ?? []),
    ...undeclared.map(({ workload }) => workload),
  ];
  const { waiting } = preview.plan;
  return {
    drifted: addresses.length + undeclared.length > 0,
    workloads: [...new Set(names)].sort(),
    stacks,
    undeclared,
    ...(instance && { instance }),
    ...(waiting.length > 0 && { waiting }),
  };
}

/** A stack or a workload that was not planned is never taken for one without drift. */
export function driftExitCode({ drifted, stacks, waiting = [] }: DriftReport): ExitCode {
  if (drifted) return ExitCode.blocked;
  const incomplete = stacks.some(({ error }) => error !== undefined) || waiting.some(({ whole }) => whole);
  return incomplete ? ExitCode.failed : ExitCode.done;
}
