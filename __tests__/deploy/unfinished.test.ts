import { kill } from './model/faults';
import { inModel } from './model/scenario';
import { deploy, fleetWith, isPublic, membersOf, projectOf } from './model/shorthand';
import type { Fault, Step } from './model/steps';

/* Deploys that do not finish, in the model. After each one that exits 0, it compares all access with the inventory. */

jest.mock('node:timers/promises', () => ({
  ...jest.requireActual('node:timers/promises'),
  setTimeout: async () => {},
}));

const workload = 'web';
const FLEET = fleetWith({ web: 'canonical' });
const refused = (part: 'files' | 'access'): Fault => ({ kind: 'refusal', instance: 'canonical', workload, part });
const SERVICE: Step[] = [{ kind: 'secret', workload }, deploy()];
const [PUBLIC, MEMBER] = (['public', 'member'] as const).map((kind): Step => ({ kind, workload })) as [Step, Step];
const GRANT = { at: 1, of: 'POST .*/services/.*:setIamPolicy' };

describe.each(['changed', 'bare'] as const)('a removal that GitLab refuses (%s)', (how) => {
  it.each([
    ['failed late', refused('files')],
    ['finished', undefined],
  ])('is made by the next --changed, when the first deploy has %s', (_, fault) =>
    inModel(fleetWith({ api: 'canonical' }), async (scenario, model) => {
      await scenario.play([{ kind: 'add', workload, instance: 'canonical' }, MEMBER, deploy({ how, fault })]);
      await scenario.play([MEMBER, deploy({ how, fault: refused('access') })]);
      expect([scenario.outcomes.at(-1)!.exitCode, membersOf(model, workload)]).toEqual([1, ['alice']]);
      await scenario.play([deploy()]);
      expect([scenario.outcomes.at(-1)!.exitCode, membersOf(model, workload)]).toEqual([0, []]);
    }),
  );
});

describe('a deploy that is stopped while it makes a service public', () => {
  it.each<Fault>([
    { kind: 'kill', ...GRANT },
    { kind: 'kill', ...GRANT, checkpoint: 1 },
    { kind: 'signal', ...GRANT },
  ])('is undone by a revert: %j', (fault) =>
    inModel(FLEET, async (scenario, model) => {
      await scenario.play([...SERVICE, MEMBER, PUBLIC, deploy({ fault })]);
      expect([scenario.outcomes.at(-1)!.exitCode === 0, isPublic(model)]).toEqual([false, true]);
      await scenario.play([MEMBER, PUBLIC, deploy()]);
      expect([scenario.outcomes.at(-1)!.exitCode, isPublic(model)]).toEqual([0, false]);
    }),
  );

  it('keeps its locks after SIGKILL, and then has plain cdktf refused until what it left is taken back', () =>
    inModel(FLEET, async (scenario, model) => {
      await scenario.play([...SERVICE, PUBLIC]);
      const wasKilled = kill(model, GRANT);
      await model.deploy({ changed: true });
      expect(wasKilled()).toBe(true);
      await scenario.play([{ kind: 'revert' }]);
      expect((await model.deploy({})).error).toContain('runway unlock canonical');
      expect(await model.bareErrors()).toEqual([expect.stringContaining('runway unlock canonical')]);

      await model.unlock();
      expect(await model.bareErrors()).toEqual([expect.stringMatching(/`allUsers`.*Run `runway deploy --changed`/)]);
      await scenario.play([deploy(), deploy({ how: 'bare' })]);
      expect(scenario.outcomes.slice(-2)).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }]);
    }));
});

describe('deploy A, while B adds `public`', () => {
  it.each(['changed', 'bare'] as const)('holds its lock from before it reads, so B (%s) changes nothing', (how) =>
    inModel(FLEET, async (scenario, model) => {
      const fault: Fault = { kind: 'overlap', at: 1, of: 'graphql', edit: { kind: 'public', workload }, how };
      await scenario.play([...SERVICE, MEMBER, deploy({ fault })]);
      expect(model.fleet.workloads[0]!.environments[0]!.service!.public).toBe(true);
      expect([scenario.outcomes.at(-1)!.exitCode, isPublic(model)]).toEqual([0, false]);
    }),
  );

  it('ends as its own inventory says when it fails its confirmation, and is run again after B', () =>
    inModel(FLEET, async (scenario, model) => {
      await scenario.play([...SERVICE, { kind: 'variable', workload }]);
      // Only the plan that confirms asks for the user after the first write.
      const { traffic } = model.sandbox;
      const before = traffic.count({ method: 'POST', path: '/variables' });
      const heal = traffic.before(({ path }) =>
        path.endsWith('/user') && traffic.count({ method: 'POST', path: '/variables' }) > before
          ? { reply: 502 }
          : undefined,
      );
      await scenario.play([deploy()]);
      heal();
      expect(scenario.outcomes.at(-1)!.stacks).toContain('canonical failed');
      expect(projectOf(model, workload).variable('LOG_LEVEL')).toBeDefined();

      await scenario.play([PUBLIC, MEMBER, deploy({ how: 'bare' })]);
      expect(isPublic(model)).toBe(true);
      await scenario.play([PUBLIC, MEMBER, deploy()]);
      expect([scenario.outcomes.at(-1)!.exitCode, isPublic(model), membersOf(model, workload)]).toEqual([0, false, []]);
    }));
});

it('finishes a new workload whose home has changed between two deploys that failed', () =>
  inModel(fleetWith({ api: 'canonical' }), async (scenario) => {
    await scenario.play([
      { kind: 'add', workload, instance: 'canonical' },
      deploy({ fault: { kind: 'signal', at: 1, of: 'GET /api/v4/user$' } }),
      { kind: 'change home', workload, instance: 'ops' },
      deploy({ fault: refused('files') }),
      deploy(),
    ]);
    expect(scenario.outcomes.slice(1)).toMatchObject([{ exitCode: 1 }, { exitCode: 1 }, { exitCode: 0 }]);
  }));

describe('a retry', () => {
  it('keeps the new accounts when `google_project` changes after its project was deleted, and Google is slow', () =>
    inModel(fleetWith({ web: 'ops' }), async (scenario, model) => {
      const change: Step[] = [{ kind: 'google project', workload }, deploy(), { kind: 'follow advice' }];
      await scenario.play([...SERVICE, ...change, deploy(), { kind: 'delete google project', workload }, ...change]);
      const before = model.sandbox.traffic.count({ method: 'POST', path: /serviceAccounts\/$/ });
      await scenario.play([deploy({ how: 'full', fault: { kind: 'slow accounts', applies: 3 } })]);
      expect(scenario.outcomes.at(-1)).toMatchObject({ exitCode: 0, failures: [] });
      // The runtime account, and a reconciler on each instance.
      expect(model.sandbox.traffic.count({ method: 'POST', path: /serviceAccounts\/$/ }) - before).toBe(3);
      expect(await model.drift()).toEqual([]);
    }));

  it.each([
    [1, 0],
    [Infinity, 1],
  ])('follows a rate limit once: %d refusals, exit code %d', (times, exitCode) =>
    inModel(FLEET, async (scenario) => {
      await scenario.play([MEMBER, deploy({ fault: { kind: 'rate limit', instance: 'canonical', after: 0, times } })]);
      expect(scenario.outcomes.at(-1)).toMatchObject({ exitCode });
    }),
  );
});
