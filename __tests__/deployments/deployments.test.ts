import { withFailedDeployments } from '../../lib/deployments/failures';
import { deploymentsExitCode, readDeployments } from '../../lib/deployments/read';
import { deploymentsLayout } from '../../lib/deployments/render';
import { fleetLayout } from '../../lib/migration/render-status';
import { readStatus, statusExitCode } from '../../lib/migration/status-report';
import { render } from '../../lib/report/format';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { contextWith, ON_OPS, planningEnv, seedProject, stateWith, TO_OPS } from '../guards/support';
import { addJob, deployJob, fleetWith, recordIn, seedReleases, storeRecord } from './support';

let sandbox: Sandbox;
beforeEach(async () => {
  sandbox = await startSandbox(fleetWith(ON_OPS));
});
afterEach(() => sandbox.stop());

/** Always with the read-only identity. */
async function deployments(keys: object = {}, names = ['web']) {
  const report = await readDeployments(fleetWith(keys), { names }, contextWith(planningEnv(sandbox)));
  const [text, json, markdown] = (['text', 'json', 'markdown'] as const).map((format) =>
    render(report, format, deploymentsLayout),
  );
  const rows = report.deployments;
  return { rows, production: rows.at(-1)!, text, json, markdown, exitCode: deploymentsExitCode(report) };
}

