import { readStates } from '../../lib/backend/stack-state';
import { withoutInstances } from '../../lib/gitlab/reachability';
import { reviewCommit } from '../../lib/guards/review-change';
import type { Context } from '../../lib/support/context';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { db } from '../reconcile/fixtures';
import { fleetOf } from '../support/inventory';
import { contextWith, ON_OPS, seedProject, stateWith, TO_OPS, web } from './support';

/** `null` is a fleet without `web`. */
const fleet = (entry: object | null) => fleetOf({ inventory: entry ? [web(entry)] : [] });
const pins = (staging: string, production: string) => ({
  standby: ['ops'],
  modules: { db: db(production) },
  environments: { staging: { modules: { db: { version: staging } } } },
});
const image = (staging: string, production: string) => ({
  reconciler: { image: `registry.example.com/${production}` },
  environments: { staging: { reconciler: { image: `registry.example.com/${staging}` } } },
});
const PROMOTION = [pins('v1.1.0', 'v1.0.0'), pins('v1.1.0', 'v1.1.0')] as const;

let sandbox: Sandbox;
let context: Context;
beforeEach(async () => {
  sandbox = await startSandbox(fleet({}));
  context = contextWith(sandbox.env);
  seedProject(sandbox, 'canonical', { states: { staging: stateWith(0) } });
});
afterEach(() => sandbox.stop());

async function blocks(before: object | null, after: object | null, live?: Context) {
  const { verdicts } = await reviewCommit({ base: fleet(before), head: fleet(after) }, live);
  return verdicts.flatMap(({ level, rule, unasked, stops }) => (level === 'blocked' ? { rule, unasked, stops } : []));
}

test.each<[string, string, object | null, object | null, string?]>([
  ['a promotion', 'promotion', ...PROMOTION, 'workload'],
  ['a rollback', 'promotion', pins('v1.1.0', 'v1.1.0'), pins('v1.1.0', 'v1.0.0'), 'workload'],
  ['a new image', 'reconciler-image', image('new', 'old'), image('new', 'new'), 'workload'],
  ['the revert of a major', 'major-version', pins('v2.0.0', 'v1.0.0'), pins('v1.0.0', 'v1.0.0'), 'workload'],
  ['a removal', 'workload-removed', {}, null, undefined],
  ['the end of a move', 'marker-removed', TO_OPS, ON_OPS, undefined],
  ['a new workload that moves', 'marker-on-new-workload', null, TO_OPS, undefined],
])('%s names the instance that is left out, and sends it nothing', async (_, rule, before, after, stops) => {
  const found = await blocks(before, after, withoutInstances(context, ['canonical']));
  expect(found).toEqual([{ rule, unasked: ['canonical'], stops }]);
  expect(sandbox.traffic.log.filter(({ service }) => service === 'canonical')).toEqual([]);
});

test('a promotion names its home when that has died, and not its standby', async () => {
  await sandbox.refuseConnections('canonical');
  expect(await blocks(...PROMOTION, context)).toEqual([
    { rule: 'promotion', unasked: ['canonical'], stops: 'workload' },
  ]);
});

test('a removal names the instance that lists a state and then does not send it', async () => {
  sandbox.traffic.inject({ method: 'GET', path: '/terraform/state/staging' }, { reply: 403 });
  expect(await blocks({}, null, context)).toEqual([{ rule: 'workload-removed', unasked: ['canonical'] }]);
});

test('every instance that is needed is named, also for lack of a token', async () => {
  const tokenless = contextWith({ ...sandbox.env, TF_VAR_gitlab_token_ops: undefined });
  expect(await blocks(TO_OPS, ON_OPS, withoutInstances(tokenless, ['canonical']))).toEqual([
    { rule: 'marker-removed', unasked: ['canonical', 'ops'] },
  ]);
  expect(await blocks(ON_OPS, null, tokenless)).toEqual([{ rule: 'workload-removed', unasked: ['ops'] }]);
});

test('no instance is named offline, or when all have answered', async () => {
  for (const live of [undefined, context]) {
    expect(await blocks(...PROMOTION, live)).toEqual([{ rule: 'promotion', stops: 'workload' }]);
  }
});

test("the provisioner's own states are read from an instance that is left out", async () => {
  const states = await readStates(fleet({}), withoutInstances(context, ['canonical', 'ops']));
  expect([...states.keys()]).toEqual(['canonical', 'ops']);
});
