import { WAIT_RULES, type WaitRule } from '../../lib/guards/waiting';
import { inModel } from './model/scenario';
import type { Step } from './model/steps';

/* Deploys that leave out an instance, in the model. Its invariants are checked after every request. */

jest.mock('node:timers/promises', () => ({
  ...jest.requireActual('node:timers/promises'),
  setTimeout: async () => {},
}));

const workload = 'web';
const deploy = (more = {}): Step => ({ kind: 'deploy', how: 'changed', ...more });
const without = (instance: string, after = 0) => deploy({ fault: { kind: 'outage', instance, after } });
const RESOURCES: Step = { kind: 'resources', workload, environment: 'staging' };

/** The outcome of the last deploy among the steps. Afterwards, a healthy deploy must leave no drift. */
function outcomeOf(homes: Record<string, string>, steps: Step[]) {
  const shape = { instances: ['canonical', 'ops'], environments: ['staging', 'production'], homes };
  return inModel(shape, async (scenario) => {
    await scenario.play(steps);
    const outcome = scenario.outcomes.at(-1)!;
    await scenario.settle('changed');
    return outcome;
  });
}

describe('a second home', () => {
  const ADD: Step[] = [{ kind: 'add', workload, instance: 'canonical' }, deploy({ instance: 'canonical' })];
  const TO_OPS: Step = { kind: 'change home', workload, instance: 'ops' };

  it('is blocked when a workload is added with --instance canonical, and then given to ops with --instance ops', async () => {
    const { exitCode, blocks, homeVariables } = await outcomeOf({ api: 'canonical' }, [
      ...ADD,
      TO_OPS,
      deploy({ instance: 'ops' }),
    ]);
    expect([exitCode, blocks]).toEqual([3, ['marker-missing web']]);
    expect(homeVariables).toEqual({ 'canonical/api': 'canonical', 'canonical/web': 'canonical' });
  });

  it('is blocked by the `second-home` guard when the record does not know the first', async () => {
    const shape = { instances: ['canonical', 'ops'], environments: ['staging'], homes: { api: 'canonical' } };
    await inModel(shape, async (scenario, { sandbox }) => {
      const project = sandbox.gitlab('canonical').addProject('platform/runway/deployments/web');
      project.settings.description = sandbox
        .gitlab('canonical')
        .project('platform/runway/deployments/api').settings.description;
      project.commit({ 'README.md': '' });
      project.setVariable('RUNWAY_CI_DEPLOY_ENV', 'canonical');
      await scenario.play([{ kind: 'add', workload, instance: 'ops' }, deploy()]);
      expect(scenario.outcomes.at(-1)).toMatchObject({ exitCode: 3, blocks: ['second-home web'], stacks: [] });

      await scenario.settle('changed');
      expect(scenario.outcomes.at(-1)).toMatchObject({ moves: ['web deployed'] });
    });
  });
});

describe('the rules of what waits', () => {
  const cases: [string, string, Record<string, string>, Step[]][] = [
    [
      'removedOrMoved',
      'a removal',
      { web: 'canonical', api: 'canonical' },
      [
        { kind: 'standby', workload, instance: 'ops' },
        deploy(),
        { kind: 'remove', workload, allow: true },
        without('ops'),
      ],
    ],
    [
      'removedOrMoved',
      'a move',
      { web: 'canonical' },
      [{ kind: 'move', workload, instance: 'ops' }, deploy({ instance: 'canonical' })],
    ],
    ['added', 'an addition', { api: 'canonical' }, [{ kind: 'add', workload, instance: 'ops' }, without('ops')]],
    ['needsRuntimeAccount', 'a new role', { web: 'ops' }, [{ kind: 'role', workload }, without('canonical')]],
    [
      'changesAccessOnCanonical',
      'a revoked role',
      { web: 'ops' },
      [{ kind: 'role', workload }, deploy(), { kind: 'role', workload }, without('canonical')],
    ],
  ];

  it.each(cases)('`%s` alone makes %s wait whole', async (name, _, homes, steps) => {
    expect(await outcomeOf(homes, steps)).toMatchObject({ exitCode: 1, waiting: ['web whole'] });
    const rules = WAIT_RULES as WaitRule[];
    const index = rules.findIndex((rule) => rule.name === name);
    const [dropped] = rules.splice(index, 1);
    const { waiting } = await outcomeOf(homes, steps).finally(() => rules.splice(index, 0, dropped!));
    expect(waiting).toEqual(['web in part']);
  });

  it('each have a case here', () => {
    expect(WAIT_RULES.map(({ name }) => name)).toEqual([...new Set(cases.map(([name]) => name))]);
  });

  it('let any other edit reach the home while canonical is down', async () => {
    expect(await outcomeOf({ web: 'ops' }, [{ kind: 'variable', workload }, without('canonical')])).toMatchObject({
      stacks: ['canonical skipped', 'ops deployed'],
      waiting: ['web in part'],
    });
  });
});

describe('a removal that canonical has applied, and the home has not', () => {
  const failingOnOps = deploy({ fault: { kind: 'refusal', instance: 'ops', workload, part: 'files' } });

  it.each<[string, Step]>([
    ['environment-removed', { kind: 'environment', workload, environment: 'staging', allow: false }],
    ['workload-removed', { kind: 'remove', workload, allow: false }],
  ])('is judged again by `%s`, since the home may have made resources since', async (rule, removal) => {
    const outcome = await outcomeOf({ api: 'canonical', web: 'ops' }, [removal, failingOnOps, RESOURCES, deploy()]);
    expect(outcome).toMatchObject({ exitCode: 3, blocks: [`${rule} web`] });
  });
});

it('forgets a deleted allow entry under --changed, so that the same text can overrule a later block', async () => {
  const toggle: Step = { kind: 'environment', workload, environment: 'staging', allow: false };
  const removal: Step[] = [RESOURCES, { ...toggle, allow: true }, deploy()];
  const elsewhere: Step[] = [{ kind: 'standby', workload, instance: 'ops' }, deploy()];
  // Ops applies the removal, and has no workload by the time that the entry is deleted.
  const steps = [
    ...elsewhere,
    ...removal,
    ...elsewhere,
    { kind: 'clear allow' } as const,
    toggle,
    deploy(),
    ...removal,
  ];
  expect(await outcomeOf({ web: 'canonical' }, steps)).toMatchObject({ exitCode: 0, blocks: [] });
});

it('does not fail --instance ops over a change on canonical alone that the guards cannot verify', async () => {
  const steps: Step[] = [{ kind: 'remove', workload, allow: false } as Step, deploy({ instance: 'ops' })];
  expect(await outcomeOf({ api: 'ops', web: 'canonical' }, steps)).toMatchObject({ exitCode: 0, blocks: [] });
});

it('deploys the others while canonical is left out, although the home of a workload on ops was deleted', async () => {
  const shape = { instances: ['canonical', 'ops'], environments: ['staging'], homes: { api: 'ops', web: 'ops' } };
  await inModel(shape, async (scenario, { sandbox }) => {
    const ops = sandbox.gitlab('ops');
    const { id } = ops.project('platform/runway/deployments/web');
    const headers = { authorization: `Bearer ${ops.deployer.secret}` };
    expect((await fetch(`${ops.address}/api/v4/projects/${id}`, { method: 'DELETE', headers })).status).toBe(202);

    await scenario.play([deploy({ how: 'full', instance: 'ops' })]);
    expect(scenario.outcomes.at(-1)).toMatchObject({ exitCode: 1, failures: [expect.stringContaining('web')] });
  });
});
