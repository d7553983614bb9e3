/*
 * `runway diff` against the stock tools, with one workload changed in a deployed fleet.
 * Run with `npx tsx bench/diff.ts [--workloads 200] [--rounds 5]`, after a build.
 */
import assert from 'node:assert';
import { parseArgs } from 'node:util';
import execa from 'execa';
import type { World } from '../__tests__/support/world';
import { deployedFleet, entries } from './deployed-fleet';
import { medians, report, seconds } from './measure';

const { values } = parseArgs({
  options: { workloads: { type: 'string', default: '200' }, rounds: { type: 'string', default: '5' } },
});
const [size, rounds] = [Number(values.workloads), Number(values.rounds)];
const STACKS = ['canonical', 'ops'];
/** Every contender plans with Terraform's own default. */
const env = { CDKTF_TERRAFORM_PARALLELISM: undefined };

async function changeOneWorkload(world: World): Promise<void> {
  const git = (...args: string[]) =>
    execa('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', ...args], {
      cwd: world.folder,
      env: world.env,
      extendEnv: false,
    });
  await git('init');
  await git('add', '.');
  await git('commit', '--message', 'Deployed');
  const inventory = entries(size);
  inventory.at(-1)!.variables.LOG_LEVEL = 'debug';
  await world.setInventory({ inventory });
}

async function main(): Promise<void> {
  const { world, resources } = await deployedFleet(size);
  const requests: Record<string, number> = {};

  const timed = (name: string, work: () => Promise<void>) => async () => {
    world.sandbox.traffic.reset();
    const time = await seconds(work);
    requests[name] = world.sandbox.traffic.log.filter(({ service }) => service !== 'proxy').length;
    console.error(`${name}: ${time.toFixed(1)} s, ${requests[name]} requests`);
    return time;
  };
  const inTurn = (run: (stack: string) => ReturnType<World['run']>) => async () => {
    let output = '';
    for (const stack of STACKS) output += (await run(stack).ok()).stdout;
    assert.deepEqual(
      output.match(/Plan: .*/g),
      ['Plan: 0 to add, 2 to change, 0 to destroy.'],
      'The variable, and its revision',
    );
  };
  const runway =
    (kind: string, ...args: string[]) =>
    async () => {
      const found = JSON.parse((await world.runway(['diff', '--format', 'json', ...args], { env }).ok()).stdout);
      assert.equal(found.selection.kind, kind);
      assert.deepEqual(
        found.stacks.flatMap(({ changes }: any) => changes.map(({ attributes }: any) => attributes)),
        [['value']],
      );
    };

  try {
    await changeOneWorkload(world);
    // It takes longer than all the rounds of the others, and its target has room to spare, so it runs once.
    const cdktf = await timed(
      'cdktf',
      inTurn((stack) => world.cdktf(['diff', stack], { env })),
    )();
    const { targeted, terraform, full } = await medians(rounds, {
      targeted: timed('targeted', runway('changed', '--base', 'HEAD')),
      // The stacks are synthesized and initialized by now, and neither is counted against this one.
      terraform: timed(
        'terraform',
        inTurn((stack) => world.terraform(['plan', '-no-color'], { cwd: `cdktf.out/stacks/${stack}` })),
      ),
      full: timed('full', runway('full')),
    });
    report(`runway diff, ${size} workloads of ${resources} resources in all, median of ${rounds}`, [
      { name: 'cdktf diff of every stack, one run', value: cdktf, unit: 's' },
      { name: 'runway diff --base', value: targeted, unit: 's' },
      { name: 'Targeted over cdktf diff', value: targeted / cdktf, unit: 'x', atMost: 1 / 8 },
      { name: 'Requests of cdktf diff', value: requests.cdktf!, unit: '' },
      { name: 'Requests of runway diff --base', value: requests.targeted!, unit: '' },
      { name: 'Their share', value: (100 * requests.targeted!) / requests.cdktf!, unit: '%', atMost: 2 },
      { name: 'terraform plan of each stack in turn', value: terraform, unit: 's' },
      { name: 'runway diff', value: full, unit: 's' },
      { name: 'Full over terraform plan', value: full / terraform, unit: 'x', atMost: 1.1 },
    ]);
  } finally {
    await world.close();
  }
}

void main();
