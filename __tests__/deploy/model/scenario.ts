import type { DeployReport } from '../../../lib/deploy/report';
import { InventoryError } from '../../../lib/fleet/problems';
import { fleetOf } from '../../support/inventory';
import { inject, isWrite } from './faults';
import { Invariants } from './invariants';
import { ModelProvisioner, type Provisioner } from './provisioner';
import { applyEdit, firstInventory, type Deploy, type Edit, type Shape, type Step } from './steps';

const MOST_FIXES = 6;
const KILLED = { exitCode: 137, report: undefined };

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
  /** What the last deploy printed, until its advice is followed. */
  report?: DeployReport;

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
      else if (step.kind === 'resources') this.invariants.runJob(step.workload, step.environment);
      else if (step.kind === 'job') this.invariants.runJob(step.workload, step.environment, step.passes);
      else if (step.kind === 'delete project') this.invariants.deleteByHand(step.workload, step.instance);
      else if (step.kind === 'delete google project') this.invariants.deleteByHand(step.workload);
      else if (step.kind === 'follow advice') await this.followAdvice();
      else if (step.kind === 'revert') await this.commit(this.commits.at(-2) ?? this.commits[0]);
      else await this.edit((data) => applyEdit(data, step));
    }
  }

  /** Deploys with everything healthy, and does what the report says, until a deploy succeeds. It must leave no drift. */
  async settle(wanted: 'full' | 'changed'): Promise<void> {
    const how = this.invariants.hasLosses ? 'full' : wanted;
    for (let fixes = 0; fixes <= MOST_FIXES; fixes++) {
      this.story.push(`A final deploy (${how})`);
      if ((await this.deploy({ kind: 'deploy', how })) === 0) {
        this.invariants.checkSettled();
        for (const change of await this.provisioner.drift()) this.invariants.violations.add(`Drift in ${change}`);
        return this.assertSound();
      }
      await this.followAdvice();
    }
    this.invariants.violations.add('No deploy succeeds, although every printed fix was followed.');
    this.assertSound();
  }

  private async run({ how, instance }: Pick<Deploy, 'how' | 'instance'>) {
    if (how !== 'bare') return this.provisioner.deploy({ changed: how === 'changed', instance });
    return { exitCode: (await this.provisioner.deployBare()) ? 0 : 1, report: undefined };
  }

  /** Gives the exit code. */
  private async deploy(step: Deploy): Promise<number> {
    const { how, instance, fault } = step;
    const inventory = this.commits.at(-1);
    let isOvertaken = false;
    const overlap = async (edit: Edit, other: Deploy['how']): Promise<void> => {
      await this.edit((data) => applyEdit(data, edit));
      const writes = () => this.provisioner.sandbox.traffic.log.filter(isWrite).length;
      const before = writes();
      const { exitCode } = await this.run({ how: other });
      this.story.push(`  The other deploy exits with ${exitCode}.`);
      if (exitCode === 0) this.invariants.checkAccess(this.commits.at(-1));
      // It has had a stack after this deploy was done with it.
      isOvertaken = writes() > before;
    };
    const heal = fault && inject(fault, this.provisioner as ModelProvisioner, overlap);
    const result = await this.run(step);
    const { exitCode, report } = (await heal?.()) === 'killed' ? KILLED : result;

    const outcome = { exitCode, ...(report && summaryOf(report)), homeVariables: this.invariants.homeVariables };
    this.outcomes.push(outcome);
    this.report = report;
    this.story.push(`  ${JSON.stringify(outcome, (_, value) => (value?.length === 0 ? undefined : value))}`);
    if (exitCode === 0 && !instance && !isOvertaken) {
      if (how !== 'changed') this.invariants.hasLosses = false;
      this.invariants.checkAccess(inventory);
    }
    this.assertSound();
    return exitCode;
  }

  /** It knows only what the last report printed. */
  private async followAdvice(): Promise<void> {
    const { report } = this;
    this.report = undefined;
    if (!report) return;
    const advice = [
      ...blocksIn(report).map(({ subject, allow, fix, summary, details }) => ({
        workload: subject,
        allow,
        text: fix ?? [summary, ...details].join(' '),
      })),
      ...report.failures.map(({ workload, cause, fix }) => ({
        workload,
        allow: /`allow: \["(.+?)"\]`/.exec(fix)?.[1],
        text: `${cause} ${fix}`,
      })),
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
      else if (text.includes('change `google_project`')) await withEntry((entry) => delete entry.google_project);
      else if (text.includes('runway migration abort')) await this.provisioner.abort(workload);
    }
  }

  /** Commits a change to the inventory. */
  edit(change: (data: any) => unknown): Promise<void> {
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
