import type { DeployReport } from '../../../lib/deploy/report';
import { InventoryError } from '../../../lib/fleet/problems';
import type { LoggedRequest } from '../../../sandbox/traffic';
import { fleetOf } from '../../support/inventory';
import { Invariants } from './invariants';
import { ModelProvisioner, type Provisioner } from './provisioner';
import { applyEdit, firstInventory, type Deploy, type Fault, type Shape, type Step } from './steps';

const MOST_FIXES = 6;

const isWrite = ({ method, path }: LoggedRequest) => method !== 'GET' && !/graphql$|:getIamPolicy$/.test(path);

/** What a user can see of one deploy, in terms that the model and the real tools share. */
export interface Outcome {
  readonly exitCode: number;
  readonly selection?: string;
  readonly blocks?: string[];
  readonly stacks?: string[];
  readonly failures?: string[];
  readonly waiting?: string[];
  readonly moves?: string[];
  readonly homeVariables: Record<string, string | undefined>;
}

const blocksIn = ({ review }: DeployReport) => review.verdicts.filter(({ level }) => level === 'blocked');

function summaryOf(report: DeployReport): Partial<Outcome> {
  return {
    selection: report.selection.kind,
    blocks: blocksIn(report).map(({ rule, subject }) => `${rule} ${subject}`),
    stacks: report.stacks.map(({ stack, result }) => `${stack} ${result}`),
    failures: report.failures.map(({ workload, instance }) => `${workload} on ${instance}`),
    waiting: report.waiting.map(({ workload, whole }) => `${workload} ${whole ? 'whole' : 'in part'}`),
    moves: report.migrations.map(({ workload, result }) => `${workload} ${result}`),
  };
}

/** Plays steps against a provisioner as a user would, and throws with the story so far when an invariant breaks. */
export class Scenario {
  readonly outcomes: Outcome[] = [];
  readonly invariants: Invariants;
  /** Each version of the inventory, oldest first. */
  private readonly commits: any[];
  private readonly story: string[] = [];

  constructor(
    readonly provisioner: Provisioner,
    inventory: object,
  ) {
    this.commits = [inventory];
    this.invariants = new Invariants(provisioner.sandbox, () => this.commits.at(-1));
    provisioner.sandbox.traffic.after((request) => isWrite(request) && this.invariants.check());
  }

  async play(steps: readonly Step[]): Promise<void> {
    for (const step of steps) {
      this.story.push(JSON.stringify(step));
      if (step.kind === 'deploy') await this.deploy(step);
      else if (step.kind === 'resources') this.invariants.addResources(step.workload, step.environment);
      else if (step.kind === 'revert') await this.commit(this.commits.at(-2) ?? this.commits[0]);
      else await this.edit((data) => applyEdit(data, step));
    }
  }

  /** Deploys with everything healthy, and does what the report says, until a deploy succeeds. It must leave no drift. */
  async settle(how: 'full' | 'changed'): Promise<void> {
    for (let fixes = 0; fixes <= MOST_FIXES; fixes++) {
      this.story.push(`A final deploy (${how})`);
      const { exitCode, report } = await this.deploy({ kind: 'deploy', how });
      if (exitCode === 0) {
        this.invariants.checkSettled();
        for (const change of await this.provisioner.drift()) this.invariants.violations.add(`Drift in ${change}`);
        return this.assertSound();
      }
      if (report) await this.followAdvice(report);
    }
    this.invariants.violations.add('No deploy succeeds, although every printed fix was followed.');
    this.assertSound();
  }

  private async deploy({ how, instance, fault }: Deploy) {
    const heal = fault && this.inject(fault);
    const { exitCode, report } =
      how === 'bare'
        ? { exitCode: (await this.provisioner.deployBare()) ? 0 : 1, report: undefined }
        : await this.provisioner.deploy({ changed: how === 'changed', instance });
    heal?.();
    const outcome = { exitCode, ...(report && summaryOf(report)), homeVariables: this.invariants.homeVariables };
    this.outcomes.push(outcome);
    this.story.push(`  ${JSON.stringify(outcome, (_, value) => (value?.length === 0 ? undefined : value))}`);
    this.assertSound();
    return { exitCode, report };
  }

