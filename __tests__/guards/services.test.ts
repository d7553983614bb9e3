import { repositoryName, secretId, secretName, serviceId, serviceName } from '../../lib/fleet/service-names';
import { reviewCommit } from '../../lib/guards/review-change';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { fleetOf } from '../support/inventory';
import { contextWith, planningEnv, seedProject, stateWith, web } from './support';

const defaults = { reconciler: { image: 'registry.example.com/reconciler', version: '1.1.0' } };
const SERVICE = { regions: ['us-east1', 'europe-west1'], service: { secrets: ['API_KEY', 'UNUSED'] } };
const withWeb = (more: object = {}) => ({ defaults, inventory: [web({ ...SERVICE, ...more })] });
const DIGEST = `sha256:${'ab'.repeat(32)}`;

let sandbox: Sandbox;
afterEach(() => sandbox.stop());

/** Staging serves an image in us-east1, and its API_KEY has a value. Everything else is as the provisioner made it. */
beforeEach(async () => {
  sandbox = await startSandbox(fleetOf(withWeb()));
  seedProject(sandbox, 'canonical');
  const { google } = sandbox;
  for (const environment of ['staging', 'production']) {
    const [project, id] = [`runway-${environment}`, serviceId('web', environment)];
    for (const region of SERVICE.regions) {
      const service = google.addService(serviceName(project, region, id), `run@${project}.iam.gserviceaccount.com`);
      const repository = google.addRepository(repositoryName(project, region, id));
      if (environment !== 'staging' || region !== 'us-east1') continue;
      repository.addImage({ path: 'app', digest: DIGEST });
      (service.settings as any).template.containers[0].image =
        `${region}-docker.pkg.dev/${project}/${id}/app@${DIGEST}`;
    }
    for (const name of SERVICE.service.secrets)
      google.addSecret(secretName(project, secretId('web', environment, name)));
  }
  apiKey().addVersion('hunter2');
});

const apiKey = () => sandbox.google.secrets.get(secretName('runway-staging', secretId('web', 'staging', 'API_KEY')))!;

async function review(head: object, { live = true, base = withWeb() } = {}) {
  const context = live ? contextWith(planningEnv(sandbox)) : undefined;
  const { verdicts } = await reviewCommit({ base: fleetOf(base), head: fleetOf(head) }, context);
  expect(JSON.stringify(verdicts)).not.toContain('hunter2');
  const blocks = verdicts.filter(({ level }) => level === 'blocked');
  return { verdicts, blocks, entries: blocks.map(({ allow }) => allow) };
}

test.each<[string, object, string[]]>([
  ['a secret with a value', withWeb({ service: { secrets: ['UNUSED'] } }), ['delete-secret:web/staging/API_KEY']],
  ['a region that serves', withWeb({ regions: ['europe-west1'] }), ['delete-service:web/staging/us-east1']],
  [
    'the service',
    withWeb({ service: null }),
    ['delete-service:web/staging/us-east1+europe-west1', 'delete-secret:web/staging/API_KEY'],
  ],
  [
    'the environment',
    withWeb({ environments: { staging: { enabled: false } } }),
    ['delete-service:web/staging', 'delete-secret:web/staging'],
  ],
  ['the workload', { defaults, inventory: [] }, ['delete-service:web', 'delete-secret:web']],
  ['the workload by a rename', withWeb({ name: 'site' }), ['delete-service:web', 'delete-secret:web']],
])('removing %s is blocked until its entry is allowed', async (_, head, allow) => {
  expect((await review(head)).entries).toEqual(allow);
  expect((await review({ ...head, allow })).blocks).toEqual([]);
});

test('a secret without a value, and a region where nothing was deployed, may go', async () => {
  const { verdicts, blocks } = await review(withWeb({ regions: ['us-east1'], service: { secrets: ['API_KEY'] } }));
  expect(blocks).toEqual([]);
  expect(verdicts.map(({ rule }) => rule)).toEqual(expect.arrayContaining(['service-removed', 'secret-removed']));
});

test('a disabled value still counts, and a destroyed one does not', async () => {
  const head = withWeb({ service: { secrets: [] } });
  apiKey().versions[0]!.state = 'DISABLED';
  expect((await review(head)).blocks).toHaveLength(1);
  apiKey().versions[0]!.state = 'DESTROYED';
  expect((await review(head)).blocks).toEqual([]);
});

test('another Google project loses the secrets and the service too', async () => {
  const { entries } = await review(withWeb({ environments: { staging: { google_project: 'other-project' } } }));
  expect(entries).toEqual(expect.arrayContaining(['delete-secret:web/staging/API_KEY']));
});

test('the removal of a workload names the images and the secrets that go with it', async () => {
  const text = JSON.stringify((await review({ defaults, inventory: [] })).verdicts);
  expect(text).toContain('`us-east1` is deleted with its repository and 1 image: `sha256:abababababab`');
  expect(text).toContain('loses the secret `API_KEY` in `staging`, with a value');
});

test.each([
  ['retired', { retiring: true }, 0, 'with nothing left'],
  ['not retired', {}, 1, 'Its service is deleted, and nothing would manage the rest.'],
])('`remove:web` deletes neither the service nor the secrets of a workload that is %s', async (_, keys, left, text) => {
  seedProject(sandbox, 'canonical', { states: { staging: stateWith(left) } });
  const head = { defaults, inventory: [], allow: ['remove:web'] };
  const { verdicts, blocks, entries } = await review(head, { base: withWeb(keys) });
  expect(entries).toEqual(['delete-service:web', 'delete-secret:web']);
  expect(blocks.filter(({ stops }) => stops)).toEqual([]);
  expect(blocks[0]!.details[0]).toContain('The service in `us-east1` is deleted with its repository and 1 image');
  expect(JSON.stringify(verdicts)).toContain(text);
});

test('an environment whose service never had an image may go', async () => {
  expect((await review(withWeb({ environments: { production: { enabled: false } } }))).blocks).toEqual([]);
});

test('a fact that Google withholds blocks, and names no GitLab instance', async () => {
  sandbox.traffic.inject({ service: 'google', path: '/services/' }, { reply: 403 });
  const { blocks } = await review({ defaults, inventory: [], allow: ['delete-secret:web'] });
  expect(blocks.map(({ allow, unasked }) => [allow, unasked])).toEqual(
    Array(2).fill(['delete-service:web', undefined]),
  );
});

test('without live facts, a removal is blocked as unverified', async () => {
  const { blocks } = await review(withWeb({ regions: ['us-east1'], service: { secrets: ['API_KEY'] } }), {
    live: false,
  });
  expect(blocks.map(({ details }) => details[0])).toEqual(Array(6).fill(expect.stringMatching(/^Unverified/)));
});

test('a public service and each new secret are new access', async () => {
  const { verdicts } = await review(withWeb({ service: { public: true, secrets: ['API_KEY', 'UNUSED', 'TOKEN'] } }));
  expect(verdicts).toMatchObject([
    {
      rule: 'access-granted',
      details: [expect.stringMatching(/^Public in/), expect.stringMatching(/^Secrets.*: `TOKEN`\.$/)],
    },
  ]);
});
