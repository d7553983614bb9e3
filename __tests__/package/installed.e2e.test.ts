import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import { packageRoot } from '../../lib/support/package';
import { scratchFolder } from '../support/world';

const scratch = scratchFolder();
const fleet = join(scratch, 'my fleet');
// What npm tells the script that it runs must not reach the npm of a user's repository, which is not in CI.
const outside = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|CI$)/i.test(name)));
const env = {
  ...outside,
  RUNWAY_TOOLCHAIN: process.env.RUNWAY_TOOLCHAIN ?? join(packageRoot, '.toolchain'),
  CHECKPOINT_DISABLE: '1',
  DISABLE_VERSION_CHECK: 'true',
};
const sh = async (script: string) => (await execa('sh', ['-ec', script], { cwd: fleet, env, extendEnv: false })).stdout;
const read = (file: string) => readFileSync(join(fleet, file), 'utf8');

beforeAll(async () => {
  // dist/ is built already, and other tests are running it.
  const staged = join(scratch, 'package');
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8'));
  for (const folder of [fleet, staged]) mkdirSync(folder);
  await execa('cp', ['-R', ...manifest.files.filter((entry: string) => !entry.startsWith('!')), staged], {
    cwd: packageRoot,
  });
  writeFileSync(join(staged, 'package.json'), JSON.stringify(manifest));
  await sh('npm pack --silent ../package --pack-destination ..');

  const tarball = readdirSync(scratch).find((file) => file.endsWith('.tgz'));
  await sh(
    `npm init -y; npm install --prefer-offline ../${tarball}; npx --no -- runway init; npm install --prefer-offline`,
  );
});
afterAll(() => rmSync(scratch, { recursive: true }));

test('the starter repository passes its first `npm test`, which writes the snapshots', async () => {
  await sh('npm test');
  expect(read('test/__snapshots__/canonical/example-service.tf')).toContain('example-service__project');
});

/** An inventory.json as Runway's own is written, beside the starter's platform file. */
function inventoryJson(changes = {}) {
  const workload = { members: ['alice'], groups: ['teams/web'], regions: ['us-east1'] };
  const inventory = [
    { name: 'example-service', project_id: 46267196, ...workload, deploy_in_ops: false, ...changes },
    {
      name: 'topology-service',
      project_id: 501,
      ...workload,
      additional_roles: ['roles/spanner.databaseUser'],
      deploy_in_ops: true,
    },
  ];
  return JSON.stringify({ inventory }, null, 2);
}

test('the documented example type-checks, and npm test, cdktf diff and cdktf deploy take it through a move', async () => {
  writeFileSync(
    join(fleet, 'main.ts'),
    /```ts\n(.*?)```/s.exec(read('node_modules/runway-provisioner/docs/extending.md'))![1],
  );
  await sh(`'${require.resolve('typescript/bin/tsc')}'`);
  rmSync(join(fleet, 'inventory/workloads.yaml'));
  writeFileSync(join(fleet, 'inventory/inventory.json'), inventoryJson());
  writeFileSync(join(fleet, 'moving.json'), inventoryJson({ deploy_in_ops: true, migrating_from: 'canonical' }));
  await expect(sh('npm test')).rejects.toThrow('ops/topology-service.tf is missing');
  await sh('UPDATE_SNAPSHOTS=1 npm test');
  expect(read('test/__snapshots__/ops/topology-service.tf')).toContain(
    '"gitlab_repository_file" "topology-service__codeowners"',
  );

  const api = (instance: string, route: string) =>
    `curl -fsS -H "PRIVATE-TOKEN: $TF_VAR_gitlab_token_${instance}" "$RUNWAY_URL_${instance.toUpperCase()}/api/v4/projects/platform%2Frunway%2Fdeployments%2Fexample-service/${route}"`;
  const state = '{"version":4,"serial":7,"lineage":"a","resources":[]}';
  const deploy = "npx --no -- cdktf deploy '*' --auto-approve";
  const session = [
    'CI=true npm test',
    deploy,
    `${api('canonical', 'terraform/state/production')} -H 'Content-Type: application/json' -d '${state}'`,
    'cp moving.json inventory/inventory.json',
    'npx --no -- cdktf diff ops > diff.log',
    deploy,
    `${api('ops', 'terraform/state/production')} > moved.json`,
    `${api('ops', 'variables/RUNWAY_CI_DEPLOY_ENV')} > home.json`,
    `${api('ops', 'repository/files/CODEOWNERS?ref=main')} > owners.json`,
  ];
  writeFileSync(join(fleet, 'session.sh'), session.join('\n'));
  await sh('npx --no -- runway sandbox -- sh -e session.sh');

  expect(read('diff.log')).toMatch(/gitlab_project.example-service__project.* will be created/);
  expect(read('moved.json')).toBe(state);
  expect(JSON.parse(read('home.json')).value).toBe('ops');
  expect(atob(JSON.parse(read('owners.json')).content)).toBe('* @platform/sre @teams/web\n');
});
