import { openBackend } from '../../lib/backend/open';
import { gatherFacts, type Facts } from '../../lib/deploy/facts';
import { planDeploy } from '../../lib/deploy/plan';
import type { Fleet } from '../../lib/fleet/fleet';
import type { Verdict } from '../../lib/fleet/verdict';
import { inModel } from './model/scenario';
import { fleetWith } from './model/shorthand';

/* The facts are gathered once: `api` and `web` have changed, and `cron` has not. Each test changes one of them. */

let fleet: Fleet;
let facts: Facts;

beforeAll(() =>
  inModel(fleetWith({ api: 'ops', cron: 'canonical', web: 'canonical' }), async (scenario, model) => {
    await scenario.play(['api', 'web'].map((workload) => ({ kind: 'variable', workload })));
    fleet = model.fleet;
    const sources = { tools: model.tools(), backend: openBackend(fleet.platform, model.context) };
    facts = await gatherFacts(fleet, { changed: true }, sources, model.context);
  }),
);

function planWith(more: Partial<Facts>, block?: Partial<Verdict>) {
  const verdict = { level: 'blocked', rule: 'example', subject: 'web', summary: 'No.', details: [], ...block } as const;
  const review = block ? { ...facts.review, blocked: true, verdicts: [verdict] } : facts.review;
  const plan = planDeploy(fleet, { ...facts, review, ...more });
  return {
    blocked: plan.review.blocked,
    steps: plan.steps.map(({ instance, workloads }) => `${instance}: ${[...workloads].join(' ')}`),
    waiting: plan.waiting.map(({ workload, whole }) => `${workload} ${whole ? 'whole' : 'in part'}`),
    failed: plan.failures.map(({ workload }) => workload),
  };
}

const OPS_DOWN = { down: new Map([['ops', 'It does not answer.']]) };

it('has a step for each stack, with the workloads that have changed there', () => {
  expect(planWith({})).toEqual({ blocked: false, steps: ['canonical: api web', 'ops: api'], waiting: [], failed: [] });
});

it('has no step for a stack that is finished, down or not selected', () => {
  expect(planWith({ finished: new Set(['canonical']) }).steps).toEqual(['ops: api']);
  for (const without of [OPS_DOWN, { unselected: new Set(['ops']) }])
    expect(planWith(without)).toMatchObject({ steps: ['canonical: api web'], waiting: ['api in part'] });
});

it('leaves a workload that has failed out of every stack', () => {
  const failures = [{ workload: 'api', instance: 'canonical', cause: '', fix: '' }];
  expect(planWith({ failures }).steps).toEqual(['canonical: web']);
});

it("is stopped by a block, unless that is one workload's own", () => {
  expect(planWith({}, {}).blocked).toBe(true);
  expect(planWith({}, { stops: 'workload' })).toMatchObject({
    blocked: false,
    steps: ['canonical: api', 'ops: api'],
    failed: ['web'],
  });
});

it('is stopped by a block that lacks a fact from an instance which answers', () => {
  expect(planWith({}, { unasked: ['ops'] }).blocked).toBe(true);
});

it.each([[[]], [['canonical']]])('has a change that cannot be verified wait, with %j finished', (finished) => {
  expect(planWith({ ...OPS_DOWN, finished: new Set(finished) }, { unasked: ['ops'] })).toMatchObject({
    blocked: false,
    waiting: ['api in part', 'web whole'],
  });
});
