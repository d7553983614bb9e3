import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { planDeployments } from '../../lib/diff/deployments';
import { environmentFile, manifestOf } from '../../lib/generated/environment-file';
import { reconcilerEmail } from '../../lib/generated/grants';
import { startedRecord } from '../../lib/reconcile/record';
import { initialize } from '../../lib/reconcile/workspace';
import { startPushgateway } from '../support/pushgateway';
import { createWorld, type World } from '../support/world';
import { CUSTOMER, fleetWith } from './fixtures';
import { appIn, moduleRepository, stateIn } from './repository';

const { folder, pin } = moduleRepository();
let world: World;
let gateway;
let workloads = 0;

beforeAll(async () => {
  world = await createWorld();
  gateway = await startPushgateway();
});
afterAll(async () => {
  await gateway.stop();
  await world.close();
  rmSync(folder, { recursive: true });
});

/** A new workload's deployment project, with a job running in it. The provisioner's work is done by hand. */
function newJob() {
  const name = `web${++workloads}`;
  const gitlab = world.gitlab('canonical');
  const project = gitlab.addProject(`platform/runway/deployments/${name}`);
  const token = gitlab.addJobToken(project.addPipeline('running')).secret;
  const fleetOf = (keys) => fleetWith({ name, ...keys });
  const reconciler = reconcilerEmail(fleetOf({}).workloads[0].environments[0], 'canonical');
  world.sandbox.google.addAccount(reconciler);

  const run = (args: string, keys, env = {}) => {
    const [workload] = fleetOf(keys).workloads;
    for (const each of workload.environments) {
      world.write(`${name}/${each.name}/main.tf.json`, environmentFile(workload, each, 'canonical'));
    }
    const variables = {
      CI_API_V4_URL: `${gitlab.address}/api/v4`,
      CI_PROJECT_ID: String(project.id),
      CI_JOB_TOKEN: token,
      RUNWAY_CI_DEPLOY_ENV: 'canonical',
      RUNWAY_RECONCILER_ACCOUNT: reconciler,
      GOOGLE_OAUTH_ACCESS_TOKEN: world.sandbox.google.tokenFor(reconciler),
    };
    return world.runway(['reconcile', ...args.split(' ')], { cwd: name, env: { ...variables, ...env } });
  };
  const addresses = () =>
    stateIn(project).resources.flatMap((each) => each.instances.map(() => `${each.module}.${each.name}`));
  return { project, run, fleetOf, reconciler, addresses };
}

const app = (inputs = {}, more = {}) => ({ modules: { app: pin('app', inputs, more) } });
const blocked = (text) => ({ exitCode: 3, stderr: expect.stringContaining(text) });

