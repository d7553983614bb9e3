import pLimit, { type Limit } from 'p-limit';
import { idTokenFor, idTokenRefusal } from '../gitlab/id-token';
import { resume } from '../gitlab/jobs';
import { AccessLevel } from '../gitlab/people';
import type { SandboxJob, SandboxPipeline, Runner, Status } from '../gitlab/pipeline';
import type { Variables } from '../sandbox';
import type { SandboxEnv } from '../sandbox-env';
import { collectFiles, writeFiles } from './checkout';
import { inputProblem, type JobDefinition } from './definition';
import { advance, artifactsFor, outcomeOf, type ScheduledJob } from './schedule';
import { triggerInputs } from './trigger-inputs';
import { expand, predefinedJobVariables, pipelineVariables } from './variables';
import { CI_FILE, InvalidPipeline, Workspace } from './workspace';

/** The variables that GitLab's server expands in a job's keywords. */
function serverVariables(pipeline: SandboxPipeline, environment?: string): Variables {
  const scoped = ['*', environment].flatMap((scope) =>
    pipeline.project.variables.filter((variable) => variable.environment_scope === scope),
  );
  const own = Object.fromEntries(scoped.map(({ key, value }) => [key, value]));
  return { ...pipelineVariables(pipeline), ...own, ...pipeline.variables };
}

/** What a pipeline's configuration is made from: its inputs and the commit's YAML files. */
function configurationKey({ commit, inputs }: SandboxPipeline): string {
  const files = [...(commit?.files ?? [])].filter(([name]) => /\.ya?ml$/.test(name));
  return JSON.stringify([inputs, files.map(([name, content]) => [name, content.toString()])]);
}

function scheduleJob(pipeline: SandboxPipeline, definition: JobDefinition): ScheduledJob {
  const { name, stage, allow_failure: allowFailure, interruptible } = definition;
  const environment = definition.environment && expand(definition.environment.name, serverVariables(pipeline));
  const id = pipeline.project.gitlab.nextId();
  const job: SandboxJob = {
    id,
    name,
    stage,
    allowFailure,
    interruptible,
    environment,
    manual: definition.when === 'manual',
    status: 'created',
    log: '',
    artifacts: new Map(),
  };
  return { job, definition };
}

/** A `trigger` job, which starts another project's pipeline on the same instance. */
async function runTriggerJob(
  pipeline: SandboxPipeline,
  job: SandboxJob,
  trigger: NonNullable<JobDefinition['trigger']>,
): Promise<boolean | 'manual'> {
  const variables = serverVariables(pipeline);
  const target = pipeline.project.gitlab.findProject(expand(trigger.project ?? '', variables));
  const ref = trigger.branch ?? target?.defaultBranch ?? '';
  const visible = target && target.roleOf(pipeline.user) > AccessLevel.none;
  const refusal = visible ? target.pipelineRefusal(pipeline.user, ref, false) : 'downstream project could not be found';
  if (!target || refusal) {
    job.log = refusal ?? '';
    return false;
  }
  const options = { ref, user: pipeline.user, upstream: pipeline, inputs: triggerInputs(pipeline, trigger.inputs) };
  const downstream = target.addPipeline('created', { ...options, source: 'pipeline' }).start();
  job.log = `Started ${downstream.url}`;
  if (!trigger.strategy) return true;
  if ((await downstream.settled()).status !== 'manual') return downstream.status === 'success';
  // GitLab keeps the job running until someone has approved. Here it is `manual`, so that nothing waits for it.
  downstream.onFinish(() => {
    if (pipeline.finished || job.status !== 'manual') return;
    job.status = downstream.status === 'success' ? 'success' : 'failed';
    resume(pipeline);
  });
  return 'manual';
}

/**
 * Runs pipelines from nothing but the files and variables that the sandbox stores. gitlab-ci-local reads the CI file and
 * runs each job's script in a shell; this plays the server's part: order, tokens, artifacts and deployments.
 */
export class LocalRunner {
  /** How long a canceled job's script has between SIGTERM and SIGKILL. */
  graceSeconds = 20;
  private readonly steps = new WeakMap<SandboxPipeline, ScheduledJob[]>();
  private readonly queues = new Map<string, Limit>();
  private readonly busy = new Map<SandboxPipeline, Promise<Status>>();
  private readonly validated = new Set<string>();
  private paused: Promise<void> | undefined;
  private resume = (): void => {};

  constructor(private readonly sandboxEnv: SandboxEnv) {}

  readonly run: Runner = (pipeline) => {
    // A job may be retried while the run that was canceled is still ending. That run then carries on.
    const work = this.busy.get(pipeline) ?? this.runJobs(pipeline).finally(() => this.busy.delete(pipeline));
    this.busy.set(pipeline, work);
    return work;
  };

  /** Waits until every pipeline has ended or waits for a manual job. */
  async drain(): Promise<void> {
    const instances = [...this.sandboxEnv.sandbox.instances.values()];
    await Promise.all(instances.map((gitlab) => gitlab.idle()));
  }

  /** Pipelines are still made, but their jobs stay pending, as when every runner is busy. Call the result to go on. */
  pause(): () => void {
    this.paused ??= new Promise((resolve) => (this.resume = resolve));
    return () => {
      this.paused = undefined;
      this.resume();
    };
  }

  /** Cancels the pipelines under way, and waits for their jobs to end. */
  async stop(): Promise<void> {
    for (const pipeline of this.busy.keys()) pipeline.cancel();
    this.resume();
    await Promise.allSettled(this.busy.values());
  }

