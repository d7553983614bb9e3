import { setTimeout } from 'node:timers/promises';
import { cancelJob } from '../../sandbox/gitlab/jobs';
import { deploymentByHand } from '../reconcile/deployment';
import { createWorld, type World } from '../support/world';

/* A service without modules, whose production needs approval and whose tag is reused. Each test goes on from the one before. */

let world: World;
let web: ReturnType<typeof deploymentByHand>;
let main: string, first: string, second: string;

beforeAll(async () => {
  world = await createWorld();
  web = deploymentByHand(world, 'web', {
    reconciler: { version: '2.0.0' },
    regions: ['us-east1'],
    service: {},
    environments: { production: { approval: true, service: { secrets: ['API_KEY'] } } },
  });
  web.secretIn('production', 'API_KEY').addVersion('first-value');
  main = web.image('main');
});
afterAll(() => world.close());

function serving(environment: string) {
  const service = web.serviceIn(environment);
  return Object.keys(service.serving).map((id) => service.findRevision(id)!.digest);
}
const passed = (text: string) => ({ status: 'success', log: expect.stringContaining(text) });

it("gives production staging's digest, although the tag is pushed again in between", async () => {
  const { registry, traffic } = world.sandbox;
  first = await registry.push(main);
  const unhook = traffic.after(async ({ method }) => {
    if (method !== 'PATCH') return;
    unhook();
    second = await registry.push(main);
  });
  const pipeline = await web.project.runPipeline({ source: 'web', inputs: { image: main } });
  expect(pipeline.job('plan:production')).toMatchObject(passed('Planned production'));
  expect(await pipeline.play('deploy:production')).toMatchObject(passed('Deployed production'));

  expect((await registry.find(main))?.digest).not.toBe(first);
  expect([serving('staging'), serving('production')]).toEqual([[first], [first]]);
});

describe('a plan that waits for approval', () => {
  let pipeline;

  it('has written nothing to GitLab, Google or a registry', async () => {
    world.sandbox.traffic.reset();
    pipeline = await web.project.runPipeline({ source: 'web', inputs: { image: main, environment: 'production' } });
    expect(pipeline.job('plan:production')).toMatchObject(passed(second));
    const requests = world.sandbox.traffic.log.filter(({ service }) => service !== 'proxy');
    expect(requests.map(({ path }) => path).join()).toMatch(/terraform\/state\/production.*\/revisions/);
    expect(requests.filter(({ method }) => !['GET', 'HEAD'].includes(method))).toEqual([]);
  });

  it('is not applied once something has changed, and the job shows what', async () => {
    web.secretIn('production', 'API_KEY').addVersion('second-value');
    const { generation } = web.serviceIn('production');
    expect(await pipeline.play('deploy:production')).toMatchObject({
      status: 'failed',
      log: expect.stringMatching(/no longer the plan that was approved[^]*runway_service.*: other values for template/),
    });
    expect(web.serviceIn('production').generation).toBe(generation);
  });

  it('is applied once it has been shown again', async () => {
    await pipeline.play('plan:production');
    const job = await pipeline.play('deploy:production');
    expect(job).toMatchObject(passed('Deployed production'));
    expect(serving('production')).toEqual([second]);
    // The record is an output that changes with every release.
    expect(job.log).toMatch(/runway += \(sensitive value\)/);
    expect(job.log).not.toContain('passedReconcilers');
  });
});

it('rolls back to the earlier build of the same tag, with no Terraform and no new revision', async () => {
  const before = web.serviceIn('production').revisions.length;
  await web.job('apply production', { RUNWAY_ROLLBACK: 'true', TERRAFORM_BINARY_NAME: 'false' }).ok();
  expect([serving('production'), web.serviceIn('production').revisions.length]).toEqual([[first], before]);
});

describe('a job that is stopped', () => {
  let api: typeof web;

  /** Runs a pipeline, and gives its job with the last line that it printed. */
  async function release(tag: string) {
    await world.sandbox.registry.push(api.image(tag));
    const pipeline = await api.project.runPipeline({
      source: 'web',
      inputs: { image: api.image(tag), environment: 'staging' },
    });
    await world.runner.drain();
    const { status, log } = pipeline.job('deploy:staging');
    const last = log
      .split(/\n(?:finished in [\d.]+ m?s$|finished in .* after_script$|!! no artifacts|environment: )/m)[0]!
      .split('\n')
      .at(-1);
    return { status, log, last, serving: api.serviceIn('staging').serving, lock: api.project.state('staging').lock };
  }
  const running = () => api.project.pipelines.at(-1)!.job('deploy:staging');
  let before;

  beforeAll(async () => {
    const service = { public: true, deployment: { rollout_traffic_percentages: [25, 100] } };
    api = deploymentByHand(world, 'api', { reconciler: { version: '2.0.0' }, regions: ['us-east1'], service });
    api.serviceIn('staging').policy.grant('roles/run.invoker', 'allUsers');
    await world.sandbox.registry.push(api.image('1'));
    await api.job(`apply staging --image ${api.image('1')}`).ok();
    before = { serving: { ...api.serviceIn('staging').serving }, lock: undefined };
  });

  it('by SIGKILL at the first step has its traffic returned and its lock freed by the after_script', async () => {
    const unhook = world.sandbox.traffic.after(() => {
      if (Object.keys(api.serviceIn('staging').serving).length === 2) running().kill?.();
    });
    expect(await release('killed').finally(unhook)).toMatchObject({
      ...before,
      status: 'failed',
      log: expect.stringMatching(/Running after script[^]*Returned all traffic/),
      last: "All traffic is on the earlier release, and the job's lock is free.",
    });
  });

  it("by a cancel in a provider's call warns of orphans", async () => {
    const unhook = world.sandbox.traffic.before(async ({ method, path }) => {
      if (method !== 'PATCH' || !path.includes('/services/api-') || running().status !== 'running') return undefined;
      cancelJob(running());
      await setTimeout(1000);
      return undefined;
    });
    expect(await release('canceled').finally(unhook)).toMatchObject({
      ...before,
      status: 'canceled',
      log: expect.stringContaining('Delete such orphans'),
      last: expect.stringMatching(/^All traffic is on the earlier release.*delete or import those.*curl .*\/retry'?$/),
    });
  });
});