describe.each([
  ['reconciler 1.1.0', false],
  ['reconciler 1.0.0', true],
])('with the record of %s', (_, legacy) => {
  it('shows the image, the pins, the result, the time and the pipeline, and nothing else of the state', async () => {
    const project = seedReleases(sandbox, ['web:1', 'web:bad'], { legacy });
    const { id, url } = project.pipelines.at(-1)!;
    addJob(project.addPipeline('manual'), 'blocked');
    const { rows, text, json, markdown, exitCode } = await deployments();
    expect(rows).toEqual([
      { workload: 'web', environment: 'staging', instance: 'canonical', result: 'none' },
      {
        workload: 'web',
        environment: 'production',
        instance: 'canonical',
        result: 'failed',
        image: 'web:bad',
        pins: { reconciler: '1.1.0', modules: { app: 'v1.2.0' } },
        time: expect.stringMatching(/^\d{4}-/),
        pipeline: { id, url },
      },
    ]);
    expect(text).toMatch(/web +production +failed +web:bad +app v1.2.0, reconciler 1.1.0 +[\d-]+ [\d:]+ UTC +#\d+/);
    expect(markdown).toContain('`runway rollback web --env production`');
    expect(json).not.toContain('state-secret');
    expect(exitCode).toBe(0);
  });

  it('tells a job that was killed from one that still deploys', async () => {
    const project = seedReleases(sandbox, ['web:1'], { legacy });
    deployJob(project.addPipeline('failed', { inputs: { image: 'web:2' } }), { legacy, killed: true });
    expect((await deployments()).production).toMatchObject({ result: 'interrupted', failedJob: undefined });
    project.deployments.at(-1)!.status = 'running';
    expect((await deployments()).production.result).toBe('deploying');
  });

  it('counts a later job that failed before it applied anything', async () => {
    const project = seedReleases(sandbox, ['web:1'], { legacy });
    addJob(project.addPipeline('failed'), 'failed');
    const [passed, failed] = project.pipelines.map(({ id }) => ({ id }));
    const { production, text } = await deployments();
    expect(production).toMatchObject({ result: 'failed', pipeline: passed, failedJob: { pipeline: failed } });
    expect(text).toContain('applied nothing');
  });
});

it('shows a change lock as text, and what it refused', async () => {
  const project = seedReleases(sandbox, ['web:1']);
  const reason = 'Audit, ask @all\n/close';
  project.setVariable('RUNWAY_CHANGE_LOCK', reason, { environment_scope: 'production' });
  const refused = project.addPipeline('failed');
  addJob(refused, 'failed');
  const refusal = {
    pipeline: { instance: 'canonical', id: refused.id },
    time: '2030-01-02T03:04:05Z',
    image: 'web:2',
    reason,
  };
  storeRecord(project, { ...recordIn(project), refused: [refusal] });
  const { rows, text, markdown } = await deployments();
  expect(rows).toMatchObject([{ changeLock: undefined }, { changeLock: reason, failedJob: undefined }]);
  expect(text).toMatch(/passed \(locked\)[^]*refused web:2 at 2030-01-02 03:04 UTC/);
  expect(markdown).toContain('`Audit, ask @all\\n/close`');
});

it("shows a module's tag as it is written, prefix included", async () => {
  const project = seedReleases(sandbox, ['web:1']);
  storeRecord(project, {
    ...recordIn(project),
    modules: { vpc: { version: 'v1.2.0', ref: 'vpc-v1.2.0', passed: [] } },
  });
  expect((await deployments()).production.pins?.modules).toEqual({ vpc: 'vpc-v1.2.0' });
});

it('shows deletions that wait for a confirmation', async () => {
  const project = seedReleases(sandbox, ['web:1']);
  storeRecord(project, { ...recordIn(project), held: ['module.app.disk'] });
  expect((await deployments()).text).toMatch(/production +held[^]*deletes 1 resource .* `confirm:production`/);
});

it('links to the pipeline that holds the deletions, though an older job has failed since', async () => {
  const project = seedReleases(sandbox, ['web:1']);
  const [older, holding] = [project.addPipeline('failed'), project.addPipeline('failed')];
  addJob(holding, 'failed');
  storeRecord(project, { ...recordIn(project), held: ['module.app.disk'] });
  addJob(older, 'failed');
  const { text } = await deployments();
  expect(text).toContain(`\`confirm:production\`. ${holding.url}`);
  expect(text).toMatch(new RegExp(`production +held .*#${holding.id}`));
});

it('claims no image where nothing takes one, and reads nothing of an external pipeline', async () => {
  seedReleases(sandbox, ['web:1']);
  expect((await deployments({ modules: {} })).production).toMatchObject({ result: 'passed', image: undefined });
  sandbox.traffic.reset();
  expect((await deployments({ modules: undefined, pipeline: 'external' })).production.result).toBe('external');
  expect(sandbox.traffic.count({ path: '/projects' })).toBe(0);
});

it('says so when it sees no project', async () => {
  expect((await deployments()).text).toContain('no deployment project that the token can see');
});

it('reads the project that deploys now while a move is declared, and none in the middle of the cutover', async () => {
  const source = seedReleases(sandbox, ['web:1']);
  seedProject(sandbox, 'ops', { names: 'canonical' });
  expect((await deployments(TO_OPS)).production).toMatchObject({ instance: 'canonical', image: 'web:1' });
  source.setVariable('RUNWAY_CI_DEPLOY_ENV', 'ops');
  expect((await deployments(TO_OPS)).production.problem).toContain('runway status web');
});

it('reports what ops has, and exits with 1, while canonical is down', async () => {
  seedReleases(sandbox, ['web:1'], { instance: 'ops' });
  sandbox.traffic.inject({ service: 'canonical' }, { reply: 503, headers: { 'Retry-After': '0' } });
  const { rows, text, exitCode } = await deployments(ON_OPS, []);
  expect(rows.map(({ result }) => result)).toEqual(['unknown', 'unknown', 'none', 'passed']);
  expect(text.match(/on canonical: it answered 503/g)).toHaveLength(1);
  expect([exitCode, sandbox.traffic.count({ service: 'canonical', path: '/projects' })]).toEqual([1, 0]);
});

it('loses only the row of a state that it cannot read', async () => {
  seedReleases(sandbox, ['web:1'])
    .state('staging')
    .put(stateWith(1, { encrypted_data: 'x' }));
  expect(await deployments()).toMatchObject({
    rows: [{ result: 'unknown', problem: expect.stringContaining('encrypted') }, { result: 'passed' }],
    exitCode: 1,
  });
});

it('is mentioned by the status when it failed, which changes neither the phase nor the exit code', async () => {
  seedReleases(sandbox, ['web:1', 'web:bad'])
    .state('staging')
    .put(stateWith(1, { encrypted_data: 'x' }));
  seedProject(sandbox, 'canonical', { workload: 'api' });
  const context = contextWith(planningEnv(sandbox));
  const plain = await readStatus(fleetWith(), { names: [] }, context);
  const report = await withFailedDeployments(plain, fleetWith(), context);
  expect(report.workloads).toEqual([plain.workloads[0], { ...plain.workloads[1], failedDeployments: ['production'] }]);
  expect(render(report, 'text', fleetLayout)).toMatch(
    /failed in production. Run `runway deployments web`[^]*2 settled, 1 with a failed/,
  );
  expect(statusExitCode(report)).toBe(0);
});
