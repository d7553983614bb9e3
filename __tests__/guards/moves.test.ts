import { FleetHistory } from '../../lib/backend/history';
import { deploy as runDeploy } from '../../lib/deploy/deploy';
import { encodeRecord, isInStack, PLATFORM } from '../../lib/fleet/record';
import { allowStatuses, allowUsesAfter } from '../../lib/guards/allow/spent';
import { reviewCommit, reviewDeploy } from '../../lib/guards/review-change';
import { judgeStack } from '../../lib/guards/stack-guards';
import { nothingApplied } from '../../lib/terraform/apply-log';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { fleetOf, instance } from '../support/inventory';
import { contextWith, ON_OPS, planningEnv, seedMoved, seedProject, stateWith, TO_OPS, web } from './support';

const VALUE = 'hunter2-in-a-variable';
const TWO = { canonical: instance('gitlab'), ops: instance('ops') };
const THREE = { ...TWO, third: instance('third') };
const full = { staging: stateWith(1) };
const fleet = (entry: object, allow: string[] = [], instances: object = TWO) =>
  fleetOf({ platform: { instances }, inventory: [web(entry)], allow });

let sandbox: Sandbox;
let context;
let states: Map<string, any>;
beforeEach(async () => {
  sandbox = await startSandbox(fleet({}, [], THREE));
  context = contextWith(planningEnv(sandbox));
  states = new Map();
});
afterEach(() => sandbox.stop());

async function check(base, head) {
  const { verdicts, blocked } = await reviewCommit({ base, head }, context);
  const said = verdicts.flatMap(({ summary, details, fix = '' }) => [summary, ...details, fix]).join('\n');
  return { blocked, said, rules: verdicts.map(({ rule }) => rule) };
}

const historyFor = ({ platform }) =>
  FleetHistory.of(
    new Map(platform.instances.map(({ name }) => [name, states.get(name) ?? { outputs: {}, resources: [] }])),
  );

/** Stores what a deploy leaves in each stack's state, and gives the rules of its verdicts. */
async function deploy(head, beforeEachStack?: (stack: string) => Promise<void>) {
  const rules = new Set<string>();
  for (const { name: stack } of head.platform.instances) {
    await beforeEachStack?.(stack);
    const history = historyFor(head);
    const review = await reviewDeploy({ history, head }, context);
    expect(review.verdicts.filter(({ level }) => level === 'blocked')).toEqual([]);
    review.verdicts.forEach(({ rule }) => rules.add(rule));
    const target = history.revisionsOf(head);
    const value = encodeRecord(history.nextRecord(stack, target, allowUsesAfter(history, stack, head, review)));
    const resources = [...target]
      .filter(([, entry]) => isInStack(entry.value, stack))
      .map(([subject, { revision }]) => ({
        mode: 'managed',
        type: 'terraform_data',
        name: `${subject === PLATFORM ? 'platform' : `${subject}_`}_runway-revision`,
        instances: [{ attributes: { input: { value: revision } } }],
      }));
    const serial = (states.get(stack)?.serial ?? 0) + 1;
    states.set(stack, { version: 4, serial, outputs: { runway_fleet: { value } }, resources });
    sandbox
      .gitlab('ops')
      .project('platform/runway/provisioner')
      .state(stack)
      .put(JSON.stringify(states.get(stack)));
  }
  return [...rules];
}

describe("a move's note, made with the read-only identity", () => {
  it('names the variables and who can read them, and shows no value', async () => {
    const source = seedProject(sandbox, 'canonical', { states: full });
    for (const key of ['BOTH', 'LEFT', 'DROPPED']) source.setVariable(key, VALUE);
    source.setVariable('TOKEN', VALUE, { masked: true, environment_scope: 'production' });
    source.setVariable('HIDDEN', VALUE, { hidden: true });
    seedProject(sandbox, 'ops', { names: 'canonical' }).setVariable('BOTH', VALUE);
    const head = fleet({ ...TO_OPS, members: { ops: ['alice'] }, groups: { ops: ['team/sre'] } }, [
      'variable:web/LEFT',
      'variable:web/TYPO',
    ]);
    const { said, blocked, rules } = await check(fleet({ variables: { DROPPED: 'x' } }), head);
    expect(said).toContain('that will be copied: `TOKEN (production)`.');
    expect(said).toContain('keep the value they have there: `BOTH`.');
    expect(said).toContain('leaves behind: `LEFT`.');
    expect(said).toContain('no need to leave behind on `canonical`: `TYPO`.');
    expect(said).toContain('before it locks anything. The variable `HIDDEN` is hidden');
    expect(said).toMatch(/can be read by .*`platform\/runway\/deployments`.*`alice`.*`team\/sre`/);
    expect(said).not.toContain(VALUE);
    expect([blocked, rules.includes('allow-spent')]).toEqual([false, false]);
  });

  it('says what to push for an external pipeline, and lets the deploy make the project', async () => {
    seedProject(sandbox, 'canonical', { states: full });
    const external = { pipeline: 'external' };
    expect(await check(fleet(external), fleet({ ...external, ...TO_OPS }))).toMatchObject({
      blocked: false,
      said: expect.stringContaining('on `ops` has no `.gitlab-ci.yml`. Push that file'),
    });
  });
});

