/*
 * `runway deploy` against Terragrunt and Terraform, with one variable changed in a deployed fleet.
 * Run with `npx tsx bench/deploy.ts [--workloads 200] [--large 1000] [--rounds 5] [--full-rounds 1]`, after a build.
 */
import assert from 'node:assert';
import { rmSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { outside, type World } from '../__tests__/support/world';
import { addressOf, readStates } from '../lib/backend/stack-state';
import { runnable, sliceOf } from '../lib/cdktf/slice';
import { ONLY_WORKLOADS } from '../lib/fleet/partial';
import { isBookkeeping } from '../lib/terraform/addresses';
import { keepingBlocks } from '../lib/terraform/references';
import { installTerragrunt } from '../sandbox/toolchain/install';
import { deployedFleet, entries } from './deployed-fleet';
import { medians, report, seconds, type Result } from './measure';

const { values } = parseArgs({
  options: {
    workloads: { type: 'string', default: '200' },
    large: { type: 'string', default: '1000' },
    rounds: { type: 'string', default: '5' },
    'full-rounds': { type: 'string', default: '1' },
  },
});
const [size, large, rounds] = [Number(values.workloads), Number(values.large), Number(values.rounds)];
const fullRounds = Number(values['full-rounds']);
/** Every contender runs with Terraform's own parallelism. */
const env = { CDKTF_TERRAFORM_PARALLELISM: undefined };
const requests: Record<string, number> = {};
let edits = 0;

/** Gives the last workload's variable a new value, times the work, and checks that the value arrived. */
function contender(
  name: string,
  world: World,
  work: () => Promise<unknown>,
  prepare?: (value: string) => Promise<unknown>,
) {
  return async () => {
    const inventory = entries(world.fleet.workloads.length);
    const value = (inventory.at(-1)!.variables.LOG_LEVEL = `level-${++edits}`);
    await world.setInventory({ inventory });
    await prepare?.(value);
    world.sandbox.traffic.reset();
    const time = await seconds(async () => void (await work()));
    requests[name] = world.sandbox.traffic.log.filter(({ service }) => service !== 'proxy').length;
    const project = world.gitlab('canonical').project(world.fleet.workloads.at(-1)!.placements[0]!.projectPath);
    assert.equal(project.variable('LOG_LEVEL')?.value, value);
    console.error(`${name}: ${time.toFixed(1)} s, ${requests[name]} requests`);
    return time;
  };
}

/** Like Terragrunt's, each run starts with no provider installed, as in CI. */
function runway(name: string, world: World, kind: string, ...flags: string[]) {
  const deploy = async () => {
    const { selection, stacks } = JSON.parse(
      (await world.runway(['deploy', '--format', 'json', ...flags], { env }).ok()).stdout,
    );
    const applied = stacks.flatMap((stack: any) => Object.values(stack.applied).flat());
    assert.deepEqual([selection.kind, applied.length], [kind, 1]);
  };
  return contender(name, world, deploy, async () => rmSync(world.path('.runway'), { recursive: true, force: true }));
}

const synthesize = (world: World, more = {}) =>
  world
    .run(['sh', '-c', JSON.parse(world.read('cdktf.json')).app], { env: { CDKTF_OUTDIR: 'cdktf.out', ...more } })
    .ok();

/** A unit with the last workload's resources and a state of its own on GitLab. Each run starts with `init`, as in CI. */
async function terragrunt(world: World) {
  world.sandboxEnv.addPrograms(await installTerragrunt(outside));
  const { name } = world.fleet.workloads.at(-1)!;
  const stored = (await readStates(world.fleet, { ...outside, env: world.env })).get('canonical')!;
  const state = { ...stored, resources: stored.resources.filter((each) => !isBookkeeping(addressOf(each))) };
  const slice = async () => {
    await synthesize(world, { CDKTF_CONTEXT_JSON: JSON.stringify({ [ONLY_WORKLOADS]: [name] }) });
    const text = world.read('cdktf.out/stacks/canonical/cdk.tf.json').replaceAll('/state/canonical', '/state/unit');
    return sliceOf(
      { instance: 'canonical', config: JSON.parse(text), state },
      { workloads: new Set([name]), complete: false },
    );
  };
  world
    .gitlab('ops')
    .project('platform/runway/provisioner')
    .state('unit')
    .put(JSON.stringify((await slice()).state));

  const apply = () =>
    world
      .run(['terragrunt', 'apply', '-auto-approve', '--non-interactive', '--tf-path', 'terraform'], { cwd: '.unit' })
      .ok();
  return contender('terragrunt', world, apply, async () => {
    const unit = keepingBlocks(runnable(await slice(), { revisions: {}, imports: [] }), (each) => !isBookkeeping(each));
    rmSync(world.path('.unit'), { recursive: true, force: true });
    world.write('.unit/terragrunt.hcl', '');
    world.write('.unit/main.tf.json', JSON.stringify(unit));
  });
}

/** The stacks are synthesized and initialized before the clock starts. */
function terraformInTurn(world: World) {
  const inTurn = async (...args: string[]) => {
    for (const stack of ['canonical', 'ops']) await world.terraform(args, { cwd: `cdktf.out/stacks/${stack}` }).ok();
  };
  const prepare = () => synthesize(world).then(() => inTurn('init'));
  return contender('terraform', world, () => inTurn('apply', '-auto-approve', '-no-color'), prepare);
}

async function oneChange(world: World, atMost: number): Promise<Result[]> {
  const { changed, unit } = await medians(rounds, {
    changed: runway('changed', world, 'changed', '--changed'),
    unit: await terragrunt(world),
  });
  return [
    { name: 'terragrunt apply of one unit', value: unit, unit: 's' },
    { name: 'runway deploy --changed', value: changed, unit: 's' },
    { name: '--changed over Terragrunt', value: changed / unit, unit: 'x', atMost },
    { name: 'Requests of Terragrunt', value: requests.terragrunt!, unit: '' },
    { name: 'Requests of --changed', value: requests.changed!, unit: '' },
    { name: 'Their ratio', value: requests.changed! / requests.terragrunt!, unit: 'x', atMost: 1.5 },
  ];
}

async function everything(world: World): Promise<Result[]> {
  if (fullRounds === 0) return [];
  const { full, terraform } = await medians(fullRounds, {
    full: runway('full', world, 'full'),
    terraform: terraformInTurn(world),
  });
  return [
    { name: 'terraform apply of each stack in turn', value: terraform, unit: 's' },
    { name: 'runway deploy', value: full, unit: 's' },
    { name: 'Full over terraform apply', value: full / terraform, unit: 'x', atMost: 1.1 },
  ];
}

async function measure(workloads: number, work: (world: World) => Promise<Result[]>): Promise<void> {
  const { world, resources } = await deployedFleet(workloads);
  try {
    report(
      `runway deploy, ${workloads} workloads of ${resources} resources in all, median of ${rounds}`,
      await work(world),
    );
  } finally {
    await world.close();
  }
}

async function main(): Promise<void> {
  await measure(size, async (world) => [...(await oneChange(world, 2.5)), ...(await everything(world))]);
  if (large > 0) await measure(large, (world) => oneChange(world, 4));
}

void main();
