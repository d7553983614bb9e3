import { cpSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { serviceId, serviceName } from '../../lib/fleet/service-names';
import { packageRoot } from '../../lib/support/package';
import { triggerFiles } from '../support/service-trigger';
import { createWorld, type World } from '../support/world';

/* The README's guarantees, on the README's own entry and through real pipelines. Each test goes on from the one before. */

const readme = readFileSync(path.join(packageRoot, 'README.md'), 'utf8');
const [web] = parse(/```yaml\n([^`]*)```/.exec(readme)![1]).inventory;
const shown: string[] = [];

const GROUP = 'platform/runway/deployments';
const [US, EU] = ['us-east1', 'europe-west1'];
const defaults = { reconciler: { image: 'registry.example.com/runway/reconciler', version: '2.0.0' } };
/** Nothing in staging, and steps in production. */
const bare = {
  name: 'bare',
  project_id: 102,
  regions: [US],
  service: {},
  environments: {
    production: { regions: [US, EU], service: { deployment: { rollout_traffic_percentages: [10, 100] } } },
  },
};

let world: World;
const tags = new Map<string, string>();

beforeAll(async () => {
  world = await createWorld({ defaults, inventory: [web, bare] });
  await world.runway(['deploy']).ok();
  for (const secret of world.sandbox.google.secrets.values()) secret.addVersion('a-value');
});
afterAll(() => world?.close());

const projectOf = (name, instance = 'canonical') => world.gitlab(instance).project(`${GROUP}/${name}`);
const serviceOf = (name, environment, region = US) =>
  world.sandbox.google.services.get(serviceName(`runway-${environment}`, region, serviceId(name, environment)))!;
const serving = (service) => Object.keys(service.serving).map((id) => tags.get(service.findRevision(id).digest));
const usersOfNewest = (service) => service.frontEnd.userRequests(service.revisions.at(-1).id);
const edit = (inventory, allow = []) => world.setInventory({ defaults, inventory, allow });

async function push(to, tag, behaviour?) {
  tags.set(await world.sandbox.registry.push(`${to}:${tag}`, { behaviour }), tag);
  return `${to}:${tag}`;
}

/** Merges to the workload's service project, and gives the pipeline that its trigger started. */
async function ship({ name, project_id: id }, tag, behaviour?, environment?) {
  const [source, deployment] = [world.gitlab('canonical').project(id), world.runPipelines(projectOf(name))];
  source.allowList.add(deployment);
  const inputs = {
    workload: name,
    deployments_group: GROUP,
    image: await push(source.imagePrefix, tag, behaviour),
    environment,
  };
  source.commit(triggerFiles(inputs));
  await world.runPipelines(source).runPipeline({ source: 'push' });
  deployment.runner = undefined;
  return deployment.pipelines.at(-1)!;
}

function guarantee(words: string, test: () => Promise<void>) {
  shown.push(words);
  it(words, test);
}

describe('`service: {}`', () => {
  it('takes a healthy image', async () => {
    expect(await ship(bare, 'good')).toMatchObject({ status: 'success' });
  });

  it("fails the job of a broken one, which no user's request reaches", async () => {
    const { status, log } = await ship(bare, 'broken', 'flaky');
    expect([status, log]).toEqual(['failed', expect.stringContaining('before it got any traffic')]);
    const service = serviceOf('bare', 'staging');
    expect([serving(service), usersOfNewest(service)]).toEqual([['good'], 0]);
  });

  it("with steps, turns back at the first one in every region an image that fails only users' requests", async () => {
    const { trafficLog } = world.sandbox.google;
    trafficLog.length = 0;
    const { status, log } = await ship(bare, 'sly', 'fails-users', 'production');
    expect([status, log]).toEqual(['failed', expect.stringContaining("failed users' requests at 10%")]);
    expect(log).toContain('All traffic is on the previous revision');
    expect(trafficLog.map(({ serving: split }) => Object.values(split).join('/'))).toEqual([
      '90/10',
      '90/10',
      '100',
      '100',
    ]);
    expect([US, EU].map((region) => serving(serviceOf('bare', 'production', region)))).toEqual([['good'], ['good']]);
  });
});

guarantee('A bad release gets no traffic', async () => {
  expect(await ship(web, '1')).toMatchObject({ status: 'success' });
  expect(await ship(web, '2', 'unhealthy')).toMatchObject({ status: 'failed' });
  const staging = serviceOf('web', 'staging');
  expect([serving(staging), usersOfNewest(staging), serving(serviceOf('web', 'production'))]).toEqual([
    ['1'],
    0,
    ['1'],
  ]);
});

guarantee('A service can be rolled back or fixed with every GitLab down', async () => {
  const { sandbox } = world;
  const [operator] = web.operators;
  const none = Object.fromEntries(Object.keys(sandbox.credentials).map((name) => [name, undefined]));
  const env = { ...none, GOOGLE_OAUTH_ACCESS_TOKEN: sandbox.google.issue({ name: 'alice', members: [operator] }) };
  const repository = `${US}-docker.pkg.dev/runway-production/${serviceId('web', 'production')}/app`;
  const [fix, broken] = [await push(repository, 'fix'), await push(repository, 'bad-fix', 'unhealthy')];
  const direct = (...args) => world.runway([...args, 'web', '--env', 'production', '--direct'], { env });
  const production = serviceOf('web', 'production');

  const reopen = await Promise.all(['canonical', 'ops'].map((name) => sandbox.refuseConnections(name)));
  try {
    expect(await direct('release', '--image', broken)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('answered 500'),
    });
    await direct('release', '--image', fix).ok();
    expect(serving(production)).toEqual(['fix']);
    await direct('rollback').ok();
    expect(serving(production)).toEqual(['1']);
  } finally {
    for (const each of reopen) await each();
  }
});

guarantee('A dangerous change does not pass by accident', async () => {
  cpSync(world.path('inventory'), world.path('base'), { recursive: true });
  const pinned = (version) => ({ reconciler: { version } });
  for (const [inventory, words] of [
    [[{ ...web, ...pinned('3.0.0') }, bare], 'major'],
    [[{ ...web, environments: { production: pinned('2.1.0') } }, bare], 'staging'],
    [[bare], 'delete-service:web'],
  ]) {
    await edit(inventory);
    for (const command of [
      ['check', '--base', 'base'],
      ['deploy', '--changed'],
    ])
      expect(await world.runway(command)).toMatchObject({ exitCode: 3, output: expect.stringContaining(words) });
  }
  expect(serving(serviceOf('web', 'production'))).toEqual(['1']);
});

const onOps = { ...web, deploy_in_ops: true };
const statesOn = (instance) =>
  ['staging', 'production'].map((name) => projectOf('web', instance).state(name).latest!.bytes.toString());

guarantee('A move between instances loses no Terraform state', async () => {
  const before = statesOn('canonical');
  await edit([{ ...onOps, migrating_from: 'canonical' }, bare]);
  const killed = world.runway(['deploy', '--changed']);
  const isCopy = ({ service, method, path: url }) =>
    service === 'ops' && method === 'POST' && url.endsWith('/state/production');
  const unhook = world.sandbox.traffic.after((request) => isCopy(request) && killed.kill());
  expect((await killed.finally(unhook)).exitCode).toBe(-1);
  await world.runway(['deploy', '--changed']).ok();
  expect(statesOn('ops')).toEqual(before);
  expect(projectOf('web', 'ops').variable('RUNWAY_CI_DEPLOY_ENV')!.value).toBe('ops');
  await edit([onOps, bare]);
  await world.runway(['deploy', '--changed']).ok();
});

guarantee('A failure stays where it is', async () => {
  const valueOn = (instance) => projectOf('web', instance).variable('LOG_LEVEL')?.value;
  const changed = (LOG_LEVEL) => [onOps, bare].map((entry) => ({ ...entry, variables: { LOG_LEVEL } }));
  await edit(changed('info'));
  const reopen = await world.sandbox.refuseConnections('canonical');
  expect((await world.runway(['deploy', '--changed']).finally(reopen)).exitCode).toBe(1);
  expect([valueOn('ops'), valueOn('canonical')]).toEqual(['info', undefined]);

  const unhook = world.sandbox.traffic.inject(
    { method: 'POST', path: `/${projectOf('bare').id}/variables` },
    { reply: 400 },
  );
  expect((await world.runway(['deploy', '--changed']).finally(unhook)).exitCode).toBe(1);
  expect([valueOn('canonical'), projectOf('bare').variable('LOG_LEVEL')]).toEqual(['info', undefined]);
});

guarantee('Projects are archived, never deleted', async () => {
  const [project, before] = [projectOf('web', 'ops'), statesOn('ops')];
  await edit([bare], ['remove:web', 'delete-service:web', 'delete-secret:web']);
  await world.runway(['deploy', '--changed']).ok();
  expect(project.archived).toBe(true);
  await edit([onOps, bare]);
  await world.runway(['deploy', '--changed']).ok();
  expect([projectOf('web', 'ops').id, project.archived, statesOn('ops')]).toEqual([project.id, false, before]);
});

it('has a test for every guarantee in the README', () => {
  const [section] = /## What it guarantees[^#]*/.exec(readme)!;
  expect([...section.matchAll(/^- \*\*(.*?)[.,]\*\*/gm)].map(([, words]) => words).sort()).toEqual(shown.sort());
});
