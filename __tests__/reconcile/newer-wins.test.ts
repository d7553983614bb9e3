import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { environmentFile } from '../../lib/generated/environment-file';
import { pipelineFile } from '../../lib/generated/pipeline-file';
import { gitlabFor } from '../../lib/gitlab/client';
import { lockState } from '../../lib/gitlab/states';
import { apply, destroy, plan } from '../../lib/reconcile/reconciler';
import { recordText } from '../../lib/reconcile/record';
import { readFacts } from '../../lib/reconcile/state';
import { initialize, savePlan } from '../../lib/reconcile/workspace';
import { terraform } from '../../lib/terraform/run';
import { startSandbox } from '../../sandbox/sandbox';
import { scratchFolder } from '../support/world';
import { db, fleetWith, manifestWith, recordAfter } from './fixtures';

/* Whole jobs against the sandbox's GitLab. Each test says what Terraform plans. */
jest.mock('../../lib/terraform/run');
jest.mock('../../lib/runtime/images/copy');
jest.mock('../../lib/reconcile/workspace', () => ({
  ...jest.requireActual('../../lib/reconcile/workspace'),
  initialize: jest.fn(async () => {}),
  savePlan: jest.fn(),
}));

const fleet = fleetWith();
const manifest = manifestWith({ modules: { db: db('v1.0.0', { inputs: { image: { $runway: 'image' } } }) } });
const FILE = 'staging/main.tf.json';

let sandbox, project, cwd: string, printed: string[];
beforeEach(async () => {
  sandbox = await startSandbox(fleet);
  project = sandbox.gitlab('canonical').addProject('platform/runway/deployments/web');
  [cwd, printed] = [scratchFolder(), []];
  jest.mocked(terraform).mockReset();
  jest.mocked(savePlan).mockResolvedValue({ changes: [], json: '{}' });
  putState({ runway: { value: recordText({ ...recordAfter(manifest), image: 'web:0' }) } });
});
afterEach(async () => {
  rmSync(cwd, { recursive: true });
  await sandbox.stop();
});

function putState(outputs: object, serial = 1) {
  const resources = [{ module: 'module.db', mode: 'managed', instances: [{}] }];
  project.state('staging').put(JSON.stringify({ version: 4, serial, lineage: 'one', outputs, resources }));
}

function job(id: number, { env = {}, ...more }: any = {}): any {
  return {
    cwd,
    env: {
      RUNWAY_CI_DEPLOY_ENV: 'canonical',
      GOOGLE_OAUTH_ACCESS_TOKEN: 'token',
      CI_PIPELINE_ID: String(id),
      CI_PIPELINE_URL: `https://gitlab.example.com/web/-/pipelines/${id}`,
      ...env,
    },
    file: 'first',
    manifest,
    gitlab: gitlabFor(fleet.platform.instances[0], sandbox),
    state: { project: project.id, name: 'staging' },
    print: (line) => printed.push(line),
    warn: (line) => printed.push(line),
    progress() {},
    ...more,
  };
}
const stored = async () => (await readFacts(job(0).gitlab, job(0).state)).record;

/** The message of a job that exits 3 without running Terraform. */
async function refusal(run: () => Promise<void>): Promise<string> {
  jest.mocked(terraform).mockClear();
  const error = await run().catch((thrown) => thrown);
  expect(error).toMatchObject({ exitCode: 3 });
  expect(terraform).not.toHaveBeenCalled();
  return error.message;
}

describe("an older pipeline's job", () => {
  it.each([apply, plan])('leaves the newer image, and names its pipeline', async (run) => {
    await apply(job(2), { image: 'web:2' });
    expect(await refusal(() => run(job(1), { image: 'web:1' }))).toBe(
      'web:1 was not deployed, because the newer pipeline 2 on canonical (https://gitlab.example.com/web/-/pipelines/2) ' +
        'has brought web:2 to staging. To go back on purpose, use `runway rollback`.',
    );
    expect((await stored())?.image).toBe('web:2');
  });

  it('deploys its image when the newer pipeline brought none, and had the same file', async () => {
    await apply(job(2), {});
    await apply(job(1), { image: 'web:1' });
    expect(await stored()).toMatchObject({ image: 'web:1', pipeline: { id: 1 }, fileFrom: { pipeline: { id: 2 } } });
  });

  it('leaves the newer file, and says how to deploy the image that it brought', async () => {
    await apply(job(2, { file: 'second' }), {});
    expect(await refusal(() => apply(job(1), { image: 'web:1' }))).toMatch(
      /pipeline 2 on canonical.* has applied a newer staging\/main.tf.json. web:1 was not deployed.*`image` set to web:1/,
    );
    await apply(job(3, { file: 'second' }), { image: 'web:1' });
    expect((await stored())?.image).toBe('web:1');
  });

  it('follows the commits when their pipelines were made in the other order', async () => {
    project.commit({ [FILE]: 'second' });
    await apply(job(2), {});
    await apply(job(1, { file: 'second' }), {});
    expect(await refusal(() => apply(job(2), {}))).toContain('has applied a newer');
  });
});

