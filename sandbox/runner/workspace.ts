import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import execa from 'execa';
import type { SandboxJob, SandboxPipeline } from '../gitlab/pipeline';
import type { Commit } from '../gitlab/repository';
import type { Variables } from '../sandbox';
import type { SandboxEnv } from '../sandbox-env';
import { baseOf, writeRepository } from './checkout';
import { parseConfiguration, parseJobs, type CiConfiguration, type JobDefinition } from './definition';
import { JobStopper, killGroup } from './job-stopper';
import { gitlabCiLocal } from './needs';
import type { ScheduledJob } from './schedule';
import { pipelineVariables, variablesFile } from './variables';

export const CI_FILE = '.gitlab-ci.yml';

/** Checking the CI file against its schema takes as long as the rest of a start, so it is done once for each file. */
const ALREADY_VALIDATED = '--no-json-schema-validation';

interface Listing {
  jobs: JobDefinition[];
  workflow: CiConfiguration['workflow'];
}

/** GitLab would not have made this pipeline. */
export class InvalidPipeline extends Error {}

/**
 * A fresh checkout of a pipeline's commit, and gitlab-ci-local to read or run it. The tool's own files are kept outside
 * the checkout.
 */
export class Workspace {
  readonly checkout: string;
  private readonly folder: string;

  constructor(
    private readonly sandboxEnv: SandboxEnv,
    private readonly pipeline: SandboxPipeline,
    commit: Commit,
  ) {
    this.folder = mkdtempSync(path.join(sandboxEnv.folder, 'job-'));
    this.checkout = path.join(this.folder, 'checkout');
    writeRepository(this.checkout, pipeline, commit);
    execa.sync('git', ['reset', '--hard', '--quiet'], {
      cwd: this.checkout,
      env: sandboxEnv.runnerEnv,
      extendEnv: false,
    });
  }

  /** The jobs that the pipeline has, and its `workflow`. */
  async list({ validate }: { validate: boolean }): Promise<Listing> {
    const { jobs, configuration } = await this.read(this.withInputs, validate);
    const { workflow, variables } = configuration;
    if (!workflow?.rules || jobs.length === 0) return { jobs, workflow };
    // gitlab-ci-local ignores a workflow's rules, but it evaluates them when they are given as a job's rules.
    const entry = { variables, probe: { script: ['true'], rules: workflow.rules } };
    const probe = await this.read(entry, false);
    return { jobs: probe.jobs.length > 0 ? jobs : [], workflow };
  }

  async runJob(
    { job, definition }: ScheduledJob,
    variables: Variables,
    graceSeconds: number,
  ): Promise<{ passed: boolean; log: string }> {
    const { name } = job;
    const stopper = new JobStopper(job, this.folder, graceSeconds, this.sandboxEnv.runnerEnv);
    const afterScript = definition.after_script?.length && {
      [name]: { after_script: [stopper.gate, ...definition.after_script] },
    };
    const args = [name, ALREADY_VALIDATED, '--no-artifacts-to-source', '--max-job-name-padding=0'];
    const { failed, all = '' } = await stopper.watch(
      this.start({ ...this.withInputs, ...afterScript }, args, variables, job),
    );
    const lines = stripVTControlCharacters(all)
      .split('\n')
      .filter((line) => !stopper.isNoise(line));
    const own = lines.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
    // Its exit code overlooks the failure of a job that is allowed to fail.
    const passed =
      !failed &&
      !stopper.hasStopped &&
      !own.some((line) => /^finished in .* (WARN|FAIL) (?!.*after_script)/.test(line));
    return { passed, log: (own.length > 0 ? own.map((line) => line.replace(/^> /, '')) : lines).join('\n') };
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  /** gitlab-ci-local takes inputs only for an included file. */
  private get withInputs(): object {
    return { include: [{ local: CI_FILE, inputs: this.pipeline.inputs }] };
  }

  private async read(
    entry: object,
    validate: boolean,
  ): Promise<{ jobs: JobDefinition[]; configuration: CiConfiguration }> {
    const { canceled } = this.pipeline;
    const child = this.start(entry, ['--list-json', ...(validate ? [] : [ALREADY_VALIDATED])], {});
    const kill = (): void => killGroup(child);
    if (canceled.aborted) kill();
    canceled.addEventListener('abort', kill);
    const { failed, stdout, all = '' } = await child.finally(() => canceled.removeEventListener('abort', kill));
    if (failed) throw new InvalidPipeline(stripVTControlCharacters(all));
    const expanded = readFileSync(path.join(this.folder, 'state', 'expanded-gitlab-ci.yml'), 'utf8');
    const configuration = parseConfiguration(expanded);
    return { configuration, jobs: parseJobs(stdout, configuration) };
  }

  /** A project's own variable of this name takes its place. */
  private clusterAccess(): Variables {
    const kubeconfig = this.sandboxEnv.sandbox.clusters.kubeconfigFor(this.pipeline.project);
    if (!kubeconfig) return {};
    const file = path.join(this.folder, 'kubeconfig');
    writeFileSync(file, kubeconfig, { mode: 0o600 });
    return { KUBECONFIG: file };
  }

  private start(entry: object, args: string[], more: Variables, job?: SandboxJob): execa.ExecaChildProcess {
    const { pipeline, checkout } = this;
    const predefined = { ...pipelineVariables(pipeline), CI_PROJECT_DIR: checkout, ...this.clusterAccess(), ...more };
    const variables = variablesFile(pipeline, predefined, job);
    writeFileSync(path.join(this.folder, 'pipeline.yml'), JSON.stringify(entry));
    writeFileSync(path.join(this.folder, 'variables.yml'), JSON.stringify(variables));
    const flags = [
      ...['--file=../pipeline.yml', '--variables-file=../variables.yml', '--state-dir=../state'],
      ...['--force-shell-executor', '--no-color', `--ignore-predefined-vars=${Object.keys(variables).join(',')}`],
      ...(baseOf(pipeline) ? [] : ['--no-evaluate-rule-changes']),
      ...(pipeline.options.mergeRequest ? ['--unset-variable=CI_COMMIT_BRANCH'] : []),
    ];

    const env = { ...this.sandboxEnv.runnerEnv, NO_COLOR: '1' };
    const options = { cwd: checkout, env, extendEnv: false, all: true, reject: false, detached: true, input: '' };
    return execa(process.execPath, [gitlabCiLocal(), ...args, ...flags], options);
  }
}
