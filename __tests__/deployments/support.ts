import { environmentFile } from '../../lib/generated/environment-file';
import { pipelineFile } from '../../lib/generated/pipeline-file';
import { recordText } from '../../lib/reconcile/record';
import { stateFacts } from '../../lib/reconcile/state';
import type { SandboxPipeline } from '../../sandbox/gitlab/pipeline';
import type { SandboxProject } from '../../sandbox/gitlab/project';
import type { Sandbox } from '../../sandbox/sandbox';
import { seedProject, stateWith, web } from '../guards/support';
import { db } from '../reconcile/fixtures';
import { fleetOf } from '../support/inventory';

const modules = { app: db('v1.2.0', { inputs: { image: { $runway: 'image' } } }) };

/** `web` takes an image, is pinned to reconciler 1.1.0, and has these keys. `api` stays on canonical. */
export const fleetWith = (keys: object = {}) =>
  fleetOf({
    inventory: [{ name: 'api', project_id: 5, modules }, web({ modules, reconciler: { version: '1.1.0' }, ...keys })],
  });
const workload = fleetWith().workloads[1]!;

/** The keys of the record that reconciler 1.0.0 writes. */
const KEYS_OF_1_0 = ['format', 'status', 'revision', 'image', 'reconciler', 'modules', 'held'];

export function storeRecord(project: SandboxProject, record: any) {
  const state = project.state('production');
  const serial = (state.latest?.serial ?? 0) + 1;
  state.put(stateWith(1, { serial, outputs: { runway: { value: recordText(record), type: 'string' } } }));
}

export const recordIn = (project: SandboxProject) =>
  stateFacts(project.states.get('production')?.latest?.bytes, 'production').record;

/**
 * Leaves what production's deploy job leaves with reconciler 1.1.0, or with `legacy`, 1.0.0. An image named `bad` fails its
 * check. __tests__/releases/ runs the present reconciler.
 */
export function deployJob(pipeline: SandboxPipeline, { legacy = false, killed = false } = {}) {
  const { project, id, url, inputs } = pipeline;
  const image = inputs.image as string;
  const status = killed ? 'deploying' : image.includes('bad') ? 'failed' : 'passed';
  const previous = recordIn(project);
  const rollback = inputs.rollback === 'true' || (image === previous?.image ? previous.rollback : undefined);
  const rolledBack = inputs.rollback === 'true' && image !== previous?.image ? previous?.image : undefined;
  const kept = (previous?.passedImages ?? []).filter((each) => each !== rolledBack);
  const record = {
    format: 1,
    status,
    image,
    reconciler: { version: '1.1.0', passed: [] },
    modules: { app: { version: 'v1.2.0', passed: [] } },
    pipeline: { instance: project.gitlab.name, id, url },
    time: new Date().toISOString(),
    rollback,
    passedImages: status === 'passed' ? [...new Set([image, ...kept])] : kept,
  };
  storeRecord(
    project,
    Object.fromEntries(Object.entries(record).filter(([key]) => !legacy || KEYS_OF_1_0.includes(key))),
  );
  addJob(pipeline, status === 'passed' ? 'success' : 'failed');
  return status === 'passed' ? 'success' : 'failed';
}

export function addJob(pipeline: SandboxPipeline, status: string) {
  const job = { id: pipeline.project.gitlab.nextId(), name: 'deploy:production', pipeline };
  pipeline.project.addDeployment('production', status, { job });
}

/** The home project of `web`, after a release of each image to production. */
export function seedReleases(sandbox: Sandbox, images: string[], { instance = 'canonical', legacy = false } = {}) {
  const project = seedProject(sandbox, instance);
  project.commit({
    '.gitlab-ci.yml': pipelineFile(workload, instance),
    'production/main.tf.json': environmentFile(workload, workload.environments[1]!, instance),
  });
  for (const image of images) deployJob(project.addPipeline('success', { inputs: { image } }), { legacy });
  project.runner = (pipeline) => deployJob(pipeline, { legacy });
  return project;
}