  private async runJobs(pipeline: SandboxPipeline): Promise<Status> {
    try {
      // A project's pipelines are made in order, so that each finds the jobs of the ones before it.
      const steps = this.steps.get(pipeline) ?? (await this.queue(pipeline.project.url)(() => this.plan(pipeline)));
      for (let step = advance(steps); step && pipeline.active; step = advance(steps)) {
        await this.runJob(pipeline, step, steps);
      }
      return outcomeOf(pipeline.jobs);
    } catch (error) {
      if (!(error instanceof InvalidPipeline)) throw error;
      pipeline.error = error.message;
      return 'failed';
    }
  }

  /** Rules are decided once: a variable that changes later takes no job away. */
  private async plan(pipeline: SandboxPipeline): Promise<ScheduledJob[]> {
    const file = pipeline.commit?.files.get(CI_FILE)?.toString() ?? '';
    const problem = inputProblem(pipeline.project.gitlab, file, pipeline.inputs);
    if (problem) throw new InvalidPipeline(problem);
    const key = configurationKey(pipeline);
    const validate = !this.validated.has(key);
    const { jobs: definitions, workflow } = await this.inWorkspace(pipeline, (workspace) =>
      workspace.list({ validate }),
    );
    this.validated.add(key);
    const steps = definitions.map((definition) => scheduleJob(pipeline, definition));
    this.steps.set(pipeline, steps);
    pipeline.jobs.push(...steps.map(({ job }) => job));
    pipeline.autoCancel = workflow?.auto_cancel?.on_new_commit ?? 'conservative';
    // GitLab makes no pipeline that has no jobs.
    if (steps.length > 0) pipeline.cancelRedundant();
    return steps;
  }

  private queue(name: string): Limit {
    const queue = this.queues.get(name) ?? pLimit(1);
    this.queues.set(name, queue);
    return queue;
  }

  private async runJob(pipeline: SandboxPipeline, step: ScheduledJob, steps: readonly ScheduledJob[]): Promise<void> {
    const { job, definition } = step;
    const { project, ref, commit } = pipeline;
    const oneAtATime = this.queue(`${project.url} ${definition.resource_group ?? job.id}`);

    await oneAtATime(async () => {
      await this.paused;
      // It may have been canceled while it waited for its resource group.
      if (job.status !== 'pending') return;
      job.status = 'running';
      const { signal } = (job.cancellation = new AbortController());
      const deploys = (definition.environment?.action ?? 'start') === 'start' && job.environment;
      const deployment =
        deploys && project.addDeployment(deploys, 'running', { ref, sha: commit?.id, job: { ...job, pipeline } });
      const passed = await (definition.trigger
        ? runTriggerJob(pipeline, job, definition.trigger)
        : this.inWorkspace(pipeline, (workspace) => runScript(workspace, pipeline, step, steps, this.graceSeconds)));
      job.status = signal.aborted ? 'canceled' : passed === 'manual' ? passed : passed ? 'success' : 'failed';
      if (deployment) deployment.status = job.status;
    });
  }

  private async inWorkspace<T>(pipeline: SandboxPipeline, work: (workspace: Workspace) => Promise<T>): Promise<T> {
    if (!pipeline.commit?.files.has(CI_FILE)) throw new InvalidPipeline('Missing CI config file');
    const workspace = new Workspace(this.sandboxEnv, pipeline, pipeline.commit);
    return work(workspace).finally(() => workspace.remove());
  }
}

/** Jobs run in a shell, so nothing is pulled. But a runner would pull an image of its own instance with the job token. */
function pullRefusal(pipeline: SandboxPipeline, { job, definition }: ScheduledJob): string | undefined {
  const { project } = pipeline;
  const user = job.user ?? pipeline.user;
  const image = expand(definition.image ?? '', serverVariables(pipeline, job.environment));
  const holder = project.gitlab.findProjectOfImage(image);
  if (!holder || holder.mayPull(user, project)) return undefined;
  return (
    `ERROR: Job failed: failed to pull image "${image}": pull access denied. It takes ${project.path} or its group ` +
    `on the job token allow-list of ${holder.path}, and the Reporter role there for ${user.username}.`
  );
}

async function runScript(
  workspace: Workspace,
  pipeline: SandboxPipeline,
  step: ScheduledJob,
  steps: readonly ScheduledJob[],
  graceSeconds: number,
): Promise<boolean> {
  const { job, definition } = step;
  const { gitlab } = pipeline.project;
  const refusal =
    (Object.keys(definition.id_tokens).length > 0 && idTokenRefusal(pipeline.project)) || pullRefusal(pipeline, step);
  if (refusal) {
    job.log = refusal;
    return false;
  }
  const { secret } = gitlab.addJobToken(pipeline, job.user);
  const variables = predefinedJobVariables(pipeline, job, secret);
  for (const [name, { aud }] of Object.entries(definition.id_tokens)) {
    variables[name] = idTokenFor(pipeline, job, expand(aud, serverVariables(pipeline, job.environment)));
  }
  // Modes are not kept, and an artifact may be a program.
  writeFiles(workspace.checkout, artifactsFor(step, steps), 0o755);

  const { passed, log } = await workspace
    .runJob(step, variables, graceSeconds)
    .finally(() => gitlab.tokens.delete(secret));
  const { paths = [], reports = {} } = definition.artifacts ?? {};
  for (const [file, content] of collectFiles(workspace.checkout, [paths, ...Object.values(reports)].flat())) {
    job.artifacts.set(file, content);
  }
  job.log = log;
  return passed;
}
