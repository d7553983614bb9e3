import { existsSync } from 'node:fs';
import { instance } from '../support/inventory';
import { createWorld, type Result, type World } from '../support/world';
import { stateWith } from './support';

/* The guards inside Terraform, through the cdktf command alone. Each fleet lives through its tests in order. */

const GROUP = 'platform/runway/deployments';
const environments = [{ name: 'live', google_project: 'runway-live' }];
const external = (name: string, id: number, more = {}) => ({ name, project_id: id, pipeline: 'external', ...more });

let world: World;
const project = (name: string) => world.gitlab('canonical').project(`${GROUP}/${name}`);
const ownStates = () => world.gitlab('ops').project('platform/runway/provisioner');
const writes = () =>
  world.sandbox.traffic.log.filter(
    ({ method, path, service }) => method !== 'GET' && service !== 'proxy' && !/\/lock$|graphql|:getIam/.test(path),
  );
/** Terraform wraps long lines, and cdktf starts each with the stack's name. */
const said = ({ output }: Result) => output.replace(/\s*\n(\s*(canonical|ops|│))*\s*/g, ' ');

async function expectBlocked(run: () => Promise<Result>, ...phrases: string[]) {
  world.sandbox.traffic.reset();
  const result = await run();
  for (const phrase of phrases) expect(said(result)).toContain(phrase);
  expect(result.exitCode).not.toBe(0);
  expect(writes()).toEqual([]);
}

const diff = (stack = 'canonical') =>
  world.cdktf(['diff', stack], { env: { ...world.sandbox.readOnlyCredentials(), TF_CLI_ARGS_plan: '-lock=false' } });

