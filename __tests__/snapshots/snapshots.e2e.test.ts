import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import { assertHclSnapshots } from '../../lib/snapshots/assert';
import { readSnapshots } from '../../lib/snapshots/files';
import { packageRoot } from '../../lib/support/package';
import { inventoryData } from '../support/inventory';
import { scratchFolder } from '../support/world';

const scratch = scratchFolder();
afterAll(() => rmSync(scratch, { recursive: true }));

const web = { name: 'web', project_id: 101, variables: { LOG_LEVEL: 'info' } };
const moving = { ...web, deploy_in_ops: true, migrating_from: 'canonical' };

/** A project folder whose app is this build's. */
function projectAt(name: string, ...inventory: object[]) {
  const project = join(scratch, name);
  const app = `node ${JSON.stringify(join(packageRoot, 'dist/main.js'))}`;
  const platform = { state: { type: 'local', folder: 'states' } };
  mkdirSync(join(project, 'inventory'), { recursive: true });
  writeFileSync(join(project, 'cdktf.json'), JSON.stringify({ app }));
  writeFileSync(join(project, 'inventory/fleet.json'), JSON.stringify(inventoryData({ platform, inventory })));
  const folder = join(project, 'test/__snapshots__');
  return {
    project,
    check: (env = {}) => assertHclSnapshots({ project, env: { PATH: process.env.PATH, ...env } }),
    folder,
    stored: () => Object.fromEntries(readSnapshots(folder)),
  };
}

test('the first run writes the snapshots, except in CI, and leaves nothing else', async () => {
  const { project, check, stored } = projectAt('first', web);
  await expect(check({ CI: 'true' })).rejects.toThrow(/canonical\/web.tf is missing.*UPDATE_SNAPSHOTS=1 npm test/s);
  expect(readdirSync(project)).toEqual(['cdktf.json', 'inventory']);
  await check();
  expect(Object.keys(stored())).toEqual(['canonical/_shared.tf', 'canonical/web.tf', 'ops/_shared.tf']);
  expect(stored()['canonical/web.tf']).toContain('resource "gitlab_project" "web__project" {');
  expect(stored()['canonical/_shared.tf']).not.toContain('identityProject');
});

test('they are the same in another checkout, and in the sandbox', async () => {
  const [one, other] = [projectAt('one', moving), projectAt('deeper/and/other', moving)];
  await one.check();
  await other.check({
    RUNWAY_URL_OPS: 'http://127.0.0.1:9',
    RUNWAY_STATE_FOLDER: scratch,
    RUNWAY_INVENTORY: join(other.project, 'inventory'),
    CDKTF_OUTPUT: join(scratch, 'out'),
  });
  expect(other.stored()).toEqual(one.stored());
  expect(one.stored()['ops/_shared.tf']).toContain('path = "../../../states/ops.tfstate"');
});

test('a stack that changes, appears or vanishes fails until the snapshots are updated', async () => {
  await projectAt('edited', web).check();
  const { check, folder } = projectAt('edited', { ...web, variables: { LOG_LEVEL: 'debug' } });
  await expect(check()).rejects.toThrow(/canonical\/web.tf differs.*\n- +value += "info"\n\+ +value += "debug"/s);

  projectAt('edited', moving);
  await expect(check()).rejects.toThrow('migrate-web/_shared.tf is missing.');
  await check({ UPDATE_SNAPSHOTS: '1' });

  projectAt('edited', web);
  await expect(check({ UPDATE_SNAPSHOTS: '0' })).rejects.toThrow(
    /migrate-web\/_shared.tf is stale.*ops\/web.tf is stale/s,
  );
  await check({ UPDATE_SNAPSHOTS: '1' });
  expect(readdirSync(folder)).toEqual(['canonical', 'ops']);
  expect(readdirSync(join(folder, 'ops'))).toEqual(['_shared.tf']);
});

test("1.1.0's one file for each stack is reported, and an update removes it and no other kind of file", async () => {
  const { check, folder } = projectAt('upgraded', web);
  mkdirSync(folder, { recursive: true });
  for (const file of ['canonical.tf', 'ops.tf', 'other.test.ts.snap']) writeFileSync(join(folder, file), 'old');
  await expect(check()).rejects.toThrow('canonical.tf is stale: each stack now has a folder');
  await check({ UPDATE_SNAPSHOTS: '1' });
  expect(readdirSync(folder)).toEqual(['canonical', 'ops', 'other.test.ts.snap']);
});

test('two branches that each add a service to a fleet of 40 merge without a conflict, into the right snapshots', async () => {
  const service = (name: string, id: number) => ({
    name,
    project_id: id,
    regions: ['us-east1'],
    service: {},
    reconciler: { version: '1.1.0' },
    members: [`${name}-owner`, 'alice'],
    groups: [`teams/${name}`],
  });
  const fleet = Array.from({ length: 40 }, (_, index) => service(`service-${index}`, 100 + index));
  const { project, check } = projectAt('merged', ...fleet);
  const git = (...args: string[]) =>
    execa('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], { cwd: project });
  const updateAndCommit = async () => {
    await check({ UPDATE_SNAPSHOTS: '1' });
    await git('add', '.');
    await git('commit', '-m', 'Update');
  };
  await git('init', '--initial-branch=main');
  await updateAndCommit();

  // Their names are neighbours, both are the first on ops, and both bring the same new member.
  for (const [index, name] of ['search-a', 'search-b'].entries()) {
    const added = { ...service(name, 200 + index), members: ['bob', `${name}-owner`, 'alice'], deploy_in_ops: true };
    await git('switch', '--create', name, 'main');
    writeFileSync(join(project, `inventory/${name}.json`), JSON.stringify({ inventory: [added] }));
    await updateAndCommit();
  }
  await git('merge', '--no-edit', 'search-a');

  await check({ CI: 'true' });
  const { stdout } = await git('diff', '--name-status', 'main', '--', 'test');
  expect(stdout.split('\n')).toEqual(
    ['canonical/search-a', 'canonical/search-b', 'ops/search-a', 'ops/search-b'].map(
      (file) => `A\ttest/__snapshots__/${file}.tf`,
    ),
  );
});

test('an invalid inventory is reported, and no snapshot is lost', async () => {
  const { project, check, stored } = projectAt('invalid', web);
  await check();
  const before = stored();
  projectAt('invalid', { name: 'web' });
  await expect(check({ UPDATE_SNAPSHOTS: '1' })).rejects.toThrow(/fleet.json.*project_id/s);
  expect(stored()).toEqual(before);
  await expect(assertHclSnapshots({ project, folder: 'modules' })).rejects.toThrow('named __snapshots__');
});
