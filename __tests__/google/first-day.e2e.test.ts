import { rmSync } from 'node:fs';
import { idTokenFor } from '../../sandbox/gitlab/id-token';
import { appIn, moduleRepository } from '../reconcile/repository';
import { instance } from '../support/inventory';
import { createWorld, type World } from '../support/world';

/* A first deploy and a first job, against a Google in which nothing new works until it has refused it once. */

const { folder, pin } = moduleRepository();
const WAIT = { RUNWAY_GOOGLE_WAIT_SECONDS: '20' };
let world: World;
const project = () => world.gitlab('canonical').project('platform/runway/deployments/web');
const variable = (key: string) => (project().variable(key, 'staging') ?? project().variable(key))!.value;

beforeAll(async () => {
  const platform = {
    state: { type: 'gitlab', instance: 'canonical', project: 'platform/runway/provisioner' },
    instances: { canonical: { ...instance('gitlab'), jwks_json: '{"keys":[{"kty":"RSA","kid":"one"}]}' } },
    environments: [{ name: 'staging', google_project: 'runway-staging' }],
  };
  world = await createWorld({ platform, inventory: [{ name: 'web', project_id: 101, modules: { app: pin('app') } }] });
  world.sandbox.google.delayMs = 3_600_000;
});
afterAll(async () => {
  await world.close();
  rmSync(folder, { recursive: true });
});

/** Runs the deploy job's command as the project's pipeline would, signed in by its ID token alone. */
function runJob(env: object) {
  const { gitlab, id } = project();
  const pipeline = project().addPipeline('running');
  const keys = ['RUNWAY_CI_DEPLOY_ENV', 'RUNWAY_IDENTITY_PROVIDER', 'RUNWAY_RECONCILER_ACCOUNT'];
  const audience = `https://iam.googleapis.com/${variable('RUNWAY_IDENTITY_PROVIDER')}`;
  world.write('web/staging/main.tf.json', project().file('staging/main.tf.json')!);
  const variables = {
    ...Object.fromEntries(keys.map((key) => [key, variable(key)])),
    CI_API_V4_URL: `${gitlab.address}/api/v4`,
    CI_PROJECT_ID: String(id),
    CI_JOB_TOKEN: gitlab.addJobToken(pipeline).secret,
    RUNWAY_ID_TOKEN: idTokenFor(pipeline, { id: 1, environment: 'staging' }, audience),
    GOOGLE_OAUTH_ACCESS_TOKEN: undefined,
  };
  return world.runway(['reconcile', 'apply', 'staging'], { cwd: 'web', env: { ...variables, ...env } });
}

test('the deploy waits for its new accounts, and sees no change in signing keys that Google reformats', async () => {
  const { google, traffic } = world.sandbox;
  // The accounts start to work when the state is stored after a refused grant.
  const lift = traffic.before(({ method, path }) => {
    const refused = traffic.find({ path: ':setIamPolicy' }).some(({ status }) => status === 400);
    if (refused && method === 'POST' && path.endsWith('/state/canonical')) google.settle();
    return undefined;
  });
  const { output } = await world.runway(['deploy'], { env: WAIT }).ok();
  lift();
  expect(output).toMatch(/Google refuses grants[^]*Trying again in 5 s \(waited 0 of the 20 s/);
  expect(google.project('runway-identity').identity.get('runway-canonical/providers/gitlab')?.oidc).toMatchObject({
    jwksJson: expect.stringContaining('\n'),
  });
  expect(traffic.count({ method: 'PATCH', path: '/providers/' })).toBe(0);
  await world.runway(['drift']).ok();
});

test('the first job waits until its sign-in works, within a limit', async () => {
  const { google, traffic } = world.sandbox;
  const account = google.account(variable('RUNWAY_RECONCILER_ACCOUNT'));
  const role = 'roles/iam.workloadIdentityUser';
  account.policy.effectiveAt.set(`${role} ${account.policy.members(role)[0]}`, Infinity);
  expect(await runJob({ RUNWAY_GOOGLE_WAIT_SECONDS: '1' })).toMatchObject({
    exitCode: 3,
    stderr: expect.stringMatching(/Trying again in 1 s[^]*does not let this job act as[^]*retry the job/),
  });

  traffic.reset();
  traffic.before(() => {
    if (traffic.find({ path: ':generateAccessToken' }).some(({ status }) => status === 403)) google.settle();
    return undefined;
  });
  expect((await runJob(WAIT).ok()).output).toMatch(/Trying again in 5 s[^]*Deployed staging/);
  expect(appIn(project()).version).toBe('v1.0.0');
});

test('Google refuses a job of another protected branch', async () => {
  project().protect('release');
  const provider = `iam.googleapis.com/${variable('RUNWAY_IDENTITY_PROVIDER')}`;
  const exchange = async (ref: string) => {
    const job = { id: 1, environment: 'staging' };
    const subject_token = idTokenFor(project().addPipeline('running', { ref }), job, `https://${provider}`);
    const body = new URLSearchParams({ audience: `//${provider}`, subject_token });
    return (await fetch(`${world.sandbox.google.address}/v1/token`, { method: 'POST', body })).json();
  };
  expect(await exchange('main')).toHaveProperty('access_token');
  expect(await exchange('release')).toMatchObject({ error_description: expect.stringContaining('condition') });
});
