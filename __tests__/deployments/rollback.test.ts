import { rollBack } from '../../lib/deployments/rollback';
import { rollbackLayout } from '../../lib/deployments/change-report';
import { renderText } from '../../lib/report/text';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { contextWith, ON_OPS, seedProject, TO_OPS } from '../guards/support';
import { addJob, deployJob, fleetWith, recordIn, seedReleases, storeRecord } from './support';

let sandbox: Sandbox;
let context: ReturnType<typeof contextWith>;
beforeEach(async () => {
  sandbox = await startSandbox(fleetWith(ON_OPS));
  context = contextWith({ ...sandbox.env });
});
afterEach(() => sandbox.stop());

const rollback = (request: object = {}, keys: object = {}) =>
  rollBack(fleetWith(keys), { workload: 'web', environment: 'production', ...request }, context);
const error = (exitCode: number, text: string) => ({ exitCode, message: expect.stringContaining(text) });
const started = () => sandbox.traffic.count({ method: 'POST', path: /\/pipeline$/ });

describe('modules that are pinned to reconciler 1.1.0', () => {
  it.each([
    [['web:1', 'web:2', 'web:bad', 'web:bad2'], 'web:2'],
    [['web:1', 'web:2', 'web:bad', 'web:3'], 'web:2'],
    [['web:1', 'web:2', 'web:3', 'web:3'], 'web:2'],
  ])('goes from %j to %s, and no further when it is repeated', async (images, image) => {
    const project = seedReleases(sandbox, images);
    expect(await rollback()).toMatchObject({ changed: true, image, previousImage: images.at(-1) });
    expect(project.pipelines.at(-1)!.inputs).toMatchObject({ environment: 'production', image });

    const again = await rollback();
    expect(again).toMatchObject({ changed: false, image });
    expect(renderText(rollbackLayout(again))).toMatch(/Nothing was done[^]*--to.*web:1/);
    expect(await rollback({ image: 'web:1' })).toMatchObject({ changed: true, image: 'web:1' });
    expect([started(), context.warn.mock.calls]).toEqual([2, []]);
  });

  it.each([[[]], [['web:1']], [['web:bad']]])('has nothing to roll back to after %j', async (images) => {
    seedReleases(sandbox, images);
    await expect(rollback()).rejects.toMatchObject(error(3, '--to IMAGE'));
    expect(await rollback({ image: 'web:0' })).toMatchObject({ changed: true, image: 'web:0' });
    expect(context.warn).toHaveBeenCalledWith(expect.stringContaining('not among the last images that passed'));
  });

  it("deploys the same image again after the rollback's job was killed", async () => {
    const project = seedReleases(sandbox, ['web:1', 'web:2', 'web:3']);
    const { runner } = project;
    project.runner = (pipeline) => deployJob(pipeline, { killed: true });
    await expect(rollback()).rejects.toMatchObject(error(1, 'production has web:2, with the result "interrupted"'));
    project.runner = runner;
    expect(await rollback()).toMatchObject({ changed: true, image: 'web:2' });
  });
});

it('takes --to once the only record is that of reconciler 1.0.0, which lists no earlier image', async () => {
  const project = seedReleases(sandbox, ['web:1', 'web:2'], { legacy: true });
  project.runner = (pipeline) => deployJob(pipeline);
  await expect(rollback()).rejects.toMatchObject(error(3, '--to IMAGE'));
  expect(await rollback({ image: 'web:1' })).toMatchObject({ changed: true, image: 'web:1' });
});

it('goes back once when two people run it at the same time', async () => {
  const project = seedReleases(sandbox, ['web:1', 'web:2', 'web:3']);
  expect(await Promise.all([rollback(), rollback()])).toMatchObject([{ image: 'web:2' }, { image: 'web:2' }]);
  expect(recordIn(project)).toMatchObject({ image: 'web:2', status: 'passed' });
});

it('warns that the image is not the cause when it had passed before it failed, and then stays on it', async () => {
  const project = seedReleases(sandbox, ['web:1', 'web:2']);
  storeRecord(project, { ...recordIn(project), status: 'failed' });
  expect(await rollback()).toMatchObject({ changed: true, image: 'web:2' });
  expect(context.warn).toHaveBeenCalledWith(expect.stringContaining('revert that'));
  expect(await rollback()).toMatchObject({ changed: false, image: 'web:2' });
});

it('keeps a good image when the failed release never applied', async () => {
  addJob(seedReleases(sandbox, ['web:1', 'web:2']).addPipeline('failed'), 'failed');
  await expect(rollback()).rejects.toMatchObject(error(3, '--to web:1'));
  expect(started()).toBe(0);
});

