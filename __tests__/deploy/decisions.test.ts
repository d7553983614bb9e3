import { findLockedHomes } from '../../lib/deploy/moves';
import { deployExitCode } from '../../lib/deploy/report';
import { deployOwnStacks } from '../../lib/deploy/stacks';
import { workloadResults } from '../../lib/deploy/workload-results';
import { gitlabClients } from '../../lib/gitlab/client';
import { nothingApplied } from '../../lib/terraform/apply-log';
import { startSandbox } from '../../sandbox/sandbox';
import { contextWith, seedProject, stateWith } from '../guards/support';
import { fleetOf } from '../support/inventory';
import { synthesize } from '../support/synth';

const stack = (name: string, result = 'deployed', applied = {}): any => ({
  stack: name,
  result,
  applied: { ...nothingApplied(), ...applied },
});

test.each([
  ['everything is deployed', {}, 0],
  ['a home is locked, as a running job leaves it', { lockedHomes: [{}] }, 0],
  ['a guard blocks', { review: { blocked: true }, stacks: [] }, 3],
  ['a stack fails', { stacks: [stack('canonical', 'failed')] }, 1],
  ['a workload fails alone', { failures: [{}] }, 1],
  ['only the part on an instance that was not selected waits', { waiting: [{ whole: false }] }, 0],
  ['a change waits whole', { waiting: [{ whole: true }] }, 1],
  ['a move is not started', { migrations: [{ result: 'skipped' }] }, 1],
  ["a cluster's events are blocked", { lifecycle: { clusters: [{ problem: 'No.', blocked: true }] } }, 3],
  ["a cluster's handler fails", { lifecycle: { clusters: [{ problem: 'No.', blocked: false }] } }, 1],
  ['the ledger cannot be read', { lifecycle: { clusters: [], problem: 'No.' } }, 1],
])('the exit code when %s', (_, differences, code) => {
  const report: any = {
    review: { blocked: false },
    stacks: [stack('canonical')],
    failures: [],
    waiting: [],
    recovered: [],
    migrations: [],
    lifecycle: { clusters: [] },
  };
  expect(deployExitCode({ ...report, ...differences })).toBe(code);
});

test("a stack of the app's own starts only after all that it depends on are deployed", async () => {
  const facts: any = { ownStacks: [{ stack: { name: 'mine', dependencies: ['canonical', 'ops'] } }] };
  const tools: any = { signal: new AbortController().signal, apply: async () => ({ applied: {}, errors: [] }) };
  const results = [[], [stack('ops', 'failed')], [stack('ops')]].map(
    async (ops) => (await deployOwnStacks(facts, [stack('canonical'), ...ops], tools, contextWith({}))).at(-1)!.result,
  );
  expect(await Promise.all(results)).toEqual(['skipped', 'skipped', 'deployed']);
});

test('the results name each workload with its role and its new accounts', () => {
  const fleet = fleetOf();
  const instances = [{ instance: 'canonical', config: synthesize(fleet).canonical }];
  const applied = {
    created: ['google_service_account.web__runtime-staging', 'google_iam_workload_identity_pool.identity_pool'],
    destroyed: ['gitlab_project.old__project'],
  };
  expect(workloadResults([stack('canonical', 'deployed', applied)], fleet, instances as any)).toMatchObject([
    { workload: 'old', role: 'removed', accounts: [] },
    {
      workload: 'web',
      role: 'home',
      accounts: [{ purpose: 'runtime-staging', email: expect.stringMatching(/^run-web-/) }],
    },
  ]);
});

test('a locked home is reported, and one that cannot be read only warns', async () => {
  const fleet = fleetOf();
  const sandbox = await startSandbox(fleet);
  try {
    const context = contextWith(sandbox.env);
    const find = () => findLockedHomes(fleet.workloads, gitlabClients(fleet.platform.instances, sandbox), context);
    expect(await find()).toEqual([]);
    expect(context.warn).toHaveBeenCalledTimes(1);
    seedProject(sandbox, 'canonical', { states: { staging: stateWith(1) }, fenced: true });
    expect(await find()).toEqual([{ workload: 'web', instance: 'canonical', states: ['staging'] }]);
  } finally {
    await sandbox.stop();
  }
});