describe('a superseded pipeline', () => {
  const confirm = () => apply(job(1), { confirm: true });
  beforeEach(async () => {
    jest
      .mocked(savePlan)
      .mockResolvedValueOnce({ changes: [{ address: 'a.one', action: 'delete', attributes: [] }], json: '{}' });
    await expect(apply(job(1), {})).rejects.toThrow('confirm:staging');
  });

  it('confirms nothing, however often it is clicked', async () => {
    await apply(job(2, { file: 'second' }), {});
    expect(await refusal(confirm)).toContain('pipeline 2');
    expect(await refusal(confirm)).toContain('pipeline 2');
  });

  it('neither confirms nor destroys while the newer file still waits for its own job', async () => {
    project.commit({ [FILE]: 'second' });
    const retiring = job(1, { manifest: { ...manifest, retiring: true } });
    expect(await refusal(confirm)).toContain(`${FILE} has changed on main`);
    expect(await refusal(() => destroy(retiring))).toContain(`${FILE} has changed on main`);
  });
});

it('gives Terraform the stored record when only the pipeline is new, so that it plans no change', async () => {
  await apply(job(1), { image: 'web:1' });
  const before = await stored();
  await apply(job(2), { image: 'web:1' });
  expect(recordText(jest.mocked(initialize).mock.lastCall![0].record)).toBe(recordText(before!));
  expect((await stored())?.imageFrom?.id).toBe(2);
});

describe("a trigger's image that this environment does not take", () => {
  const without = (env = {}) => job(1, { manifest: { ...manifest, needsImage: false }, env });
  const UNTAKEN = /^web:1 was not deployed, because nothing in (.*) of web takes an image.*\$runway: image/;

  it.each([apply, plan])('fails the job if no other does', async (run) => {
    expect(await refusal(() => run(without(), { image: 'web:1' }))).toMatch(UNTAKEN);
  });

  it('goes on to one that does, unless the pipeline is for this environment alone', async () => {
    const [web] = fleetWith({ regions: ['us-east1'], service: {} }).workloads;
    mkdirSync(`${cwd}/production`);
    writeFileSync(`${cwd}/production/main.tf.json`, environmentFile(web, web.environments[1], web.home));
    expect(await refusal(() => apply(without({ RUNWAY_ENVIRONMENT: 'staging' }), { image: 'web:1' }))).toMatch(UNTAKEN);

    await apply(without(), { image: 'web:1' });
    expect(printed.at(-1)).toMatch(/^Nothing here takes web:1/);
    expect((await stored())?.passedImages).not.toContain('web:1');
  });
});

describe('a change lock', () => {
  const env = { RUNWAY_CHANGE_LOCK: 'Sale until Monday' };
  const reconciler = { version: '1.1.0' };

  it('stops a job with its reason, and lists it until a retry has deployed', async () => {
    expect(await refusal(() => apply(job(1, { env }), { image: 'web:1' }))).toMatch(
      /^staging has a change lock: Sale until Monday\nweb:1 was not deployed/,
    );
    const refused = [{ pipeline: { id: 1 }, image: 'web:1', reason: 'Sale until Monday' }];
    expect(await stored()).toMatchObject({ status: 'passed', image: 'web:0', refused });
    await apply(job(1), { image: 'web:1' });
    expect((await stored())?.refused).toBeUndefined();
  });

  it('stops confirm and destroy too, but not a plan', async () => {
    await refusal(() => apply(job(1, { env }), { confirm: true }));
    await refusal(() => destroy(job(1, { env, manifest: { ...manifest, retiring: true } })));
    await plan(job(1, { env }), {});
    expect(printed).toEqual(['Planned staging: no changes.']);
  });

  it('is overridden for one pipeline, which says so', async () => {
    await apply(job(1, { env: { ...env, RUNWAY_OVERRIDE_CHANGE_LOCK: 'true' } }), { image: 'web:1' });
    expect(printed[0]).toBe('This pipeline overrides the change lock on staging: Sale until Monday');
    await refusal(() => apply(job(2, { env: { ...env, RUNWAY_OVERRIDE_CHANGE_LOCK: 'false' } }), {}));
  });

  it('writes no record into a state that the reconciler never deployed', async () => {
    putState({}, 2);
    await refusal(() => apply(job(1, { env }), {}));
    expect(await stored()).toBeUndefined();
  });

  it('still gives its reason when the refusal cannot be recorded', async () => {
    await lockState(job(1).gitlab, job(1).state, 'someone-else');
    expect(await refusal(() => apply(job(1, { env }), {}))).toContain('Sale until Monday');
    expect(printed[0]).toContain('will not list this job as refused');
  });

  it('changes no file of the deployment project', () => {
    const files = (keys: object) => {
      const [web] = fleetWith({ reconciler, modules: { db: db() }, ...keys }).workloads;
      return [pipelineFile(web, web.home), ...web.environments.map((each) => environmentFile(web, each, web.home))];
    };
    expect(files({ change_lock: 'Sale' })).toEqual(files({}));
  });

  it.each([false, true, ' ', 'two\nlines'])('is not set by %j', (reason) => {
    expect(() => fleetWith({ reconciler, change_lock: reason })).toThrow('To lift the lock, remove the key');
  });
});