it.each([
  [{ image: '' }, {}, error(2, 'is not an image')],
  [{ image: 'last' }, {}, error(2, 'is not an image')],
  [{ image: "web:1'; id" }, {}, error(2, 'is not an image')],
  [{ environment: 'prodution' }, {}, error(2, 'Did you mean "production"?')],
  [{}, { modules: {} }, error(2, 'revert it in the inventory')],
  [{}, { modules: undefined, pipeline: 'external' }, error(2, 'its own pipeline')],
  [{}, { retiring: true }, error(3, 'is retiring')],
  [{}, {}, error(1, 'no deployment project')],
])('refuses %j for a workload with %j', async (request, keys, expected) => {
  await expect(rollback(request, keys)).rejects.toMatchObject(expected);
});

it('stops at a change lock, unless it is told to override it', async () => {
  const project = seedReleases(sandbox, ['web:1', 'web:bad']);
  project.setVariable('RUNWAY_CHANGE_LOCK', 'Audit week', { environment_scope: 'production' });
  await expect(rollback()).rejects.toMatchObject(error(3, 'Audit week'));
  await rollback({ overrideChangeLock: true });
  expect([started(), project.pipelines.at(-1)!.inputs.override_change_lock]).toEqual([1, 'true']);
});

it('passes only the inputs that the CI file declares', async () => {
  const project = seedReleases(sandbox, ['web:1', 'web:bad']);
  project.commit({ '.gitlab-ci.yml': 'stages: [test]' });
  await expect(rollback()).rejects.toMatchObject(error(1, 'Run `runway deploy`'));
  project.commit({ '.gitlab-ci.yml': 'spec: { inputs: { environment: {}, image: {} } }\n---\nstages: [test]' });
  await rollback();
  expect(project.pipelines.at(-1)!.inputs).toEqual({ environment: 'production', image: 'web:1' });
});

it('asks canonical nothing about a workload on ops', async () => {
  seedReleases(sandbox, ['web:1', 'web:bad'], { instance: 'ops' });
  await rollback({}, ON_OPS);
  expect(sandbox.traffic.count({ service: 'canonical' })).toBe(0);
});

it('runs on the source before a move begins, and refuses while the move is under way', async () => {
  const source = seedReleases(sandbox, ['web:1', 'web:bad']);
  seedProject(sandbox, 'ops', { names: 'canonical' });
  expect(await rollback({}, TO_OPS)).toMatchObject({ changed: true });
  source.state('production').lockAs(source.gitlab.deployer.user, 'runway-fence:web');
  await expect(rollback({ image: 'web:0' }, TO_OPS)).rejects.toMatchObject(error(3, 'finish or abort the move'));
  source.setVariable('RUNWAY_CI_DEPLOY_ENV', 'ops');
  await expect(rollback({ image: 'web:0' }, TO_OPS)).rejects.toMatchObject(error(3, 'No project of web deploys now'));
  expect(started()).toBe(1);
});

describe('a pipeline', () => {
  let project;
  beforeEach(() => (project = seedReleases(sandbox, ['web:1', 'web:bad'])));

  it('that needs an approval is waited for until a person gives it', async () => {
    project.runner = () => 'manual';
    context.progress.mockImplementation((message) => {
      if (!message.includes('needs an approval')) return;
      project.runner = (pipeline) => deployJob(pipeline);
      project.pipelines.at(-1).start();
    });
    expect(await rollback()).toMatchObject({ changed: true });
  });

  it('is left as it is when the time is up', async () => {
    project.runner = () => 'manual';
    context.env.RUNWAY_ROLLBACK_WAIT_SECONDS = '1';
    await expect(rollback()).rejects.toMatchObject(error(3, 'still waits for an approval'));
    expect(project.pipelines.at(-1).status).toBe('manual');
  });

  it('that would delete something names the job that confirms it', async () => {
    project.runner = () => {
      storeRecord(project, { ...recordIn(project), held: ['module.app.disk'] });
      return 'failed';
    };
    await expect(rollback()).rejects.toMatchObject(error(3, 'run the job confirm:production'));
  });

  it.each(['success', 'failed', 'canceled'])('that ends as %s without deploying is no rollback', async (status) => {
    project.runner = () => status;
    await expect(rollback()).rejects.toMatchObject(error(1, 'production has web:bad'));
  });

  it('is still waited for after GitLab was away', async () => {
    sandbox.traffic.inject({ path: /\/pipelines\/\d+$/ }, { reply: 503, headers: { 'Retry-After': '0' } }, 6);
    expect(await rollback()).toMatchObject({ changed: true });
    expect(context.progress).toHaveBeenCalledWith(expect.stringContaining('Still waiting'));
  });

  it('is not started twice when the reply is lost', async () => {
    sandbox.traffic.inject({ method: 'POST', path: /\/pipeline$/ }, { reply: 502, takeEffect: true }, 1);
    await expect(rollback()).rejects.toMatchObject(error(1, 'may have started all the same'));
    await project.pipelines.at(-1).settled();
    expect([await rollback(), started()]).toMatchObject([{ changed: false, image: 'web:1' }, 1]);
  });
});