describe('runway reconcile', () => {
  it('plans before a dependency exists, and applies no placeholder and no evaluated text', async () => {
    const { project, run } = newJob();
    const text = { '${k}': '${var.runway} %{if} $${x} C:\\new\n1.10 é' };
    const settings = { name: { $output: 'name.result' }, image: { $runway: 'image' }, text };
    const keys = { modules: { name: pin('name'), app: pin('app', { settings }) } };

    expect((await run('apply staging', keys).ok()).stdout).toContain('staging has no image that has passed yet');
    const { stdout } = await run('plan staging --image web:1', keys).ok();
    expect(stdout).toMatch(/name += \(known after apply\)[^]*Planned staging: 2 added/);
    expect(project.state('staging').latest).toBeUndefined();

    await run('apply staging --image web:1', keys).ok();
    const { id } = stateIn(project).resources.find(({ name }) => name === 'this').instances[0].attributes;
    expect(appIn(project).settings).toEqual({ name: `name-${id}`, image: 'web:1', text });
  });

  it('stops a new major, offers ways on that work, and counts an apply that failed halfway', async () => {
    const { project, run } = newJob();
    await run('apply staging', app()).ok();
    const v2 = (more = {}) => app({ disks: 1, fault: world.path('fault') }, { version: 'v2.0.0', ...more });

    const stopped = await run('apply staging', v2(), { RUNWAY_FORCE_DEPLOY_V2: 'false' });
    expect(stopped).toMatchObject(blocked('set `allow_major: 2`'));
    expect(stopped.stderr).toContain('To stay, pin `version: v1.0.0`');
    expect((await run('apply staging', app()).ok()).stdout).toContain('Deployed staging: no changes');

    world.write('fault', '');
    expect(await run('apply staging', v2(), { RUNWAY_FORCE_DEPLOY_V2: 'true' })).toMatchObject({ exitCode: 1 });
    rmSync(world.path('fault'));
    expect(appIn(project).version).toBe('v2.0.0');
    // The first of these versions is all that a job killed during its apply would have left.
    const records = [...project.state('staging').versions.values()].map(
      ({ bytes }) => JSON.parse(`${bytes}`).outputs.runway,
    );
    expect(records.slice(-2).map(({ value }) => JSON.parse(value))).toMatchObject([
      { status: 'deploying', modules: { app: { version: 'v2.0.0' } } },
      { status: 'failed', modules: { app: { version: 'v2.0.0', passed: ['v1.0.0'] } } },
    ]);
    expect(await run('apply staging', app())).toMatchObject(blocked('from `v2.0.0` to `v1.0.0` is a major downgrade'));
    await run('plan staging', app({}, { allow_major: 1 })).ok();
  });

  it('deletes only what an earlier job has shown', async () => {
    const { run, addresses } = newJob();
    await run('apply staging', app({ disks: 2 })).ok();
    expect(await run('apply staging', app({ disks: 1 }))).toMatchObject(blocked('disk[1]\nIf that is right'));
    expect(await run('apply staging --confirm', app())).toMatchObject(blocked('confirm:staging again'));
    expect(addresses()).toHaveLength(3);
    await run('apply staging --confirm', app()).ok();
    expect(addresses()).toEqual(['module.app.app']);
  });

  it('refuses a state that it never deployed, and keeps its bytes when it only holds a plan back', async () => {
    const { project, run } = newJob();
    const attributes =
      '{"id":"1","input":{"value":8486823339612136543,"type":"number"},"output":null,"triggers_replace":null}';
    const resource = `{"mode":"managed","type":"terraform_data","name":"theirs","provider":"provider[\\"terraform.io/builtin/terraform\\"]","instances":[{"attributes":${attributes}}]}`;
    const state = project.state('staging').put(`{"version":4,"serial":7,"lineage":"l","resources":[${resource}]}`);

    expect(await run('apply staging', app())).toMatchObject(blocked('1 resource that the reconciler never deployed'));
    expect(await run('destroy staging', { retiring: true })).toMatchObject(blocked('never deployed'));
    expect(state.latest!.serial).toBe(7);
    expect(await run('apply staging', app(), { RUNWAY_ADOPT_STATE: 'true' })).toMatchObject(
      blocked('terraform_data.theirs'),
    );
    expect(state.latest!.bytes!.toString()).toContain(resource);
  });

  it('holds a changed file back until the environment before it has passed, and counts both runs', async () => {
    const { project, run } = newJob();
    const push = { CI_PIPELINE_SOURCE: 'push', RUNWAY_PUSHGATEWAY_URL: gateway.url };
    const keys = { ...app(), environments: { staging: { checks: [{ command: ['false'] }] } } };
    expect(await run('apply staging', keys, push)).toMatchObject({ exitCode: 1 });
    expect(await run('apply production', keys, push)).toMatchObject(
      blocked('production waits for staging, which failed'),
    );
    expect(appIn(project, 'production')).toBeUndefined();
    const runs = (environment, result) =>
      gateway.value('runway_runs_total', { operation: 'reconcile', environment, result });
    expect([await runs('staging', 'failure'), await runs('production', 'blocked')]).toEqual([1, 1]);
  });

  it('destroys only a retiring workload, and finishes after a failure', async () => {
    const { run, addresses } = newJob();
    const keys = app({ disks: 1, fault: world.path('stuck') });
    const retiring = { ...keys, retiring: true };
    await run('apply staging', keys).ok();
    expect(await run('destroy staging', keys)).toMatchObject(blocked('is not retiring'));
    expect(await run('apply staging', retiring)).toMatchObject(blocked('deploys no more'));

    world.write('stuck', '');
    expect(await run('destroy staging', retiring)).toMatchObject({ exitCode: 1 });
    rmSync(world.path('stuck'));
    await run('destroy staging', retiring).ok();
    expect(addresses()).toEqual([]);
  });

  it("acts as the customer's account in that module alone, once the printed grant is made", async () => {
    const { run, reconciler } = newJob();
    const { google, traffic } = world.sandbox;
    const customer = google.addAccount(CUSTOMER);
    customer.project.policy.grant('roles/storage.admin', `serviceAccount:${CUSTOMER}`);
    google.project('runway-staging').policy.grant('roles/storage.admin', `serviceAccount:${reconciler}`);
    const ours = pin('bucket', { name: 'ours' });
    const keys = {
      modules: { ours, theirs: pin('bucket', { name: 'theirs' }, { impersonate: { account: CUSTOMER } }) },
    };

    const refused = await run('apply staging', keys);
    expect([refused.exitCode, google.buckets.size]).toEqual([3, 0]);
    const [, account, member, role] =
      /add-iam-policy-binding (\S+) --project=acme-customer --member=(\S+) --role=(\S+)/.exec(refused.stderr)!;
    google.account(account).policy.grant(role, member);

    await run('apply staging', keys).ok();
    expect(google.buckets.get('ours')).toMatchObject({ createdBy: reconciler, project: { id: 'runway-staging' } });
    expect(google.buckets.get('theirs')).toMatchObject({ createdBy: CUSTOMER, project: { id: 'acme-customer' } });

    // The file no longer has the module's provider, which only the record remembers.
    await run('apply staging', { modules: { ours } });
    await run('apply staging --confirm', { modules: { ours } }).ok();
    expect([...google.buckets.keys()]).toEqual(['ours']);
    const callers = (bucket) => new Set(traffic.find({ path: `/b/${bucket}` }).map(({ caller }) => caller));
    expect([callers('ours'), callers('theirs')]).toEqual([new Set([reconciler]), new Set([CUSTOMER])]);
  });
});

