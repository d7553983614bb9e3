import { dirname, join } from 'node:path';
import { App, TerraformStack } from 'cdktf';
import { ONLY_WORKLOADS } from '../../lib/fleet/partial';
import { differences, readSnapshots, writeSnapshots } from '../../lib/snapshots/files';
import { splitByWorkload } from '../../lib/snapshots/split';
import { addFleet } from '../../stacks/fleet';

interface Synthesis {
  readonly outdir?: string;
  /** The workloads that `runway` asks for. */
  readonly only?: readonly string[];
}

/** An app with a fleet's stacks. Nothing is written until it is synthesized. */
export function appOf(fleet: any, env: any = {}, { outdir = 'cdktf.out', only }: Synthesis = {}) {
  const app = new App({ outdir, context: only && { [ONLY_WORKLOADS]: only } });
  return { app, ...addFleet(app, { fleet, env }) };
}

export function stacksOf(fleet: any, env: any = {}, how?: Synthesis): Record<string, TerraformStack> {
  const stacks = appOf(fleet, env, how).app.node.children.filter(TerraformStack.isStack);
  for (const stack of stacks) stack.prepareStack();
  return Object.fromEntries(stacks.map((stack) => [stack.node.id, stack]));
}

/** Each stack's JSON, by name. */
export function synthesize(fleet: any, env: any = {}, how?: Synthesis): Record<string, any> {
  const stacks = Object.entries(stacksOf(fleet, env, how));
  return Object.fromEntries(stacks.map(([name, stack]) => [name, JSON.parse(JSON.stringify(stack.toTerraform()))]));
}

/** A stack's resources by address. */
export function resourcesOf(json: any): Record<string, any> {
  return Object.fromEntries(
    Object.entries<any>(json.resource ?? {}).flatMap(([type, named]) =>
      Object.entries(named).map(([name, body]) => [`${type}.${name}`, body]),
    ),
  );
}

/** Compares a stack's HCL with the files in `__snapshots__/<name>/` beside the test. `jest -u` rewrites them. */
export function expectHclSnapshot(stack: TerraformStack, name: string) {
  const { testPath, snapshotState } = expect.getState() as any;
  const folder = join(dirname(testPath), '__snapshots__', name);
  const current = splitByWorkload(stack.toHclTerraform().hcl);
  if (snapshotState._updateSnapshot === 'all') writeSnapshots(folder, current);
  const found = differences(readSnapshots(folder), current);
  if (found.length > 0) throw new Error([`${folder} is out of date. Run jest with -u.`, ...found].join('\n\n'));
}
