import { cpSync, rmSync } from 'node:fs';
import execa from 'execa';
import { accountEmail } from '../../lib/fleet/accounts';
import { secretId, secretName, serviceId, serviceName } from '../../lib/fleet/service-names';
import { environmentFile } from '../../lib/generated/environment-file';
import { reconcilerEmail } from '../../lib/generated/grants';
import { REVISION } from '../../sandbox/google/run/settings';
import { appIn, moduleRepository, stateIn } from '../reconcile/repository';
import { fleetOf } from '../support/inventory';
import { triggerFiles } from '../support/service-trigger';
import { createWorld, type World } from '../support/world';

/* A Cloud Run service's life, from its first release to its retirement. Each test goes on from the one before. */

const GROUP = 'platform/runway/deployments';
const [US, EU] = ['us-east1', 'europe-west1'];
const SMOKE_TEST = 'for url in $RUNWAY_SERVICE_URLS; do curl -fsS "$url" >/dev/null || exit; done';

const { folder, pin } = moduleRepository();
const staging: any = {
  regions: [US, EU],
  service: {
    public: true,
    env: { TEXT: '${not.evaluated}', REGIONS: { $runway: 'regions' } },
    secrets: ['API_KEY'],
    startup_probe: { path: '/ready' },
    liveness_probe: { path: '/alive' },
    vpc_access: { network: 'shared' },
    deployment: { rollout_traffic_percentages: [25, 100] },
  },
  modules: {
    app: pin('app', { settings: { image: { $runway: 'image' }, url: { $output: `service.urls["${US}"]` } } }),
  },
  checks: [{ command: ['sh', '-c', SMOKE_TEST] }],
};
const web: any = {
  name: 'web',
  project_id: 101,
  reconciler: { version: '2.0.0' },
  regions: [US],
  service: {},
  environments: { staging },
};

let world: World;
let source, canonical;
const digests = {};

beforeAll(async () => {
  world = await createWorld({ inventory: [web] });
  await world.runway(['deploy']).ok();
  canonical = world.runPipelines(world.gitlab('canonical').project(`${GROUP}/web`));
  source = world.gitlab('canonical').project(101);
  source.allowList.add(canonical);
  apiKey().addVersion('first-value');
});
afterAll(async () => {
  await world.close();
  rmSync(folder, { recursive: true });
});

const image = (tag) => `${source.imagePrefix}:${tag}`;
const serviceIn = (region, environment = 'staging') =>
  world.sandbox.google.services.get(serviceName(`runway-${environment}`, region, serviceId('web', environment)))!;

const apiKey = () =>
  world.sandbox.google.secrets.get(secretName('runway-staging', secretId('web', 'staging', 'API_KEY')))!;

async function push(tag, behaviour?) {
  digests[tag] = await world.sandbox.registry.push(image(tag), { behaviour });
}

/** A split as the tags that get traffic, such as `1=75 2=25`. */
function splitText(service, split = service.serving) {
  const tagOf = (id) => Object.keys(digests).find((tag) => digests[tag] === service.findRevision(id).digest);
  return Object.entries(split)
    .map(([id, percent]) => `${tagOf(id)}=${percent}`)
    .join(' ');
}
const serving = () => [US, EU].map((region) => splitText(serviceIn(region)));

/** The changes of traffic since this was last called. */
function trafficChanges() {
  const { trafficLog, services } = world.sandbox.google;
  return trafficLog.splice(0).map(({ service, serving: split }) => splitText(services.get(service), split));
}

/** Runs a job of staging without a runner, on the file that the provisioner wrote. */
async function reconcile(verb, tag?) {
  const [gitlab, project] = [canonical.gitlab, canonical];
  const account = reconcilerEmail(world.fleet.workloads[0].environments[0], 'canonical');
  world.write('job/staging/main.tf.json', project.file('staging/main.tf.json')!);
  const pipeline = project.addPipeline('running');
  const env = {
    CI_API_V4_URL: `${gitlab.address}/api/v4`,
    CI_PROJECT_ID: String(project.id),
    CI_JOB_TOKEN: gitlab.addJobToken(pipeline).secret,
    CI_REGISTRY: project.imagePrefix.split('/')[0],
    RUNWAY_CI_DEPLOY_ENV: 'canonical',
    RUNWAY_IMAGE: tag && image(tag),
    GOOGLE_OAUTH_ACCESS_TOKEN: world.sandbox.google.tokenFor(account),
  };
  const result = await world.runway(['reconcile', verb, 'staging'], { cwd: 'job', env });
  pipeline.status = result.exitCode === 0 ? 'success' : 'failed';
  return result;
}

/** The output of a job that must pass. */
async function passing(...job: Parameters<typeof reconcile>) {
  const { exitCode, output } = await reconcile(...job);
  if (exitCode !== 0) throw new Error(output);
  return output;
}

