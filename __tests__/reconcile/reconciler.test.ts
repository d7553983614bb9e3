import { tmpdir } from 'node:os';
import { gitlabFor } from '../../lib/gitlab/client';
import { apply, destroy, plan } from '../../lib/reconcile/reconciler';
import { recordText, startedRecord } from '../../lib/reconcile/record';
import { readFacts } from '../../lib/reconcile/state';
import { parsePlan } from '../../lib/terraform/plan';
import { terraform } from '../../lib/terraform/run';
import { startSandbox } from '../../sandbox/sandbox';
import { db, fleetWith, manifestWith, recordAfter } from './fixtures';

/* Each test says what Terraform plans. reconcile.e2e.test.ts runs the real one. */
jest.mock('../../lib/terraform/run');
jest.mock('../../lib/runtime/images/copy');
jest.mock('../../lib/terraform/plan', () => ({
  ...jest.requireActual('../../lib/terraform/plan'),
  parsePlan: jest.fn(),
}));

jest.mock('node:timers/promises', () => ({
  ...jest.requireActual('node:timers/promises'),
  setTimeout: async () => {},
}));

const at = (version, more = {}) => ({ ...manifestWith({ modules: { db: db(version) } }), ...more });
const deletes = (...addresses) =>
  jest.mocked(parsePlan).mockReturnValue(addresses.map((address) => ({ address, action: 'delete', attributes: [] })));
const commands = () =>
  jest
    .mocked(terraform)
    .mock.calls.map(([args]) => args.join(' '))
    .filter((line) => !line.startsWith('show'));
const applied = () => commands().includes('apply runway.tfplan');

let sandbox, project;
const fleet = fleetWith();
beforeEach(async () => {
  sandbox = await startSandbox(fleet);
  project = sandbox.gitlab('canonical').addProject('platform/runway/deployments/web');
  jest.mocked(terraform).mockReset();
  deletes();
});
afterEach(() => sandbox.stop());

function job(manifest = at('v1.1.0'), env = {}): any {
  return {
    cwd: tmpdir(),
    env: { PATH: process.env.PATH, RUNWAY_CI_DEPLOY_ENV: 'canonical', GOOGLE_OAUTH_ACCESS_TOKEN: 'token', ...env },
    file: '{}',
    manifest,
    gitlab: gitlabFor(fleet.platform.instances[0], sandbox),
    state: { project: project.id, name: 'staging' },
    print() {},
    progress() {},
  };
}

/** A state with one resource. */
function putState(record = recordAfter(at('v1.0.0'))) {
  const outputs = record ? { runway: { value: recordText(record) } } : {};
  const resources = [{ module: 'module.db', mode: 'managed', instances: [{}] }];
  project.state('staging').put(JSON.stringify({ version: 4, serial: 1, lineage: 'one', outputs, resources }));
}
const stored = async () => (await readFacts(job().gitlab, job().state)).record;

it('records a version as passed once it is applied and checked', async () => {
  putState();
  await apply(job(), {});
  expect(applied()).toBe(true);
  expect(await stored()).toMatchObject({ status: 'passed', modules: { db: { passed: ['v1.1.0', 'v1.0.0'] } } });
});

it.each(['apply', 'check'])('records a failed %s, and does not count the version as passed', async (failing) => {
  putState();
  jest
    .mocked(terraform)
    .mockImplementation(async ([verb]) => (verb === failing ? Promise.reject(new Error('failed')) : ''));
  const checks = failing === 'check' ? [{ command: ['false'] }] : [];
  await expect(apply(job(at('v1.1.0', { checks })), {})).rejects.toThrow('failed');
  expect(await stored()).toMatchObject({
    status: 'failed',
    modules: { db: { version: 'v1.1.0', passed: ['v1.0.0'] } },
  });
});