describe('a module', () => {
  const reconciler = { version: '1.1.0' };

  it('gets parts of outputs and real nulls, and keeps its resources and its gate when it is renamed', async () => {
    const { project, run, addresses } = newJob();
    const settings = {
      range: { $output: 'vpc.subnets["us-east1/app"].ranges[1]' },
      odd: { $output: 'vpc.subnets["${a} %{b} \\"\\\\"].ranges[0]' },
      days: { $output: 'vpc.expire_days' },
      workload: { $runway: 'workload' },
    };
    const keys = (name, more = {}) => ({
      reconciler,
      modules: { vpc: pin('network', { expire_days: { $value: null } }), [name]: pin('app', { settings }, more) },
    });
    await run('apply staging', keys('db')).ok();
    expect(appIn(project).settings).toEqual({ range: 'second', odd: 'odd', days: null, workload: `web${workloads}` });

    expect(await run('apply staging', keys('database', { moved_from: 'db', version: 'v2.0.0' }))).toMatchObject(
      blocked('from `v1.0.0` to `v2.0.0`'),
    );
    expect((await run('apply staging', keys('database', { moved_from: 'db' })).ok()).stdout).toContain('no changes');
    expect(addresses()).toEqual(['module.database.app']);
  });

  it('acts as the right account through google, google-beta and an alias, until its last resource is gone', async () => {
    const { run, reconciler: account } = newJob();
    const { google, traffic } = world.sandbox;
    const [owner, records] = ['owner@tenant-one', 'records@shared-dns'].map((id) => `${id}.iam.gserviceaccount.com`);
    for (const email of [owner, records]) {
      const added = google.addAccount(email);
      added.project.policy.grant('roles/storage.admin', `serviceAccount:${email}`);
      added.policy.grant('roles/iam.serviceAccountTokenCreator', `serviceAccount:${account}`);
    }
    // The toolchain has no google-beta. It is built from the same code as google, whose program stands in for it.
    const mirror = world.env.TF_CLI_CONFIG_FILE!.replace('terraform.tfrc', 'providers');
    for (const file of readdirSync(mirror, { recursive: true, encoding: 'utf8' })) {
      if (!file.includes('terraform-provider-google_')) continue;
      const copy = `${mirror}/${file.replaceAll('google', 'google-beta')}`;
      mkdirSync(dirname(copy), { recursive: true });
      writeFileSync(copy, readFileSync(`${mirror}/${file}`), { mode: 0o755 });
    }
    const access = { impersonate: { account: owner }, providers: { dns: { impersonate: { account: records } } } };
    const buckets = () => [...google.buckets].filter(([name]) => name.startsWith('z-'));

    const legacy = pin('legacy', {}, { impersonate: { account: owner } });
    expect(await run('apply staging', { modules: { legacy } })).toMatchObject(
      blocked('module.legacy.module.inner has its own provider "google" block'),
    );

    await run('apply staging', { reconciler, modules: { old: pin('zones', { name: 'z' }, access) } }).ok();
    expect(Object.fromEntries(buckets())).toMatchObject({
      'z-own': { createdBy: owner, project: { id: 'tenant-one' } },
      'z-beta': { createdBy: owner, project: { id: 'tenant-one' } },
      'z-dns': { createdBy: records, project: { id: 'shared-dns' } },
    });

    // Renamed, with resources that only the old name's providers can destroy. The file has none of those.
    const renamed = {
      reconciler,
      modules: { zones: pin('zones', { name: 'z', copies: 0 }, { ...access, moved_from: 'old' }) },
    };
    expect(await run('apply staging', renamed)).toMatchObject(blocked('deletes or replaces 2 resources'));
    await run('apply staging --confirm', renamed).ok();
    expect(buckets().map(([name]) => name)).toEqual(['z-beta']);

    await run('destroy staging', { reconciler, retiring: true }).ok();
    expect(buckets()).toEqual([]);
    const callers = (bucket) => [...new Set(traffic.find({ path: `/b/${bucket}` }).map(({ caller }) => caller))];
    expect(['z-own', 'z-beta', 'z-dns'].map(callers)).toEqual([[owner], [owner], [records]]);
  });
});

