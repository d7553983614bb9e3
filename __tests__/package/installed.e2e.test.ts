import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import { parse, stringify } from 'yaml';
import { packageRoot } from '../../lib/support/package';
import { instance } from '../support/inventory';
import { QUICK_TERRAFORM, scratchFolder } from '../support/world';

const scratch = scratchFolder();
const fleet = join(scratch, 'my fleet');
// What npm tells the script that it runs must not reach the npm of a user's repository, which is not in CI.
const outside = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|CI$)/i.test(name)));
const env = {
  ...outside,
  RUNWAY_TOOLCHAIN: process.env.RUNWAY_TOOLCHAIN ?? join(packageRoot, '.toolchain'),
  ...QUICK_TERRAFORM,
  npm_config_audit: 'false',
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
    `npm init -y; npm install --prefer-offline ../${tarball}; npx --no -- runway init; npm install --prefer-offline --save-dev gitlab-ci-local@4.66.1`,
  );
});
afterAll(() => rmSync(scratch, { recursive: true }));

test('the starter repository passes its first `npm test`, which writes the snapshots', async () => {
  await sh('npm test');
  expect(read('test/__snapshots__/canonical/example-service.tf')).toContain('example-service__project');
});

/** From an empty sandbox to a released service, with nothing but the commands of the setup page. */
async function firstDay(platform: object, extra: string[] = []) {
  const starter = parse(read('node_modules/runway-provisioner/templates/starter/inventory/platform.yaml'));
  // The second environment would only repeat the first.
  const environments = starter.platform.environments.slice(1);
  writeFileSync(
    join(fleet, 'inventory/platform.yaml'),
    stringify({ ...starter, platform: { ...starter.platform, environments, ...platform } }),
  );
  const session = [
    'if runway doctor; then exit 1; fi',
    'if echo no | runway bootstrap; then exit 1; fi',
    'echo yes | runway bootstrap',
    'export RUNWAY_PLAN_TOKEN_CANONICAL=$(sandbox token runway-plan canonical)',
    'runway bootstrap --auto-approve',
    'runway bootstrap',
    'runway doctor',
    'sandbox merge',
    'sandbox release example-service:1.0',
    'runway deployments example-service',
    ...extra,
    'env | grep -E "TOKEN|gitlab_token" > ../tokens',
  ];
  writeFileSync(join(scratch, 'session.sh'), session.join('\n'));
  const log = await sh(
    'UPDATE_SNAPSHOTS=1 npm test; npx --no -- runway sandbox --empty --pipelines -- sh -e ../session.sh 2>&1',
  );

  expect(log).toMatch(
    /Not ready.*Nothing was changed.*The platform is set up.*holds another token.*Nothing is missing\.\n.*^Ready\.$/ms,
  );
  for (const job of ['test', 'check', 'diff', 'cdktf-diff', 'deploy']) expect(log).toContain(`: runway:${job} passed`);
  expect(log).toContain('example-service on canonical: deploy:production passed');
  expect(log).not.toContain('does not model');
  for (const token of read('../tokens').match(/(?<==).{20,}/g)!) expect(log).not.toContain(token);
  return log;
}

test('two instances with the state in GitLab get from `runway bootstrap` to a released service', async () => {
  expect(await firstDay({})).toMatch(/provisioner on ops: runway:deploy passed.*production .*:1\.0/s);
});

test('so does one instance with the state in a bucket, with the documented example as its app', async () => {
  const example = /```ts\n(.*?)```/s.exec(read('node_modules/runway-provisioner/docs/extending.md'))![1];
  writeFileSync(join(fleet, 'main.ts'), example);
  await sh(`'${require.resolve('typescript/bin/tsc')}'`);
  const workload = {
    name: 'example-service',
    project_id: 101,
    groups: ['teams/web'],
    regions: ['us-east1'],
    service: {},
  };
  writeFileSync(join(fleet, 'inventory/workloads.yaml'), stringify({ inventory: [workload] }));
  await expect(sh('npm test')).rejects.toThrow('example-service.tf');

  const platform = {
    state: { type: 'gcs', bucket: 'runway-state' },
    runs_on: 'canonical',
    instances: { canonical: instance('gitlab') },
  };
  const file = 'projects/platform%2Frunway%2Fdeployments%2Fexample-service/repository/files/CODEOWNERS/raw';
  const log = await firstDay(platform, [
    `curl -fsS -H "PRIVATE-TOKEN: $TF_VAR_gitlab_token_canonical" "$RUNWAY_URL_CANONICAL/api/v4/${file}"`,
  ]);
  expect(log).toMatch(/production .*:1\.0.*^\* @platform\/sre @teams\/web$/ms);
});
