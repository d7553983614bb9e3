import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { environmentFile, environmentFilePath, RECORD_NAME } from '../../lib/generated/environment-file';
import { gitlabFor } from '../../lib/gitlab/client';
import { waitForPreviousEnvironment, orderDecision } from '../../lib/reconcile/order';
import { readEnvironment } from '../../lib/reconcile/job';
import { recordText } from '../../lib/reconcile/record';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { scratchFolder } from '../support/world';
import { db, fleetWith, manifestWith, recordAfter } from './fixtures';

const keysAt = (version: string, more = {}) => ({ modules: { db: db(version, more) } });
const [staging, production] = ['staging', 'production'].map((name) => manifestWith(keysAt('v1.0.0'), name));
const passed = recordAfter(staging);

describe('a changed file', () => {
  it.each([
    ['goes once the earlier environment has passed', passed, 'go'],
    ['waits while that has never deployed', undefined, 'wait'],
    ['waits while that is on an older file', { ...passed, revision: 'older' }, 'wait'],
    ['waits while that is deploying', { ...passed, status: 'deploying' }, 'wait'],
    ['stops when that has failed', { ...passed, status: 'failed' }, 'stop'],
  ])('%s', (_, record, turn) => {
    expect(orderDecision(production, staging, record)).toBe(turn);
  });

  it('does not wait for an environment that is trying another version, or has no image yet', () => {
    const withoutImage = manifestWith(keysAt('v1.0.0', { inputs: { i: { $runway: 'image' } } }));
    expect(orderDecision(production, manifestWith(keysAt('v2.0.0')), { ...passed, status: 'failed' })).toBe('go');
    expect(orderDecision(production, withoutImage, undefined)).toBe('go');
  });
});

describe("production's job", () => {
  const fleet = fleetWith(keysAt('v1.0.0'));
  const cwd = scratchFolder();
  let sandbox: Sandbox;

  beforeAll(() => {
    const [web] = fleet.workloads;
    mkdirSync(path.join(cwd, 'staging'));
    writeFileSync(path.join(cwd, environmentFilePath('staging')), environmentFile(web, web.environments[0], web.home));
  });
  afterAll(() => rmSync(cwd, { recursive: true }));
  beforeEach(async () => {
    sandbox = await startSandbox(fleet);
    sandbox.gitlab('canonical').addProject('platform/runway/deployments/web');
  });
  afterEach(() => sandbox.stop());

  const deploymentProject = () => sandbox.gitlab('canonical').project('platform/runway/deployments/web');

  function productionJob(source = 'push', currentFile = 'own'): any {
    const project = deploymentProject();
    project.commit({ [environmentFilePath('production')]: currentFile });
    return {
      cwd,
      file: 'own',
      env: { CI_PIPELINE_SOURCE: source, CI_PIPELINE_ID: '5' },
      manifest: production,
      gitlab: gitlabFor(fleet.platform.instances[0], sandbox),
      state: { project: project.id, name: 'production' },
      progress: () => {},
    };
  }

  /** Staging reaches the next of `statuses` during each sleep. Gives the number of sleeps. */
  async function wait(statuses: string[], source = 'push', { record = passed, currentFile = 'own' } = {}) {
    const project = deploymentProject();
    let serial = 0;
    await waitForPreviousEnvironment(productionJob(source, currentFile), async () => {
      const status = statuses[serial++];
      if (!status) return;
      const outputs = { [RECORD_NAME]: { value: recordText({ ...record, status }) } };
      project.state('staging').put(JSON.stringify({ version: 4, serial, lineage: 'one', outputs, resources: [] }));
    });
    return serial;
  }

  it('goes on as soon as staging has passed', async () => {
    expect(await wait(['deploying', 'deploying', 'passed', 'failed'])).toBe(3);
  });

  it('stops when staging fails meanwhile', async () => {
    await expect(wait(['deploying', 'failed'])).rejects.toThrow('production waits for staging, which failed.');
  });

  it('gives up on a staging that never finishes, and says how to go without it', async () => {
    await expect(wait(['deploying'])).rejects.toThrow(/not deployed in 20 minutes.*`environment` set to production/);
  });

  it('stops waiting when it is canceled', async () => {
    const stop = new AbortController();
    const job = { ...productionJob(), signal: stop.signal, progress: () => stop.abort() };
    await expect(waitForPreviousEnvironment(job)).rejects.toThrow('aborted');
  });

  describe("when staging's job has failed without leaving a record", () => {
    function failJob(file = readEnvironment(cwd, 'staging')!.file) {
      const project = deploymentProject();
      project.commit({ [environmentFilePath('staging')]: file });
      const job = { id: 1, name: 'deploy:staging', pipeline: project.addPipeline('failed') };
      project.addDeployment('staging', 'failed', { job });
    }

    it('stops at once', async () => {
      failJob();
      await expect(wait(['passed'])).rejects.toThrow('production waits for staging, which failed.');
    });

    it('waits if that job had an earlier file', async () => {
      failJob('earlier');
      expect(await wait(['passed'])).toBe(1);
    });

    it('waits if GitLab does not show it the deployments', async () => {
      failJob();
      sandbox.traffic.inject({ path: /\/deployments$/ }, { reply: 403 });
      expect(await wait(['passed'])).toBe(1);
    });

    it('waits if the job only held deletions for a person to confirm', async () => {
      failJob();
      const held = { ...passed, revision: 'older', held: ['module.db.terraform_data.db'] };
      const outputs = { [RECORD_NAME]: { value: recordText(held) } };
      deploymentProject()
        .state('staging')
        .put(JSON.stringify({ version: 4, serial: 0, lineage: 'one', outputs, resources: [] }));
      expect(await wait(['passed'])).toBe(1);
    });
  });

  describe('once a newer pipeline has changed staging again', () => {
    const record = {
      ...passed,
      revision: 'newer',
      fileFrom: { pipeline: { instance: 'canonical', id: 6 }, digest: '' },
    };

    it('waits for that one instead', async () => {
      expect(await wait(['deploying', 'passed'], 'push', { record })).toBe(2);
    });

    it('stops if its own file has changed too', async () => {
      await expect(wait(['passed'], 'push', { record, currentFile: 'newer' })).rejects.toThrow('newer pipeline 6');
    });
  });

  it('does not wait in a pipeline that a person started', async () => {
    expect(await wait(['failed'], 'web')).toBe(0);
  });
});