/** Commits the file that a deploy of these keys would write for staging, in a fraction of the time. */
function commitStaging(keys: object, workloadKeys = {}) {
  const entry = { ...web, ...workloadKeys, environments: { staging: { ...staging, ...keys } } };
  const [changed] = fleetOf({ inventory: [entry] }).workloads;
  canonical.commit({ 'staging/main.tf.json': environmentFile(changed, changed.environments[0], 'canonical') });
}

describe('a workload with a service', () => {
  it('runs the digest that its trigger brings, as the runtime account, in staging and then production', async () => {
    await push('1');
    const inputs = { workload: 'web', deployments_group: GROUP, image: '$CI_REGISTRY_IMAGE:1' };
    source.commit(triggerFiles(inputs));
    trafficChanges();
    await world.runPipelines(source).runPipeline({ source: 'push' });
    expect(canonical.pipelines.at(-1).log).toMatch(/Deployed staging[^]*Deployed production/);
    expect(trafficChanges()).toEqual(['1=100', '1=100', '1=100']);

    const { runtimeAccount, googleProject } = world.fleet.workloads[0].environments[1];
    expect(serviceIn(US, 'production').revisions.at(-1)).toMatchObject({
      digest: digests['1'],
      template: {
        serviceAccount: accountEmail(runtimeAccount, googleProject),
        containers: [{ resources: { cpuIdle: true } }],
      },
    });
    const { env } = serviceIn(EU).revisions.at(-1)!.template.containers[0];
    expect(env.toSorted((one, other) => one.name.localeCompare(other.name))).toEqual([
      {
        name: 'API_KEY',
        valueSource: { secretKeyRef: { secret: secretId('web', 'staging', 'API_KEY'), version: '1' } },
      },
      { name: 'REGIONS', value: JSON.stringify([US, EU]) },
      { name: 'TEXT', value: '${not.evaluated}' },
    ]);
    expect(serviceIn(EU).settings.description).toMatch(/^Managed by Runway/);
  });

  it('then has an empty plan', async () => {
    expect(await passing('plan')).toMatch(/No changes\.[^]*Planned staging: no changes/);
  });

  it('moves 25% in both regions, and then 100%, with the checks before and after each step', async () => {
    await push('2');
    const service = serviceIn(US);
    const tagged = { type: REVISION, revision: service.revisions.at(-1)!.id, percent: 0, tag: 'by-hand' };
    service.trafficStatuses = service.settings.traffic = [...service.settings.traffic, tagged];
    const stdout = await passing('apply', '2');
    expect(trafficChanges()).toEqual(['1=75 2=25', '1=75 2=25', '2=100', '2=100']);
    expect(stdout).toMatch(
      /Apply complete[^]*Check passed[^]*Moved 25%[^]*Check passed[^]*Pausing[^]*Moved 100%[^]*Check passed/,
    );
    expect(appIn(canonical).settings.image).toBe(`${image('2')}@${digests['2']}`);
  });

  it('has kept the tag that a person gave the earlier revision', () => {
    const service = serviceIn(US);
    const tags = service.trafficStatuses.filter(({ tag }) => tag);
    expect(tags.map(({ tag, revision }) => [tag, service.findRevision(revision)!.digest])).toEqual([
      ['by-hand', digests['1']],
    ]);
  });

  it('returns all traffic and frees the lock when its job is canceled at the first step', async () => {
    await push('canceled');
    const before = serving();
    const { traffic, google } = world.sandbox;
    const unhook = traffic.after(() => google.trafficLog.length === 2 && canonical.pipelines.at(-1).cancel());
    const inputs = { image: image('canceled'), environment: 'staging' };
    const pipeline = await canonical.runPipeline({ source: 'web', inputs }).finally(unhook);
    await world.runner.drain();

    const { status, log } = pipeline.job('deploy:staging');
    expect(log).toMatch(
      /Got SIGTERM[^]*Running after script[^]*\nAll traffic is on the earlier release, and the job's lock is free\.($|\nfinished in)/,
    );
    expect(trafficChanges()[0]).toContain('canceled=25');
    expect([status, serving(), canonical.state('staging').lock]).toEqual(['canceled', before, undefined]);
  });

  it('moves no traffic to a revision that never gets ready, and makes a new one at each attempt', async () => {
    await push('4', 'never-ready');
    for (const attempts of [1, 2]) {
      const failed = { exitCode: 1, stderr: expect.stringContaining('All traffic is on the previous revision') };
      expect(await reconcile('apply', '4')).toMatchObject(failed);
      expect(serviceIn(US).revisions.filter(({ ready }) => !ready)).toHaveLength(attempts);
    }
    expect(trafficChanges()).toEqual([]);
    expect(serving()).toEqual(['2=100', '2=100']);
    const [latest] = JSON.parse(stateIn(canonical).outputs.runway.value).releases;
    expect(latest).toMatchObject({ digest: digests['4'], result: 'failed' });
  });

  it('shows the URLs and the image that serves in runway deployments', async () => {
    const { stdout } = await world.runway(['deployments']).ok();
    expect(stdout).toMatch(new RegExp(`staging +failed +${image('2')}`));
    expect(stdout).toContain(`The latest job brought ${image('4')}`);
    expect(stdout).not.toContain('runway rollback');
    for (const service of [serviceIn(US), serviceIn(EU), serviceIn(US, 'production')])
      expect(stdout).toContain(service.uri);
  });

  it('rolls back in one step, with its modules, to the revision that ran, although the image has been cleaned up', async () => {
    await world.sandbox.registry.remove(image('1'));
    const revisions = serviceIn(US).revisions.length;
    // A pending change of secrets stops neither the traffic nor the modules.
    commitStaging({ service: { ...staging.service, secrets: ['OTHER_KEY'] } });
    const { stdout } = await world.runway(['rollback', 'web', '--env', 'staging', '--to', image('1')]).ok();
    commitStaging({});
    expect(stdout).toContain(image('1'));
    expect(trafficChanges()).toEqual(['1=100', '1=100']);
    expect(serviceIn(US).revisions).toHaveLength(revisions);
    expect(appIn(canonical).settings.image).toBe(`${image('1')}@${digests['1']}`);
  });

  it("makes a new revision for a secret's new value, which is in no state, plan, log, note or argument", async () => {
    const value = 'correct-horse-battery';
    const { traffic, google } = world.sandbox;
    const adder = { GOOGLE_OAUTH_ACCESS_TOKEN: google.addToken(['roles/secretmanager.secretVersionAdder']) };
    const setting = world.runway(['secret', 'set', 'web', 'API_KEY', '--env', 'staging'], {
      env: adder,
      input: `${value}\n`,
    });
    let processes = '';
    const unhook = traffic.after(() => (processes += execa.sync('pgrep', ['-a', '-g', String(setting.pid)]).stdout));
    const { output } = await setting.ok().finally(unhook);
    expect(apiKey().versions[1]!.data.toString()).toBe(value);

    const { log } = await canonical.runPipeline({ source: 'web', inputs: { environment: 'staging' } });
    for (const service of [serviceIn(US), serviceIn(EU)]) {
      const { id, template } = service.revisions.at(-1)!;
      expect(JSON.stringify(template)).toContain('"version":"2"');
      expect(service.serving).toEqual({ [id]: 100 });
    }

    cpSync(world.path('inventory'), world.path('base'), { recursive: true });
    const changed = { ...staging, service: { ...staging.service, env: {} } };
    await world.setInventory({ inventory: [{ ...web, environments: { staging: changed } }] });
    const readOnly = { env: world.sandbox.readOnlyCredentials() };
    const note = (await world.runway(['diff', '--base', 'base', '--format', 'markdown'], readOnly).ok()).output;
    const list = (await world.runway(['secret', 'list'], readOnly).ok()).output;
    const states = [canonical, world.gitlab('ops').project('platform/runway/provisioner')]
      .flatMap((project) => [...project.states.values()].flatMap(({ versions }) => [...versions.values()]))
      .map(({ bytes }) => bytes)
      .join();

    // Each must be the real thing, or it would pass by being empty.
    expect({ processes, log, note, list, states }).toEqual({
      processes: expect.stringContaining('secret set web API_KEY'),
      log: expect.stringMatching(/- version = "1"[^]*\+ version = "2"/),
      note: expect.stringContaining('module.service.google_cloud_run_v2_service'),
      list: expect.stringMatching(/API_KEY +set +2/),
      states: expect.stringContaining('google_secret_manager_secret'),
    });
    const everything = [processes, output, log, note, list, states].join();
    for (const text of [value, btoa(value), 'first-value']) expect(everything).not.toContain(text);
    expect(traffic.find({ path: ':access' })).toEqual([]);
  });

  it('forgets a region that is removed, and does not read it', async () => {
    const removed = serviceIn(EU).name;
    world.sandbox.google.services.delete(removed);
    commitStaging({ regions: [US] });
    world.sandbox.traffic.reset();
    expect(await passing('plan')).toContain(`A deployment will forget ${removed}`);
    expect(JSON.stringify(stateIn(canonical).resources)).toContain(removed);

    // The one change is to the variable REGIONS.
    expect(await passing('apply')).toContain('Deployed staging: 0 added, 1 changed, 0 destroyed');
    expect(JSON.stringify(stateIn(canonical).resources)).not.toContain(removed);
    expect(world.sandbox.traffic.find({ path: `/${EU}/` })).toEqual([]);
  });

  it('is left serving when it retires', async () => {
    commitStaging({ regions: [US] }, { retiring: true });
    expect(await passing('destroy')).toContain('Retired staging');
    expect([stateIn(canonical).resources, splitText(serviceIn(US))]).toEqual([[], '1=100']);
  });
});
