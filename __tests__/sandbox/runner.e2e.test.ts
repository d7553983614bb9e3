import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { AccessLevel } from '../../sandbox/gitlab/people';
import { createWorld, type World } from '../support/world';

let world: World;
beforeAll(async () => void (world = await createWorld()));
afterAll(() => world.close());

function projectWith(name: string, ci: string) {
  const project = world.runPipelines(world.gitlab('ops').addProject(`team/${name}`));
  project.commit({ '.gitlab-ci.yml': ci });
  return project;
}

const statuses = ({ jobs }: any) => Object.fromEntries(jobs.map((job: any) => [job.name, job.status]));

test('a triggered pipeline gets its inputs, variables and tokens, and waits at a manual job', async () => {
  world.gitlab('ops').version = '18.9.0-ee';
  const target = projectWith(
    'target',
    `spec: { inputs: { image: { default: '', regex: '^[a-z0-9:]*$' } } }
---
deploy:
  stage: build
  environment: staging
  id_tokens: { ID: { aud: 'https://example.com/$WHERE' } }
  script:
    - echo "$[[ inputs.image ]] $WHERE $RAW $CI_UPSTREAM_PROJECT_ID $CI_PIPELINE_SOURCE [$TF_HTTP_PASSWORD]" > seen
    - test "$(git rev-parse HEAD)" = "$CI_COMMIT_SHA"
    - echo "$ID" > id; echo "$CI_JOB_TOKEN" > token
    - runway --version
  artifacts: { paths: [seen, id, token] }
approve: { stage: test, when: manual, allow_failure: false, script: ['cat seen', 'exit 1'] }
last: { stage: deploy, script: ['true'] }
`,
  );
  target.setVariable('WHERE', 'anywhere');
  target.setVariable('WHERE', 'here', { environment_scope: 'staging' });
  target.setVariable('RAW', '$WHERE$$');
  const service = projectWith(
    'service',
    `spec: { inputs: { image: { default: 'web:$CI_PROJECT_ID' } } }
---
go:
  trigger:
    project: team/target
    inputs:
      image: '$[[ inputs.image | expand_vars ]]'
`,
  );

  expect((await service.runPipeline()).log).toContain('go: success');
  const pipeline = await target.pipelines[0]!.settled();

  expect(statuses(pipeline)).toEqual({ deploy: 'success', approve: 'manual', last: 'created' });
  expect(pipeline.status).toBe('manual');
  const kept = (file: string) => pipeline.job('deploy').artifacts.get(file)!.toString().trim();
  const seen = `web:${service.id} here $WHERE$$ ${service.id} pipeline []`;
  expect(kept('seen')).toBe(seen);
  expect(JSON.parse(Buffer.from(kept('id').split('.')[1]!, 'base64url').toString())).toMatchObject({
    aud: 'https://example.com/here',
    iss: 'https://ops.example.com',
    project_id: String(target.id),
    environment: 'staging',
    ref_protected: 'true',
  });
  expect(kept('token')).toMatch(/^sandbox-job-/);
  expect(world.gitlab('ops').tokens.has(kept('token'))).toBe(false);
  expect(target.deployments).toMatchObject([{ environment: 'staging', status: 'success', sha: pipeline.commit!.id }]);

  await pipeline.play('approve');
  expect(statuses(pipeline)).toEqual({ deploy: 'success', approve: 'failed', last: 'skipped' });
  expect(pipeline.job('approve').log).toContain(seen);
  expect(pipeline.status).toBe('failed');

  expect((await target.runPipeline({ inputs: { image: 'a b' } })).error).toContain('RegEx');
  expect((await target.runPipeline({ inputs: { other: '' } })).error).toContain('unknown input');
  const outsider = world.gitlab('ops').addUser('outsider');
  service.members.set(outsider, AccessLevel.maintainer);
  expect((await service.runPipeline({ user: outsider })).log).toContain('go: failed');
});

test('a merge request has the jobs of its changed files, no protected variable, and obeys the workflow', async () => {
  const project = projectWith(
    'review',
    `workflow: { rules: [{ if: '$CI_PIPELINE_SOURCE == "merge_request_event"' }] }
a: { rules: [{ changes: [a.txt] }], allow_failure: true, script: ['echo "[$SECRET$CI_COMMIT_BRANCH]"; exit 3'] }
b: { rules: [{ changes: [b.txt] }], script: ['true'] }
`,
  );
  project.setVariable('SECRET', 'secret', { protected: true });
  project.commit({ 'a.txt': 'a' }, { branch: 'topic' });
  project.commit({ 'b.txt': 'b' });

  const [request, push] = await Promise.all([
    project.runPipeline({ mergeRequest: project.addMergeRequest('topic') }),
    project.runPipeline({ source: 'push' }),
  ]);

  expect([request.status, statuses(request)]).toEqual(['success', { a: 'failed' }]);
  expect(request.job('a').log).toContain('\n[]\n');
  expect([push.status, push.jobs]).toEqual(['skipped', []]);
});

test('a canceled script gets SIGTERM and then SIGKILL, and only then does its after_script run', async () => {
  const project = projectWith(
    'stubborn',
    `work:
  script:
    - bash -c 'trap "echo got TERM" TERM; touch ${world.path('started')}; while :; do sleep 0.1 || true; date +%N > beat; done'
  after_script:
    - cp beat last; sleep 0.3; cmp beat last
    - echo "$CI_JOB_STATUS" > seen
    - 'curl -fsS -o /dev/null -u "gitlab-ci-token:$CI_JOB_TOKEN" "$CI_API_V4_URL/projects/$CI_PROJECT_ID/terraform/state/s"'
    - echo the end
  artifacts: { when: always, paths: [seen] }
`,
  );
  project.state('s').put('{"serial": 1}');
  world.runner.graceSeconds = 1;
  const settled = project.runPipeline();
  while (!existsSync(world.path('started'))) await setTimeout(50);
  project.pipelines[0]!.cancel();
  await world.runner.drain();

  const { status, log, artifacts } = (await settled).job('work');
  expect(log).toMatch(/\ngot TERM\n[^]*Running after script[^]*\nthe end\n/);
  expect([status, `${artifacts.get('seen')}`]).toEqual(['canceled', 'canceled\n']);
});

test("an edit that breaks the CI file's schema is refused, each time", async () => {
  const project = projectWith('edited', "job: { script: ['true'], interruptible: true }");
  expect((await project.runPipeline()).status).toBe('success');
  project.commit({ '.gitlab-ci.yml': "job: { script: ['true'], timeout: [] }" });
  expect((await project.runPipeline()).error).toContain('timeout');
  expect((await project.runPipeline()).error).toContain('timeout');
});