  private inject(fault: Fault): () => void {
    const { sandbox } = this.provisioner;
    let writes = 0;
    return sandbox.traffic.before((request) => {
      const isHere = request.service === fault.instance;
      if (fault.kind === 'outage') {
        if (isHere && writes >= fault.after) return { reply: 503 };
        if (isWrite(request)) writes++;
        return undefined;
      }
      const [, id = '', rest = ''] = /^\/api\/v4\/projects\/([^/]+)(.*)/.exec(request.path) ?? [];
      if (!isHere || sandbox.gitlab(fault.instance).findProject(decodeURIComponent(id))?.name !== fault.workload)
        return;
      const isRefused = {
        reads: rest.startsWith('/variables'),
        writes: isWrite(request) && rest.startsWith('/variables'),
        files: isWrite(request) && rest.startsWith('/repository/files'),
        states: isWrite(request) && rest.startsWith('/terraform/state'),
      };
      return isRefused[fault.part] ? { reply: 403 } : undefined;
    });
  }

  /** It knows only what the report prints. */
  private async followAdvice(report: DeployReport): Promise<void> {
    const advice = [
      ...blocksIn(report).map(({ subject, allow, fix, summary, details }) => ({
        workload: subject,
        allow,
        text: fix ?? [summary, ...details].join(' '),
      })),
      ...report.failures.map(({ workload, cause }) => ({ workload, allow: undefined, text: cause })),
      ...report.migrations.flatMap(({ workload, result, problem, next }) =>
        result === 'failed' ? { workload, allow: undefined, text: `${problem} ${next}` } : [],
      ),
    ];
    for (const { workload, allow, text } of advice) {
      this.story.push(`  Advice for ${workload}: ${allow ?? text}`);
      const [, key, value] = /(migrating_from|deploy_from): (\w+)/.exec(text) ?? [];
      const [, from, to] = /its move from `(\w+)` to `(\w+)`.*Keep the entry as it was/.exec(text) ?? [];
      const [, back] = /Reverse the move with `runway migration start \w+ --to (\w+)`/.exec(text) ?? [];
      const withEntry = (change: (entry: any) => unknown) =>
        this.edit(({ inventory }) => change(inventory.find(({ name }) => name === workload) ?? {}));
      if (allow) await this.edit((data) => data.allow.includes(allow) || data.allow.push(allow));
      else if (text.startsWith('# Delete')) await withEntry((entry) => delete entry.migrating_from);
      else if (from) await withEntry((entry) => Object.assign(entry, { migrating_from: from, deploy_from: to }));
      else if (back) await this.edit((data) => applyEdit(data, { kind: 'move', workload, instance: back }));
      else if (key) await withEntry((entry) => (entry[key] = value));
      else if (text.includes('runway migration abort')) await this.provisioner.abort(workload);
    }
  }

  private edit(change: (data: any) => unknown): Promise<void> {
    const data = JSON.parse(JSON.stringify(this.commits.at(-1)));
    change(data);
    return this.commit(data);
  }

  /** An inventory that is invalid never gets past `runway validate`, and so is not committed. */
  private async commit(data: any): Promise<void> {
    if (JSON.stringify(data) === JSON.stringify(this.commits.at(-1))) return;
    try {
      fleetOf(data);
    } catch (error) {
      if (error instanceof InventoryError) return void this.story.push('  The result is invalid.');
      throw error;
    }
    this.commits.push(data);
    await this.provisioner.setInventory(data);
  }

  private assertSound(): void {
    const { violations } = this.invariants;
    if (violations.size > 0) throw new Error([...violations, '', ...this.story].join('\n'));
  }
}

/** Runs some work on a scenario in the model, whose first inventory is deployed. */
export async function inModel<T>(
  shape: Omit<Shape, 'workloads' | 'rounds'>,
  work: (scenario: Scenario, model: ModelProvisioner) => Promise<T>,
): Promise<T> {
  const inventory = firstInventory(shape);
  const model = await ModelProvisioner.start(inventory);
  try {
    const scenario = new Scenario(model, inventory);
    await scenario.play([{ kind: 'deploy', how: 'full' }]);
    return await work(scenario, model);
  } finally {
    await model.close();
  }
}
