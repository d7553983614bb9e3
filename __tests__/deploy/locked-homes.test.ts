import { findLockedHomes } from '../../lib/deploy/moves';
import { gitlabClients } from '../../lib/gitlab/client';
import { useSandbox } from '../sandbox/calls';

const t = useSandbox();

function lockedWithJob(status: string) {
  const gitlab = t.sandbox.gitlab('canonical');
  const project = gitlab.addProject('platform/runway/deployments/web');
  project.addDeployment('staging', status, {
    job: { id: 1, name: 'deploy:staging', pipeline: project.addPipeline(status) },
  });
  return project.state('staging').lockAs(gitlab.deployer.user, 'runway-job-1-abc');
}

function find() {
  const { fleet, env } = t.sandbox;
  return findLockedHomes(fleet.workloads, gitlabClients(fleet.platform.instances, { env }), { warn: jest.fn() } as any);
}

it('reports a lock that no running job explains', async () => {
  lockedWithJob('failed');
  expect(await find()).toEqual([{ workload: 'web', instance: 'canonical', states: ['staging'] }]);
});

it('says nothing of the lock of a job that is running, as those that a deploy starts are', async () => {
  lockedWithJob('running');
  expect(await find()).toEqual([]);
});

it('says nothing of the lock of a job that has just ended', async () => {
  const state = lockedWithJob('success');
  t.sandbox.traffic.after(({ path }) => path.includes('/deployments') && (state.lock = undefined));
  expect(await find()).toEqual([]);
});
