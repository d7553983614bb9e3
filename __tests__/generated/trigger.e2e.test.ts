import { readFileSync } from 'node:fs';
import { templatePath } from '../../lib/support/package';
import { createWorld } from '../support/world';

const GROUP = 'platform/runway/deployments';

test('each include of service.yml makes a job, which triggers its own workload and environment', async () => {
  const world = await createWorld();
  try {
    const gitlab = world.gitlab('canonical');
    const service = world.runPipelines(gitlab.project(101));
    const [web, api] = ['web', 'api'].map((name) => gitlab.addProject(`${GROUP}/${name}`));
    for (const project of [web, api]) {
      project.commit({ '.gitlab-ci.yml': 'deploy: { script: ["true"] }' });
      project.allowList.add(service);
      project.runner = () => 'success';
    }
    const include = [
      { workload: 'web', image: 'web:1' },
      { workload: 'api', image: 'api:1', environment: 'staging' },
      { workload: 'api', image: 'api:2', environment: 'production' },
    ].map((inputs) => ({ local: 'service.yml', inputs: { deployments_group: GROUP, ...inputs } }));
    service.commit({
      'service.yml': readFileSync(templatePath('ci', 'service.yml'), 'utf8'),
      '.gitlab-ci.yml': JSON.stringify({ include }),
    });

    const { jobs, error } = await service.runPipeline({ source: 'push' });
    expect(error).toBeUndefined();
    expect(jobs.map(({ name, status }) => `${name} ${status}`).sort()).toEqual([
      'runway::web success',
      'runway:production:api success',
      'runway:staging:api success',
    ]);
    const triggered = ({ pipelines }) => pipelines.map(({ inputs }) => `${inputs.image} to "${inputs.environment}"`);
    expect(triggered(web)).toEqual(['web:1 to ""']);
    expect(triggered(api).sort()).toEqual(['api:1 to "staging"', 'api:2 to "production"']);
  } finally {
    await world.close();
  }
});
