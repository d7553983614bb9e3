import { cpSync, rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { reconcilerEmail, TOKEN_CREATOR } from '../../lib/generated/grants';
import { triggerFiles } from '../support/service-trigger';
import { createWorld, type World } from '../support/world';
import { CUSTOMER } from './fixtures';
import { appIn, moduleRepository, stateIn } from './repository';

/* One workload's life, from its first deployment to a promotion. Each test goes on from the one before. */

const GROUP = 'platform/runway/deployments';
const { folder, pin } = moduleRepository();
const web: any = {
  name: 'web',
  project_id: 101,
  project_ids: { ops: 7 },
  standby: ['ops'],
  modules: { app: pin('app', { settings: { image: { $runway: 'image' } } }) },
  environments: {
    staging: { checks: [{ command: ['test', '!', '-e', `${folder}/outage`] }] },
    production: {
      modules: {
        app: { inputs: { disks: 1 } },
        customer: pin('name', {}, { impersonate: { account: CUSTOMER, grant: true } }),
      },
    },
  },
};
const reconcilerOn = (instance) =>
  `serviceAccount:${reconcilerEmail(world.fleet.workloads[0].environments[1], instance)}`;
const tokenCreators = () => world.sandbox.google.account(CUSTOMER).policy.members(TOKEN_CREATOR);

let world: World;
let canonical, ops;

beforeAll(async () => {
  world = await createWorld({ inventory: [web] });
  await world.runway(['deploy']).ok();
  [canonical, ops] = ['canonical', 'ops'].map((name) => world.runPipelines(world.gitlab(name).project(`${GROUP}/web`)));
  for (const { gitlab } of [canonical, ops]) gitlab.pushStartsPipelines = true;
});
afterAll(async () => {
  await world.close();
  rmSync(folder, { recursive: true });
});

const statuses = (pipeline) => Object.fromEntries(pipeline.jobs.map(({ name, status }) => [name, status]));
/** The project's newest pipeline that has this job. */
const having = (project, job) => project.pipelines.findLast((pipeline) => job in statuses(pipeline));

/** Keeps the inventory as it stands as the base of the next change. */
const branch = () => cpSync(world.path('inventory'), world.path('base'), { recursive: true });

async function deploy() {
  await world.runway(['deploy']).ok();
  await world.runner.drain();
}

/** Pushes to a service project that includes the template, and returns the pipeline that this triggers. */
async function release(service, inputs) {
  service.commit(triggerFiles({ workload: 'web', deployments_group: GROUP, ...inputs }));
  const upstream = await world.runPipelines(service).runPipeline({ source: 'push' });
  const triggered = canonical.pipelines.at(-1);
  if (triggered?.options.upstream !== upstream) throw new Error(upstream.log);
  expect(upstream.status).toBe(triggered.status);
  return triggered;
}

describe("a workload's pipeline", () => {
  it('has no job on the project that is not the home', async () => {
    const pipeline = await ops.runPipeline({ source: 'web', inputs: { image: 'web:1' } });
    expect([pipeline.error, pipeline.jobs]).toEqual([undefined, []]);
  });

  it('refuses a trigger from another service project, whatever that claims', async () => {
    // From this release on, GitLab itself names the project that triggers.
    canonical.gitlab.version = '18.9.0-ee';
    const other = world.gitlab('canonical').addProject('services/other');
    const pipeline = await release(other, { image: 'other:1', service_project_id: '101' });
    expect(pipeline.job('deploy:staging').log).toContain(`Project ${other.id} triggered this pipeline`);
    expect(statuses(pipeline)).toMatchObject({ 'deploy:staging': 'failed', 'deploy:production': 'skipped' });
    expect(canonical.states.size).toBe(0);
  });

  it("takes a trigger's image to the module of each environment in turn", async () => {
    canonical.gitlab.version = '17.11.0-ee';
    const pipeline = await release(world.gitlab('canonical').project(101), { image: 'web:$CI_PROJECT_ID' });
    expect(pipeline.log).toContain('Deployed production: 3 added');
    const app = { version: 'v1.0.0', settings: { image: 'web:101' } };
    expect([appIn(canonical), appIn(canonical, 'production')]).toEqual([app, app]);
    expect(tokenCreators()).toEqual([reconcilerOn('canonical')]);
  });

  it('deploys both environments in order when one deploy changes both files while every runner is busy', async () => {
    web.environments.staging.checks.push({ command: ['true'] });
    web.environments.production.checks = [{ command: ['true'] }];
    await world.setInventory({ inventory: [web] });
    const resume = world.runner.pause();
    await world.runway(['deploy']).ok();
    const [staging, production] = canonical.pipelines.slice(-2);
    while (production.active && production.jobs.length === 0) await setTimeout(20);
    // Checked here, since production would wait 20 minutes for a staging that is canceled.
    expect(statuses(staging)).toMatchObject({ 'deploy:staging': expect.not.stringMatching('canceled') });
    world.sandbox.traffic.reset();
    resume();
    await world.runner.drain();

    expect([staging.status, production.status]).toEqual(['success', 'success']);
    const writes = world.sandbox.traffic.find({ method: 'POST', path: /\/terraform\/state\/\w+$/ });
    expect(writes.map(({ path }) => path.split('/').at(-1)).join(' ')).toMatch(/^(staging )+(production ?)+$/);
  });

  it("keeps the newer file when an older pipeline's job is retried", async () => {
    const { serial } = stateIn(canonical, 'staging');
    const older = canonical.pipelines.findLast(({ options }) => options.upstream);
    const job = await older.play('deploy:staging');
    expect(job.status).toBe('failed');
    expect(job.log).toContain(`pipeline ${having(canonical, 'deploy:staging').id} on canonical`);
    expect(stateIn(canonical, 'staging').serial).toBe(serial);
  });

  it("has each changed environment's plan in the merge request's note", async () => {
    branch();
    web.environments.staging.modules = { app: { version: 'v2.0.0', allow_major: 2 } };
    web.environments.production.modules.app.inputs = { disks: 0, settings: { tier: 'gold' } };
    await world.setInventory({ inventory: [web] });

    const provisioner = world.gitlab('ops').project('platform/runway/provisioner');
    const { iid, notes } = provisioner.addMergeRequest('change');
    const env = {
      ...world.sandbox.readOnlyCredentials(),
      RUNWAY_NOTE_TOKEN: world.gitlab('ops').deployer.secret,
      CI_SERVER_URL: provisioner.gitlab.url,
      CI_PROJECT_ID: String(provisioner.id),
      CI_MERGE_REQUEST_IID: String(iid),
    };
    await world.runway(['diff', '--base', 'base'], { env }).ok();
    expect(notes[0].body).toMatch(/staging[^]*module\.app\.terraform_data\.app/);
    expect(notes[0].body).toMatch(/production[^]*module\.app\.terraform_data\.disk\[0\]/);
    expect(notes[0].body).toContain('`confirm:production`');
  });

  it('runs v2 in staging with the last image, and fails the job when a check fails', async () => {
    world.write(`${folder}/outage`, '');
    await deploy();
    expect(appIn(canonical)).toEqual({ version: 'v2.0.0', settings: { image: 'web:101' } });
    const pipeline = having(canonical, 'deploy:staging');
    expect(statuses(pipeline)).toEqual({ 'deploy:staging': 'failed', 'confirm:staging': 'manual' });
    expect(pipeline.log).toContain('failed its checks');
  });

  it("ships production's new inputs on v1, once a person has confirmed what they delete", async () => {
    const pipeline = having(canonical, 'deploy:production');
    expect(pipeline.job('deploy:production')).toMatchObject({
      status: 'failed',
      log: expect.stringContaining('disk[0]'),
    });
    expect(appIn(canonical, 'production').settings.tier).toBeUndefined();
    await pipeline.play('confirm:production');
    expect(appIn(canonical, 'production')).toEqual({ version: 'v1.0.0', settings: { image: 'web:101', tier: 'gold' } });
  });

  it('lets production take v2 only when staging has passed its checks', async () => {
    branch();
    await world.runway(['promote', 'web', '--to', 'production']).ok();
    const refused = await world.runway(['deploy']);
    expect(refused).toMatchObject({ exitCode: 1, output: expect.stringMatching(/deployment of .?staging.? failed/) });

    rmSync(`${folder}/outage`);
    expect((await having(canonical, 'deploy:staging').play('deploy:staging')).status).toBe('success');
    await world.runway(['check', '--base', 'base', '--live']).ok();
  });
});
