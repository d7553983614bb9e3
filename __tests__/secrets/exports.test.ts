import { deploymentsExitCode, readDeployments } from '../../lib/deployments/read';
import { deploymentsLayout } from '../../lib/deployments/render';
import { manifestOf } from '../../lib/generated/environment-file';
import { publishValues } from '../../lib/reconcile/exports';
import { importsForDestroy, readImports } from '../../lib/reconcile/imports';
import { plannedRecord, recordWithLiveInputs } from '../../lib/reconcile/planned-record';
import { passedRecord, recordText, startedRecord } from '../../lib/reconcile/record';
import { render } from '../../lib/report/format';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { contextWith, planningEnv, seedProject, stateWith } from '../guards/support';
import { db } from '../reconcile/fixtures';
import { fleetOf } from '../support/inventory';
import { envWith, exportsOf, NEW_RECONCILER } from './support';

const [ADMIN, ACCESSOR, VIEWER] = ['admin', 'secretAccessor', 'viewer'].map((role) => `roles/secretmanager.${role}`);
const inputs = { id: { $import: 'network.id' }, zone: { $import: 'network.zone' } };
const fleet = fleetOf({
  defaults: NEW_RECONCILER,
  inventory: [
    { name: 'network', project_id: 5, modules: { vpc: db() }, exports: { id: 'vpc.id', zone: 'vpc.zone' } },
    { name: 'web', project_id: 101, modules: { app: db('v1.0.0', { inputs }) } },
  ],
});
const consumer = manifestOf(fleet.workloads[1], fleet.workloads[1].environments[0], 'canonical');

let sandbox: Sandbox;
let published: ReturnType<typeof exportsOf>;
beforeEach(async () => {
  sandbox = await startSandbox(fleet);
  published = exportsOf(sandbox, 'network');
  await published.create();
});
afterEach(() => sandbox.stop());

describe('publishing', () => {
  function publish(id: string, role = ADMIN) {
    const env = envWith(sandbox, role);
    return publishValues({ env, progress: () => {} }, published.name, { id }, env);
  }

  it('adds a version only when the values differ from the latest', async () => {
    for (const id of ['1', '1', '2', '1']) await publish(id);
    expect(await publish('1')).toBe('The exports have not changed since version 3.');
    expect(await published.values()).toEqual(['{"id":1}', '{"id":2}', '{"id":1}']);
  });

  it.each([true, false])('adds one version when a reply is lost (request carried out: %s)', async (takeEffect) => {
    sandbox.traffic.inject({ path: ':addVersion' }, { reply: 'drop', takeEffect }, 1);
    expect(await publish('1')).toContain('Published version 1');
    expect(await published.values()).toEqual(['{"id":1}']);
  });

  it.each(['disable', 'destroy'] as const)('publishes again after someone chose to %s the latest', async (verb) => {
    await publish('1');
    await published.change(1, verb);
    expect(await publish('1')).toContain('Published version 2');
  });

  it('takes 64 KiB and no more, and names the largest export', async () => {
    const ofSize = (bytes: number) => JSON.stringify('x'.repeat(bytes - '{"id":""}'.length));
    await publish(ofSize(65_536));
    await expect(publish(ofSize(65_537))).rejects.toThrow(/65,537 bytes.*64 KiB. The largest is id/);
  });

  it('says how to restore a grant that is missing', async () => {
    await expect(publish('1', ACCESSOR)).rejects.toThrow('`runway deploy`');
  });
});

