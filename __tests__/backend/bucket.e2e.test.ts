import { startBucket } from '../support/bucket';
import { instance, inventoryData } from '../support/inventory';
import { createWorld, type World } from '../support/world';

const web = { name: 'web', project_id: 101, pipeline: 'external', variables: { LOG_LEVEL: 'info' } };
const fleet = (...inventory: object[]) => ({
  platform: {
    state: { type: 'gcs', bucket: 'runway-states' },
    instances: { canonical: instance('gitlab') },
    environments: [{ name: 'staging', google_project: 'runway-staging' }],
  },
  inventory,
});

// deploy/slices.e2e.test.ts has the bucket with OpenTofu.
describe("with the provisioner's state in a bucket", () => {
  let world: World;
  let bucket: Awaited<ReturnType<typeof startBucket>>;
  let readOnly: Record<string, string>;

  async function runway(args: string[], credentials = {}) {
    const env = { ...credentials, RUNWAY_STATE_FOLDER: undefined, GOOGLE_STORAGE_CUSTOM_ENDPOINT: bucket.endpoint };
    return JSON.parse((await world.runway([...args, '--format', 'json'], { env }).ok()).stdout);
  }

  beforeAll(async () => {
    world = await createWorld(fleet(web));
    readOnly = world.sandbox.readOnlyCredentials();
    bucket = await startBucket('runway-states', {
      writer: world.sandbox.google.deployerToken,
      reader: readOnly.GOOGLE_OAUTH_ACCESS_TOKEN,
    });
  });
  afterAll(async () => {
    bucket.stop();
    await world.close();
  });

  test('a stack that has no state yet is planned without the right to make one', async () => {
    const { stacks } = await runway(['diff'], readOnly);
    expect(stacks[0].changes).toContainEqual({
      address: 'gitlab_project.web__project',
      action: 'create',
      attributes: [],
    });
  });

  test('so is it by cdktf diff', async () => {
    const env = { ...readOnly, RUNWAY_STATE_FOLDER: undefined, GOOGLE_STORAGE_CUSTOM_ENDPOINT: bucket.endpoint };
    const { stdout } = await world.runway(['cdktf-diff'], { env }).ok();
    expect(stdout).toMatch(/gitlab_project.web__project.* will be created/);
  });

  test('a deploy leaves its state there, unlocked, and no drift', async () => {
    await runway(['deploy']);
    expect([...bucket.objects.keys()]).toEqual(['runway/canonical/default.tfstate']);
    expect(await runway(['drift'], readOnly)).toMatchObject({ drifted: false });
  });

  test('a targeted diff plans against that state', async () => {
    world.write('base.json', JSON.stringify(inventoryData(fleet(web))));
    await world.setInventory(fleet({ ...web, variables: { LOG_LEVEL: 'debug' } }));
    const { stacks } = await runway(['diff', '--base', 'base.json'], readOnly);
    expect(stacks[0].changes).toEqual([
      { address: 'gitlab_project_variable.web__project__var-LOG_LEVEL', action: 'update', attributes: ['value'] },
    ]);
  });
});
