import { StorageBucket } from '@cdktf/provider-google/lib/storage-bucket';
import { diff } from '../../lib/diff/diff';
import { InstanceStack } from '../../stacks/instance-stack';
import { inModel } from './model/scenario';
import { deploy, fleetWith, printed, projectOf } from './model/shorthand';
import type { AppCode } from './model/tools';

/* What a user's main.ts adds to the stacks, or leaves out of them, in the model. */

const FLEET = fleetWith({ api: 'canonical', web: 'canonical' });
const addBucket = (scope, id: string, name: string) =>
  new StorageBucket(scope, id, { name, project: 'runway-staging', location: 'US' });

describe('a stack that is given only some of its workloads', () => {
  const onlyWeb: AppCode = ({ app, instances }, fleet) => {
    for (const { node } of instances) app.node.tryRemoveChild(node.id);
    const workloads = fleet.workloads.filter(({ name }) => name === 'web');
    for (const instance of fleet.platform.instances)
      new InstanceStack(app, instance.name, { fleet, instance, env: {}, workloads });
  };

  it('is refused by plain cdktf', () =>
    inModel(FLEET, async (_, model) => {
      model.appCode = onlyWeb;
      expect(await model.bareErrors()).toEqual([expect.stringContaining('applying it would destroy the others')]);
      expect(projectOf(model, 'api').archived).toBe(false);
    }));

  it.each([false, true])('is refused by `runway deploy` (--changed: %s)', (changed) =>
    inModel(FLEET, async (scenario, model) => {
      model.appCode = onlyWeb;
      await scenario.play([{ kind: 'variable', workload: 'api' }]);
      const { error } = await model.deploy({ changed });
      expect(projectOf(model, 'api').archived).toBe(false);
      expect(error).toMatch(/without .*api.*whole inventory/);
    }),
  );
});

it.each(['platform_alerts', 'identity_audit', 'alerts'])("applies the app's own `%s` under --changed", (id) =>
  inModel(FLEET, async (scenario, model) => {
    // It follows from the inventory, so no file of the app changes.
    model.appCode = ({ instances: [canonical] }, { workloads }) =>
      addBucket(canonical, id, 'alerts').addOverride('labels', { workloads: workloads.length });
    await scenario.play([deploy({ how: 'full' }), { kind: 'add', workload: 'cron', instance: 'ops' }, deploy()]);
    expect(scenario.report!.stacks[0]!.applied.updated).toEqual([expect.stringMatching(/^google_storage_bucket\./)]);
    expect(await model.drift()).toEqual([]);
  }),
);

it.each<[string, AppCode]>([
  ['a stack', ({ instances: [canonical] }) => addBucket(canonical, 'assets', 'assets')],
  [
    'a workload',
    ({ instances }) => instances[0]!.workloads.slice(0, 1).map((each) => addBucket(each, 'assets', 'assets')),
  ],
])('flags a bucket that is dropped from %s, in `diff` and `deploy`', (_, appCode) =>
  inModel(FLEET, async (scenario, model) => {
    model.appCode = appCode;
    await scenario.play([deploy({ how: 'full' })]);
    expect([scenario.report!.review.verdicts, model.sandbox.google.buckets.size]).toEqual([[], 1]);

    model.appCode = undefined;
    const flags = [{ level: 'flagged', rule: 'own-resource-removed' }];
    const base = { fleet: model.fleet, otherChanges: async () => ['main.ts'] };
    for (const options of [{}, { base }])
      expect((await diff(model.fleet, options, model.tools(), model.context)).review!.verdicts).toMatchObject(flags);
    await scenario.play([deploy({ how: 'full' })]);
    expect(scenario.report!.review.verdicts).toMatchObject(flags);
    expect([printed(scenario.report), model.sandbox.google.buckets.size]).toEqual([
      expect.stringContaining('assets'),
      0,
    ]);
  }),
);