it('deletes only what an earlier job has shown and a person has confirmed', async () => {
  putState();
  deletes('a.one');
  await expect(apply(job(), { confirm: true })).rejects.toThrow('a.one');
  await expect(apply(job(), {})).rejects.toThrow('run the manual job confirm:staging.');
  deletes('a.one', 'a.two');
  await expect(apply(job(), { confirm: true })).rejects.toThrow('confirm:staging again');
  expect(applied()).toBe(false);

  await apply(job(), { confirm: true });
  expect(applied()).toBe(true);
  expect((await stored())?.held).toBeUndefined();
});

it('plans without a lock, and writes nothing', async () => {
  putState();
  deletes('a.one');
  await plan(job(), {});
  expect(commands()).toEqual(['init', 'plan -out=runway.tfplan -lock=false']);
  expect(await stored()).toEqual(recordAfter(at('v1.0.0')));
});

it.each([
  ['a new major version', () => apply(job(at('v2.0.0')), {}), 'from `v1.0.0` to `v2.0.0`'],
  ['to deploy a retiring workload', () => apply(job(at('v1.0.0', { retiring: true })), {}), 'web is retiring'],
  ['to destroy a workload that is not retiring', () => destroy(job()), 'web is not retiring'],
])('refuses %s before Terraform runs', async (_, run, message) => {
  putState();
  await expect(run()).rejects.toThrow(message);
  expect(commands()).toEqual([]);
});

it('takes over a state that it never deployed only when told to', async () => {
  putState(null);
  await expect(apply(job(), {})).rejects.toThrow('that the reconciler never deployed');
  await apply(job(undefined, { RUNWAY_ADOPT_STATE: 'true' }), {});
  expect((await stored())?.status).toBe('passed');
});

it('waits for the first image, and then keeps the last one', async () => {
  putState();
  const needsImage = job(at('v1.0.0', { needsImage: true }));
  await apply(needsImage, {});
  expect(commands()).toEqual([]);
  await apply(needsImage, { image: 'registry.example.com/web:1' });
  await apply(needsImage, {});
  expect((await stored())?.image).toBe('registry.example.com/web:1');
});

it('destroys a retiring workload, unless nothing is left of it', async () => {
  const retiring = job(at('v1.0.0', { retiring: true }));
  await destroy(retiring);
  expect(commands()).toEqual([]);
  putState();
  await destroy(retiring);
  expect(commands()).toEqual(['init', 'plan -out=runway.tfplan -destroy', 'apply runway.tfplan']);
});

describe('a 403 from Google', () => {
  const FORBIDDEN = 'terraform apply failed:\nError: googleapi: Error 403: Permission denied';
  /** Starts a job whose first applies are refused. */
  function refused(times: number, env = {}) {
    jest.mocked(terraform).mockImplementation(async ([verb]) => {
      if (verb === 'apply' && times-- > 0) throw new Error(FORBIDDEN);
      return '';
    });
    const progress = jest.fn();
    const pauses = () => progress.mock.calls.flatMap(([line]) => /again in (\d+) s/.exec(line)?.[1] ?? []).map(Number);
    return { pauses, done: apply({ ...job(undefined, env), progress }, {}) };
  }

  it('is waited out, with a new plan each time, until a deployment has passed', async () => {
    putState(startedRecord(at('v1.1.0'), undefined, undefined, []));
    const { pauses, done } = refused(2);
    await done;
    expect(pauses()).toEqual([5, 10]);
    expect(commands().filter((command) => command.startsWith('plan'))).toHaveLength(3);
    expect((await stored())?.status).toBe('passed');
  });

  it('fails the job once the pauses add up to the limit', async () => {
    putState(startedRecord(at('v1.1.0'), undefined, undefined, []));
    const { pauses, done } = refused(Infinity, { RUNWAY_GOOGLE_WAIT_SECONDS: '120' });
    await expect(done).rejects.toThrow(FORBIDDEN);
    expect(pauses()).toEqual([5, 10, 20, 40, 45]);
    expect((await stored())?.status).toBe('failed');
  });

  it('fails a later deployment at once', async () => {
    putState();
    const { pauses, done } = refused(1);
    await expect(done).rejects.toThrow(FORBIDDEN);
    expect(pauses()).toEqual([]);
  });
});