describe('importing', () => {
  const read = (role = ACCESSOR) => readImports(consumer, envWith(sandbox, role));

  it('takes the names that it uses from the latest version, unchanged', async () => {
    await published.add('{"id":"old","zone":"old"}');
    await published.add('{"id":9007199254740993123,"other":1,"zone":null}');
    expect(await read()).toMatchObject({
      values: '{"network":{"id":9007199254740993123,"zone":null}}',
      versions: { network: 2 },
    });
  });

  it.each([
    [[], 'network has not published id, zone in staging'],
    [['{"id":1}'], 'Version 1 of the exports of network in staging lacks zone'],
    [['{"id":1,"zone":'], 'was not written by a deploy job'],
  ])('stops the job when the versions are %j', async (versions, cause) => {
    for (const version of versions) await published.add(version);
    const error = await read().catch((thrown) => thrown);
    expect(error).toMatchObject({ exitCode: 3, message: expect.stringContaining(cause) });
    expect(error.message).toContain('Run a pipeline of network that deploys staging');
  });

  it('never falls back to an older version', async () => {
    await published.add('{"id":1,"zone":1}');
    await published.change(await published.add('{"id":2,"zone":2}'), 'disable');
    await expect(read()).rejects.toThrow('disabled or destroyed');
  });

  it('waits for a grant that is new', async () => {
    await expect(read(VIEWER)).rejects.toMatchObject({ reason: expect.stringContaining('the exports of network') });
  });

  it.each([
    [ACCESSOR, '{"network":{"id":"applied","zone":"published"}}', []],
    [VIEWER, '{"network":{"id":"applied","zone":null}}', ['network.zone']],
  ])('destroys with what was applied, and then with what %s can read', async (role, values, missing) => {
    await published.add('{"id":"published","zone":"published"}');
    const facts = { managedResources: 1, modules: ['app'], imports: '{"network":{"id":"applied"}}' };
    const job = { manifest: consumer, warn: () => {} };
    expect(await importsForDestroy(job, facts, envWith(sandbox, role))).toMatchObject({ values, missing });
  });
});

function started(version: number, previous?, time = '2026-01-01T00:00:00Z') {
  const request = { time, file: 'file', rollback: false };
  const record = startedRecord(consumer, undefined, previous, [], request);
  return recordWithLiveInputs(record, previous, { imports: { network: version } }, request);
}

it('counts a job that reads a new version as a new deployment, and one that does not as a repeat', () => {
  const previous = passedRecord(started(1), consumer);
  const planned = (version: number) => plannedRecord(started(version, previous, 'later'), previous);
  expect(recordText(planned(1))).toBe(recordText(previous));
  expect(planned(2)).toMatchObject({ status: 'deploying', time: 'later', imports: { network: 2 } });
});

describe('runway deployments', () => {
  beforeEach(async () => {
    const runway = { value: recordText(passedRecord(started(1), consumer)), type: 'string' };
    seedProject(sandbox, 'canonical')
      .state('staging')
      .put(stateWith(1, { outputs: { runway } }));
    await published.add('{}');
  });

  async function deployments(env = {}) {
    const report = await readDeployments(fleet, { names: ['web'] }, contextWith({ ...planningEnv(sandbox), ...env }));
    const text = render(report, 'text', deploymentsLayout);
    return { imports: report.deployments[0].imports, text, exitCode: deploymentsExitCode(report) };
  }

  it('shows the read-only identity that a consumer is behind, by version numbers alone', async () => {
    const before = await deployments();
    expect(before.imports).toEqual([{ workload: 'network', deployed: 1, published: 1, behind: false }]);
    expect(before.text).toMatch(/web in production\n +It imports from `network`, which has published nothing yet/);

    await published.add('{}');
    const { imports, text, exitCode } = await deployments();
    expect(imports).toEqual([{ workload: 'network', deployed: 1, published: 2, behind: true }]);
    expect(text).toMatch(
      /staging +passed \(behind\)[^]*published version 2 of its exports, and this deployment read version 1/,
    );
    expect([exitCode, sandbox.traffic.count({ path: ':access' })]).toEqual([0, 0]);
  });

  it('still reports the deployment to someone who has no Google credentials', async () => {
    const { imports, text, exitCode } = await deployments({ GOOGLE_OAUTH_ACCESS_TOKEN: undefined, HOME: undefined });
    expect(imports).toEqual([
      { workload: 'network', deployed: 1, problem: expect.stringContaining('no Google credentials') },
    ]);
    expect(text).toMatch(/staging +passed [^]*is unknown/);
    expect(exitCode).toBe(0);
  });
});