it('an entry that leaves a variable behind stays usable and unflagged until migrating_from goes, and is then spent', async () => {
  const allow = ['variable:web/TOKEN'];
  const [moving, moved] = [fleet(TO_OPS, allow), fleet(ON_OPS, allow)];
  const kind = (head) => allowStatuses(historyFor(head), head)(allow[0]!).kind;
  seedProject(sandbox, 'canonical', { states: full });
  await deploy(fleet({}));
  expect([...(await deploy(moving)), ...(await deploy(moving))]).not.toContain('allow-spent');
  expect([(await check(moving, moving)).rules, kind(moving)]).toEqual([[], 'usable']);
  seedMoved(sandbox);
  expect(await deploy(moved)).toContain('allow-spent');
  expect(kind(moved)).toBe('spent');

  const before = [...states.values()].map(({ outputs }) => outputs);
  await deploy(moved);
  expect([...states.values()].map(({ outputs }) => outputs)).toEqual(before);
});

it('migrating_from cannot be removed while the former home is unlocked, or ahead', async () => {
  seedMoved(sandbox);
  const state = sandbox.gitlab('canonical').project('platform/runway/deployments/web').state('staging');
  const { lock } = state;
  state.lock = undefined;
  expect(await check(fleet(TO_OPS), fleet(ON_OPS))).toMatchObject({
    blocked: true,
    said: expect.stringContaining('`unfenced`'),
  });
  state.put(stateWith(1, { serial: 8 })).lock = lock;
  expect(await check(fleet(TO_OPS), fleet(ON_OPS))).toMatchObject({
    blocked: true,
    said: expect.stringContaining('`diverged`'),
  });
});

describe.each([
  ['canonical', {}],
  ['ops', ON_OPS],
])('a move from %s to a third instance that dies', (from, entry) => {
  const moving = fleet({ deploy_from: 'third', migrating_from: from }, [], THREE);
  const reverted = fleet(entry);
  beforeEach(() => {
    seedProject(sandbox, 'canonical', { names: from });
    seedProject(sandbox, from, { states: full });
  });
  const kill = () => sandbox.traffic.inject({ service: 'third' }, { reply: 503, headers: { 'Retry-After': '0' } });

  it('can be reverted with the instance removed, in a check, a deploy and each plan, without a request to it', async () => {
    await deploy(fleet(entry, [], THREE));
    await deploy(moving);
    kill();
    sandbox.traffic.log.length = 0;
    expect(await check(moving, reverted)).toMatchObject({
      blocked: false,
      rules: ['instance-removed', 'home-changed'],
    });
    const config = { terraform: { required_providers: {} }, resource: { gitlab_project: { web__project: {} } } };
    const tools: any = {
      signal: new AbortController().signal,
      synthesize: async () => Object.keys(TWO).map((name) => ({ stack: { name }, config })),
      apply: async () => ({ applied: nothingApplied(), errors: [] }),
    };
    expect(await runDeploy(reverted, {}, (work) => work(tools), { ...context, env: sandbox.env })).toMatchObject({
      review: { blocked: false },
      stacks: [{ result: 'deployed' }, { result: 'deployed' }],
      waiting: [],
    });
    const plan = async (stack) => void (await judgeStack({ instance: stack, fleet: reverted }, undefined, context));
    expect(await deploy(reverted, plan)).toContain('instance-removed');
    expect(await deploy(reverted, plan)).toEqual([]);
    expect([sandbox.traffic.count({ service: 'third' }), sandbox.traffic.count({ path: '/state/third' })]).toEqual([
      0, 0,
    ]);
  });

  it('is told to remove the instance, if the revert leaves it in', async () => {
    kill();
    expect(await check(moving, fleet(entry, [], THREE))).toMatchObject({
      blocked: true,
      said: expect.stringContaining('remove it from `platform.instances`'),
    });
  });

  it.each([
    ['is locked', { states: full, fenced: true }, 'runway migration abort web'],
    ['has passed the commit point', { names: 'third' }, 'names third'],
  ])('is blocked while the source %s, and is not given an edit that names the instance', async (_, seed, advice) => {
    seedProject(sandbox, from, seed);
    const { verdicts } = await reviewCommit({ base: moving, head: reverted }, context);
    expect(verdicts).toMatchObject([
      { level: 'blocked', rule: 'instance-removed' },
      {
        level: 'blocked',
        rule: 'marker-missing',
        fix: undefined,
        details: expect.arrayContaining([expect.stringContaining(advice)]),
      },
    ]);
  });
});