describe('the plans for a merge request', () => {
  it('are made against live states, with credentials that can neither write nor lock, and that no module is given', async () => {
    const { project, run, fleetOf } = newJob();
    await run('apply staging', app({ disks: 1 })).ok();
    const production = { modules: { app: { version: 'v1.9.9' } } };
    const comparison = { base: fleetOf(app({ disks: 1 })), head: fleetOf({ ...app(), environments: { production } }) };
    const spy = world.path('terraform-spy');
    writeFileSync(spy, `#!/bin/sh\nenv >> "$0.$1"\nexec terraform "$@"\n`, { mode: 0o755 });
    const credentials = world.sandbox.readOnlyCredentials();
    const env = { ...world.env, ...credentials, TERRAFORM_BINARY_NAME: spy };
    const serial = stateIn(project).serial;

    expect(await planDeployments(comparison, { env, cwd: world.folder, progress() {}, warn() {} })).toMatchObject([
      {
        environment: 'staging',
        changes: [{ action: 'delete', address: 'module.app.terraform_data.disk[0]' }],
        remark: expect.stringContaining('`confirm:staging`'),
      },
      { environment: 'production', error: expect.stringContaining('v1.9.9') },
    ]);
    expect([stateIn(project).serial, [...project.states.keys()]]).toEqual([serial, ['staging']]);
    for (const token of [credentials.TF_VAR_gitlab_token_canonical, credentials.TF_HTTP_PASSWORD]) {
      expect(world.read('terraform-spy.init')).toContain(token);
      expect(world.read('terraform-spy.plan')).not.toContain(token);
    }
  });
});

describe('a private module', () => {
  it('is fetched with the token of its own host, and of no other', async () => {
    const login = `Basic ${Buffer.from('gitlab-ci-token:job-token').toString('base64')}`;
    const server = createServer((request, response) => {
      if (request.headers.authorization !== login)
        return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
      try {
        return response.end(readFileSync(`${folder}/.git/${request.url!.replace(/^\/modules.git|\?.*/g, '')}`));
      } catch {
        return response.writeHead(404).end();
      }
    });
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    const url = `http://127.0.0.1:${(server.address() as any).port}`;
    const [web] = fleetWith(app({}, { source: `git::${url}/modules.git//app` })).workloads;
    const manifest = manifestOf(web, web.environments[0], 'canonical');
    const file = environmentFile(web, web.environments[0], 'canonical');
    const configuration = { file, manifest, record: startedRecord(manifest, undefined, undefined, []) };
    const options = { cwd: world.path('private'), env: { ...world.env, TF_CLI_ARGS_init: '-backend=false' } };
    mkdirSync(options.cwd);

    try {
      const elsewhere = { url: world.gitlab('ops').address, token: 'job-token' };
      await expect(initialize(configuration, [elsewhere], options)).rejects.toThrow('could not read Username');
      await initialize(
        configuration,
        [
          { ...elsewhere, token: 'other' },
          { url, token: 'job-token' },
        ],
        options,
      );
      expect(world.read('private/.terraform/modules/app/VERSION')).toBe('v1.0.0');
    } finally {
      server.close();
    }
  });
});
