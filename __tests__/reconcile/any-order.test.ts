import fc from 'fast-check';
import { admitJob } from '../../lib/reconcile/admission';
import { type Attempt, supersededRefusal } from '../../lib/reconcile/newer-wins';
import { fileDigest, requestOf } from '../../lib/reconcile/pipeline';
import { failedRecord, passedImagesOf, startedRecord } from '../../lib/reconcile/record';
import { db, manifestWith, passedWithImage } from './fixtures';

/*
 * Triggers, file changes, approvals, retries, rollbacks and moves in random order. The world below only keeps the
 * pipelines and the record; whether a job may deploy, and what it records, is decided by the reconciler's own code.
 */
const SEED = 20_300_101;
const MANIFEST = manifestWith({ modules: { db: db('v1.0.0', { inputs: { image: { $runway: 'image' } } }) } });

interface Pipeline {
  /** The true order of creation, which no job is told. */
  readonly order: number;
  readonly instance: string;
  readonly commit: number;
  readonly image?: string;
  readonly env: Record<string, string>;
  outcome?: 'green' | 'red';
  log?: string;
}

/** Hides a fact from the decision, which drops the rule that needs it. */
type Blindfold = (attempt: Attempt) => Attempt;

class World {
  home = 'canonical';
  commit = 0;
  record;
  liveCommit = -1;
  /** The newest pipeline whose image has been applied. */
  liveOrder = -1;
  readonly pipelines: Pipeline[] = [];
  readonly lastId = { canonical: 9000, ops: 10 };

  constructor(
    readonly showsFiles: boolean,
    readonly blindfold: Blindfold,
  ) {}

  start(image?: string, more = {}): Pipeline {
    const { home: instance, commit } = this;
    const order = this.pipelines.length;
    const created = new Date(Date.UTC(2030, 0, 1, 0, order)).toISOString();
    const env = { CI_PIPELINE_ID: String(++this.lastId[instance]), CI_PIPELINE_CREATED_AT: created, ...more };
    this.pipelines.push({ order, instance, commit, image, env: { ...env, ...(image && { RUNWAY_IMAGE: image }) } });
    return this.pipelines[order];
  }

  trigger(): Pipeline {
    return this.start(`web:${this.pipelines.length}`);
  }

  change(): void {
    this.commit++;
    this.start();
  }

  rollback(): void {
    const image = passedImagesOf(this.record).find((passed) => passed !== this.record.image);
    if (image) this.start(image, { RUNWAY_ROLLBACK: 'true' });
  }

  move(): void {
    this.home = this.home === 'ops' ? 'canonical' : 'ops';
  }

  refusal(pipeline: Pipeline, manifest, request): string | undefined {
    try {
      admitJob(manifest, { ...pipeline.env, RUNWAY_CI_DEPLOY_ENV: this.home });
    } catch (error) {
      return error.message;
    }
    const currentFile = this.showsFiles ? fileDigest(`${this.home} ${this.commit}`) : undefined;
    return supersededRefusal(
      this.blindfold({ environment: 'staging', request, record: this.record, currentFile, deletes: false }),
    );
  }

  /** An approval, or a retry if the job has run before. */
  run(pipeline: Pipeline, checksPass = true): void {
    const { instance, commit, env, order } = pipeline;
    const manifest = { ...MANIFEST, instance, revision: `revision ${commit}` };
    const request = requestOf({ env, manifest, file: `${instance} ${commit}` }, pipeline.image);
    pipeline.log = this.refusal(pipeline, manifest, request);
    pipeline.outcome = pipeline.log ? 'red' : 'green';
    const image = pipeline.image ?? this.record?.image;
    if (pipeline.log || !image) return;

    if (commit < this.liveCommit) throw new Error('went back to an older configuration');
    if (image !== this.record?.image && order < this.liveOrder) throw new Error('went back to an older image');
    const started = startedRecord(manifest, { image }, this.record, [], request);
    this.record = checksPass ? passedWithImage(started, manifest, request) : failedRecord(started);
    this.liveCommit = commit;
    if (pipeline.image) this.liveOrder = Math.max(this.liveOrder, order);
  }

  /** Every waiting job is approved. Then someone does what the newest image's and the newest file's failed jobs say. */
  settle(newestFirst: boolean): void {
    const waiting = this.pipelines.filter(({ outcome }) => !outcome);
    for (const pipeline of newestFirst ? waiting.reverse() : waiting) this.run(pipeline);

    const newest = this.pipelines.findLast(({ image }) => image)!;
    const ofNewestFile = this.pipelines.find(({ commit }) => commit === this.commit)!;
    if (this.record?.image !== newest.image) {
      if (!newest.log?.includes(`${newest.image} was not deployed`)) throw new Error('dropped an image in silence');
      this.run(this.start(newest.image));
    } else if (this.liveCommit !== this.commit && ofNewestFile.log?.includes('Run the pipeline on its home')) {
      this.run(this.start());
    }
    if (this.liveCommit !== this.commit) throw new Error('ended on an older configuration');
    if (this.record.image !== newest.image) throw new Error('ended on an older image');
  }
}

const steps = fc.array(
  fc.record({
    kind: fc.constantFrom('trigger', 'trigger', 'change', 'start', 'rollback', 'move', 'run', 'run', 'run', 'run'),
    pick: fc.nat(1000),
    checksPass: fc.boolean(),
  }),
  { maxLength: 16, size: 'max' },
);

/** The first rule that some order breaks. */
function brokenRule(blindfold: Blindfold = (attempt) => attempt): string | undefined {
  const property = fc.property(steps, steps, fc.boolean(), fc.boolean(), (before, after, showsFiles, newestFirst) => {
    const world = new World(showsFiles, blindfold);
    const first = world.trigger();
    // Until something is deployed there is no record, so only the default branch can tell that a file is old.
    if (!showsFiles) world.run(first);
    for (const { kind, pick, checksPass } of [...before, { kind: 'move', pick: 0, checksPass: true }, ...after]) {
      if (kind === 'run') world.run(world.pipelines[pick % world.pipelines.length], checksPass);
      else world[kind]();
    }
    world.settle(newestFirst);
  });
  const { errorInstance, counterexample } = fc.check(property, { seed: SEED, numRuns: 1500 });
  return counterexample ? `${errorInstance} after ${JSON.stringify(counterexample)}` : undefined;
}

it('ends on the newest configuration and image, and goes back only by a rollback', () => {
  expect(brokenRule()).toBeUndefined();
});

const withoutKey = (key: string) => (attempt) => ({
  ...attempt,
  record: attempt.record && { ...attempt.record, [key]: undefined },
});
const withPipeline = (change) => (attempt) => {
  const pipeline = { ...attempt.request.pipeline, ...change(attempt) };
  return { ...attempt, request: { ...attempt.request, pipeline } };
};

it.each<[string, Blindfold, string]>([
  ['which pipeline brought the image', withoutKey('imageFrom'), 'older image'],
  ['which pipeline brought the file', withoutKey('fileFrom'), 'older configuration'],
  ['the file on the default branch', (attempt) => ({ ...attempt, currentFile: undefined }), 'older configuration'],
  ['when a pipeline was made', withPipeline(() => ({ createdAt: undefined })), 'went back'],
  [
    'that each instance has its own ids',
    withPipeline(({ record, request }) => ({ instance: (record?.imageFrom ?? request.pipeline).instance })),
    'older',
  ],
])('finds an order that goes wrong if the reconciler ignores %s', (_, blindfold, symptom) => {
  expect(brokenRule(blindfold)).toContain(symptom);
});