describe('with Terraform', () => {
  const db = { source: 'git::https://gitlab.example.com/platform/modules.git//db', version: '1.0.0' };
  const web = { name: 'web', project_id: 101, project_ids: { ops: 77 }, modules: { db } };
  const legacy = external('legacy', 102, { standby: ['ops'] });
  const fleet = (inventory: object[], more: any = {}) => ({
    ...more,
    platform: { environments, ...more.platform },
    inventory,
  });

  beforeAll(async () => {
    world = await createWorld(fleet([web, legacy]));
    await world.deploy().ok();
    project('legacy').state('live').put(stateWith(2));
  });
  afterAll(() => world.close());

  describe('a block of each kind', () => {
    const dangerous = fleet(
      [
        {
          ...web,
          modules: { db: { ...db, version: '2.0.0' } },
          environments: { live: { google_project: 'runway-other' } },
        },
      ],
      { platform: { instances: { canonical: instance('gitlab'), ops: instance('elsewhere') } } },
    );
    const verdicts = [
      'Instance `ops` is changed while in use by `legacy`',
      'Google project `runway-live` is replaced',
      '`legacy` is removed, but still has resources on `canonical`',
      'allow: ["remove:legacy"]',
      '`2.0.0`',
    ];

    beforeAll(() => world.setInventory(dangerous));

    it('fails cdktf deploy with its verdict, and nothing changes', () =>
      expectBlocked(() => world.deploy(), ...verdicts));

    it('fails cdktf diff of any stack, which needs only the read-only identity', () =>
      expectBlocked(() => diff('ops'), ...verdicts));

    it('is shown by runway diff, with its plan', async () => {
      await world.setInventory(fleet([web]));
      const { exitCode, stdout } = await world.runway(['diff'], { env: world.sandbox.readOnlyCredentials() });
      expect(stdout).toMatch(/Blocked: `legacy` is removed[^]*- destroy canonical: gitlab_project\.legacy__project/);
      expect(stdout).not.toContain('runway-revision');
      expect(exitCode).toBe(3);
    });
  });

  it('blocks when a record cannot be read, and does not take that for a first deploy', async () => {
    await expectBlocked(() => {
      world.sandbox.traffic.inject({ method: 'GET', path: '/terraform/state/ops' }, { reply: 403 });
      return diff();
    }, 'Cannot read the state "ops"');
    world.sandbox.traffic.reset();
  });

  it('still guards a removal whose apply failed, although Terraform stored the record', async () => {
    await world.setInventory(fleet([web], { allow: ['remove:legacy'] }));
    world.sandbox.traffic.inject({ path: '/archive' }, { reply: 403 });
    expect((await world.deploy()).exitCode).not.toBe(0);
    expect(world.sandbox.traffic.count({ path: '/archive' })).toBeGreaterThan(0);

    await world.setInventory(fleet([web]));
    await expectBlocked(diff, '`legacy` is removed');
  });

  it('lets allow overrule it in both stacks, and then has nothing more to do or to judge', async () => {
    await world.setInventory(fleet([web], { allow: ['remove:legacy'] }));
    await world.deploy().ok();
    expect(['canonical', 'ops'].map((name) => world.gitlab(name).project(`${GROUP}/legacy`).archived)).toEqual([
      true,
      true,
    ]);
    expect((await diff().ok()).output).toContain('No changes');
  });

  it('blocks a deploy that was started before another one added a workload', async () => {
    await world.setInventory(fleet([web]));
    world.write(
      'b/inventory.json',
      world.read('inventory/inventory.json').replace('"inventory": [', `$&${JSON.stringify(external('api', 101))},`),
    );
    let other: Promise<unknown> | undefined;
    world.sandbox.traffic.before(async ({ method, path }) => {
      if (other || method !== 'POST' || !path.endsWith('/state/canonical/lock')) return undefined;
      const env = { RUNWAY_INVENTORY: world.path('b'), CDKTF_OUTPUT: world.path('b.out') };
      await (other = world.cdktf(['deploy', 'canonical', '--auto-approve'], { env }).ok());
      project('api').state('live').put(stateWith(1));
      return undefined;
    });

    const { exitCode, stdout } = await world.runway(['deploy']);
    expect(stdout).toContain('Blocked: `api` is removed, but still has resources');
    expect([exitCode, project('api').archived]).toEqual([3, false]);
  });

  it('restores a lost state in the middle of a move, which cdktf alone refuses to try', async () => {
    world.sandbox.traffic.reset();
    project('web').state('live').put(stateWith(1));
    const moving = { ...web, deploy_in_ops: true, migrating_from: 'canonical' };
    await world.setInventory(fleet([moving]));
    ownStates().states.clear();
    await expectBlocked(diff, 'would create what exists already', 'has no state', 'runway deploy');

    await expectBlocked(() => world.runway(['deploy']), 'finds no record of a deploy', 'allow: ["platform:state"]');
    await world.setInventory(fleet([moving], { allow: ['platform:state'] }));
    const { stdout } = await world.runway(['deploy']).ok();
    expect(stdout).toContain('The move of web from canonical to ops is complete.');
    expect(world.gitlab('ops').project(`${GROUP}/web`).state('live').latest?.serial).toBe(7);
  });
});

describe('with OpenTofu, and the state in a folder', () => {
  const platform = {
    environments,
    instances: { canonical: instance('gitlab') },
    state: { type: 'local', folder: 'state' },
  };
  const options = { env: { RUNWAY_STATE_FOLDER: undefined } };

  beforeAll(
    async () => void (world = await createWorld({ platform, inventory: [external('web', 101)] }, { binary: 'tofu' })),
  );
  afterAll(() => world.close());

  it('blocks a removal until allow names it', async () => {
    await world.deploy(options).ok();
    expect(existsSync(world.path('state/canonical.tfstate'))).toBe(true);
    project('web').state('live').put(stateWith(1));

    await world.setInventory({ platform, inventory: [] });
    await expectBlocked(() => world.deploy(options), '`web` is removed, but still has resources');
    await world.setInventory({ platform, inventory: [], allow: ['remove:web'] });
    await world.deploy(options).ok();
    expect(project('web').archived).toBe(true);
  });
});
