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
