import { serviceId, serviceName } from '../../lib/fleet/service-names';
import { clusterInventory, withService } from '../support/service-fleet';
import { triggerFiles } from '../support/service-trigger';
import { createWorld, type World } from '../support/world';

/* A team's settings in its own repository, released from the mirror on ops. */

const GROUP = 'platform/runway/deployments';
let world: World;

beforeAll(async () => {
  const web = withService('web', {
    deploy_from: 'ops',
    project_ids: { ops: 7 },
    service: { public: true, manifest: '.runway', env: { MODE: 'inventory' } },
  });
  const platform = {
    environments: [{ name: 'production', google_project: 'runway-production' }],
    providers: { google: '6.49.2' },
  };
  world = await createWorld(clusterInventory([web], { platform, clusters: { shared: undefined } }));
  await world.runway(['deploy']).ok();
  await world.sandbox.refuseConnections('canonical');
});
afterAll(() => world.close());

function mirrorWith(files: Record<string, string>, more = {}) {
  const mirror = world.runPipelines(world.gitlab('ops').project(7));
  const image = '$CI_REGISTRY_IMAGE:$CI_COMMIT_SHA';
  const inputs = { workload: 'web', deployments_group: GROUP, image, manifest: true, ...more };
  const { id } = mirror.commit({
    ...triggerFiles(inputs),
    ...files,
  });
  return { mirror, id };
}

async function merge(code: string, variables: string, memory: string) {
  const { mirror, id } = mirrorWith(
    {
      'main.go': code,
      '.runway/env-production.yml': variables,
      '.runway/runway.yml': `kind: RunwayService\nspec: { resources: { limits: { memory: ${memory} } } }`,
    },
    { validate_image: 'registry.example.com/runway/reconciler:2.0.0' },
  );
  const deployment = world.runPipelines(world.gitlab('ops').project(`${GROUP}/web`));
  mirror.allowList.add(deployment);
  const digest = await world.sandbox.registry.push(`${mirror.imagePrefix}:${id}`);
  const { jobs } = await mirror.runPipeline({ source: 'push' });
  expect(deployment.pipelines.at(-1)!.log).toMatch(new RegExp(`of commit ${id}[^]*Deployed production`));
  expect(jobs.map(({ name }) => name)).toEqual(['runway::web']);
  return digest;
}

const service = () =>
  world.sandbox.google.services.get(serviceName('runway-production', 'us-east1', serviceId('web', 'production')))!;

function serving() {
  return Object.keys(service().serving).map((id) => {
    const { digest, template } = service().findRevision(id)!;
    const [{ env, resources }] = template.containers;
    return [digest, env[0].value, resources.limits.memory];
  });
}

it('releases the code and the variables of one commit together, and rolls both back', async () => {
  const first = await merge('// one', 'MODE: 1.10', '1Gi');
  const revisions = service().revisions.length;
  const second = await merge('// two', 'MODE: ${two}', '2Gi');
  expect([serving(), service().revisions.length]).toEqual([[[second, '${two}', '2Gi']], revisions + 1]);

  const { output } = await world.runway(['rollback', 'web', '--env', 'production']).ok();
  expect(output).toMatch(/\.runway.*env\.MODE/);
  expect(serving()).toEqual([[first, '1.10', '1Gi']]);
});

it("checks the manifest in the service's merge requests", async () => {
  const { mirror } = mirrorWith(
    { '.runway/env-production.yml': 'PORT: 80' },
    { validate_image: 'registry.example.com/runway/reconciler:2.0.0' },
  );
  const { jobs } = await mirror.runPipeline({ source: 'merge_request_event' });
  expect(jobs.find(({ name }) => name === 'runway-manifest::web')).toMatchObject({
    status: 'failed',
    log: expect.stringContaining('.runway/env-production.yml:1:1'),
  });
});
