import { join } from 'node:path';
import { App, TerraformOutput } from 'cdktf';
import fc from 'fast-check';
import { loadFleet } from '../../lib/inventory/load';
import { readSnapshots } from '../../lib/snapshots/files';
import { blocksOf } from '../../lib/snapshots/split';
import { packageRoot } from '../../lib/support/package';
import { literal } from '../../lib/terraform/literal';
import { ReviewableStack } from '../../stacks/reviewable-stack';
import { stacksOf } from '../support/synth';
import { createWorld, type World } from '../support/world';

const fleet = loadFleet(join(packageRoot, 'inventory'));
let world: World;
beforeAll(async () => {
  world = await createWorld();
  await world.sandbox.seed(fleet);
});
afterAll(() => world.close());

/** What real Terraform plans for a stack's JSON, and for its HCL. */
async function plansOf(stack: any) {
  const forms = { 'main.tf.json': JSON.stringify(stack.toTerraform()), 'main.tf': stack.toHclTerraform().hcl };
  const plans = [];
  for (const [file, content] of Object.entries(forms)) {
    const cwd = `cdktf.out/stacks/${stack.node.id}-${file}`;
    world.write(`${cwd}/${file}`, content);
    for (const command of ['init', 'plan -out=plan']) await world.terraform(command.split(' '), { cwd }).ok();
    plans.push(JSON.parse((await world.terraform(['show', '-json', 'plan'], { cwd }).ok()).stdout));
  }
  return plans;
}

test.each(['canonical', 'ops'])(
  'the snapshot of %s is valid, and its HCL plans exactly what its JSON does',
  async (name) => {
    const cwd = `snapshot-${name}`;
    // The files repeat the lookups that they share.
    const blocks = new Set([...readSnapshots(join(__dirname, '__snapshots__', name)).values()].flatMap(blocksOf));
    world.write(`${cwd}/main.tf`, `${[...blocks].join('\n')}\n`);
    await world.terraform(['init', '-backend=false'], { cwd }).ok();
    await world.terraform(['validate'], { cwd }).ok();

    const [json, hcl] = await plansOf(stacksOf(fleet, world.env, { outdir: world.path('cdktf.out') })[name]);
    expect(json.resource_changes.length).toBeGreaterThan(20);
    expect([hcl.resource_changes, hcl.output_changes, hcl.checks]).toEqual([
      json.resource_changes,
      json.output_changes,
      json.checks,
    ]);
  },
);

test('any text survives CDKTF and Terraform, in JSON and in HCL', async () => {
  const pieces = [
    '$',
    '%',
    '{',
    '}',
    '${',
    '%{',
    '~',
    '"',
    '\\',
    '\n',
    '\r',
    ' ',
    'EOT',
    '#',
    '&',
    'TfToken[',
    'TOKEN.1]',
    '-1.888154589708815',
    'e+289',
    'é',
    '\x1b',
    '1',
    '1-.'.repeat(85),
  ];
  const tricky = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(''));
  const anything = fc.string({ unit: 'binary' }).map((text) => text.replaceAll('\0', '').normalize('NFC'));
  const texts = fc.sample(fc.oneof({ arbitrary: tricky, weight: 5 }, { arbitrary: anything, weight: 1 }), {
    seed: 5,
    numRuns: 3000,
  });

  // One text per attribute, since a multi-line one is written differently there than in a list.
  const stack = new ReviewableStack(new App(), 'text');
  const value = Object.fromEntries(texts.map((text, index) => [`t${index}`, literal(text)]));
  new TerraformOutput(stack, 'texts', { value, staticId: true });
  for (const plan of await plansOf(stack)) {
    const { after } = plan.output_changes.texts;
    expect(texts.filter((text, index) => after[`t${index}`] !== text)).toEqual([]);
  }
});
