import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { readStates } from '../../../lib/backend/stack-state';
import type { TerraformRun } from '../../../lib/cdktf/folder';
import type { ApplyResult, SynthesizedStack, Tools } from '../../../lib/cdktf/tools';
import { deploy, type DeployOptions } from '../../../lib/deploy/deploy';
import { deployExitCode, type DeployReport } from '../../../lib/deploy/report';
import type { Fleet } from '../../../lib/fleet/fleet';
import { findWorkload } from '../../../lib/fleet/lookup';
import { MOVE_VARIABLE, parseMove, projectLocations } from '../../../lib/fleet/move';
import { gitlabClients } from '../../../lib/gitlab/client';
import { runMoveSteps } from '../../../lib/migration/run';
import { unlockLiveHome } from '../../../lib/migration/unlock';
import { errorOf } from '../../../lib/restore/lookup';
import type { Context } from '../../../lib/support/context';
import { RunwayError } from '../../../lib/support/errors';
import { isBookkeeping } from '../../../lib/terraform/addresses';
import { nothingApplied } from '../../../lib/terraform/apply-log';
import { startSandbox, type Sandbox } from '../../../sandbox/sandbox';
import { fleetOf } from '../../support/inventory';
import { stacksOf } from '../../support/synth';
import { scratchFolder } from '../../support/world';
import { ModelTerraform } from './terraform';

/** The commands that a scenario gives. The model has them, and so has a world with the real tools. */
export interface Provisioner {
  readonly sandbox: Sandbox;
  setInventory(overrides: object): Promise<void>;
  /** `runway deploy`. There is no report if it ends before it has begun. */
  deploy(options: Pick<DeployOptions, 'changed' | 'instance'>): Promise<{ exitCode: number; report?: DeployReport }>;
  /** `cdktf deploy '*'`, and whether it finished. */
  deployBare(): Promise<boolean>;
  /** `runway migration abort`. */
  abort(workload: string): Promise<unknown>;
  /** What `runway drift` finds. */
  drift(): Promise<string[]>;
}

const synthesized = new Map<string, SynthesizedStack[]>();
const MOST_KEPT = 500;

function synthesizeOnce(fleet: Fleet, only?: readonly string[]): SynthesizedStack[] {
  const key = JSON.stringify([fleet, only]);
  if (!synthesized.has(key)) {
    if (synthesized.size === MOST_KEPT) synthesized.clear();
    const stacks = Object.entries(stacksOf(fleet, {}, { only })).map(([name, stack]) => ({
      stack: { name, folder: name, dependencies: stack.dependencies.map(({ node }) => node.id) },
      config: JSON.parse(JSON.stringify(stack.toTerraform())),
    }));
    synthesized.set(key, stacks);
  }
  return synthesized.get(key)!;
}

/** The product's own `deploy`, stacks, guards and migration steps in this process. Only Terraform is a model. */
export class ModelProvisioner implements Provisioner, Tools {
  private readonly folder = scratchFolder();
  readonly signal = new AbortController().signal;

  private constructor(
    readonly sandbox: Sandbox,
    private fleet: Fleet,
  ) {
    mkdirSync(path.join(this.folder, 'state'));
  }

  static async start(overrides: object): Promise<ModelProvisioner> {
    const fleet = fleetOf(overrides);
    return new ModelProvisioner(await startSandbox(fleet), fleet);
  }

  async close(): Promise<void> {
    rmSync(this.folder, { recursive: true });
    await this.sandbox.stop();
  }

  get context(): Context {
    const env = { ...this.sandbox.env, PATH: process.env.PATH };
    return { env, cwd: this.folder, progress: () => {}, warn: () => {} };
  }

  async setInventory(overrides: object): Promise<void> {
    this.fleet = fleetOf(overrides);
    await this.sandbox.seed(this.fleet);
  }

  async deploy(options: DeployOptions) {
    try {
      const report = await deploy(this.fleet, options, (work) => work(this), this.context);
      return { exitCode: deployExitCode(report), report };
    } catch (error) {
      if (error instanceof RunwayError) return { exitCode: error.exitCode };
      throw error;
    }
  }

  async deployBare(): Promise<boolean> {
    for (const run of synthesizeOnce(this.fleet)) {
      const { name } = run.stack;
      const onState = async (state) =>
        writeFileSync(path.join(this.folder, 'state', `${name}.tfstate`), JSON.stringify(state));
      const state = (await readStates(this.fleet, this.context)).get(name);
      if ((await this.apply({ ...run, state, onState }, this.context)).errors.length > 0) return false;
    }
    return true;
  }

  abort(name: string) {
    const { platform } = this.fleet;
    const clients = gitlabClients(platform.instances, this.context);
    return unlockLiveHome(name, projectLocations(platform, findWorkload(this.fleet, name)), clients);
  }

  async drift(): Promise<string[]> {
    const found: string[] = [];
    for (const [instance, state] of await readStates(this.fleet, this.context)) {
      const { config } = synthesizeOnce(this.fleet).find(({ stack }) => stack.name === instance)!;
      const terraform = new ModelTerraform(this.sandbox, { instance, config, state }, this.context);
      const changes = [...(await terraform.changes()), ...terraform.errors.map(({ message }) => message)];
      found.push(...changes.map((change) => `${instance}: ${change}`));
    }
    return found;
  }

  async synthesize(only: readonly string[] | undefined) {
    return synthesizeOnce(this.fleet, only);
  }

  async plan({ stack, config, state }: TerraformRun, { refresh }, context: Context) {
    const terraform = new ModelTerraform(this.sandbox, { instance: stack.name, config, state, refresh }, context);
    const addresses = (await terraform.changes()).filter((address) => !isBookkeeping(address));
    const changes = addresses.map((address) => ({ address, action: 'update' as const, attributes: [] }));
    return { changes, errors: terraform.errors, failedChecks: [] };
  }

  async apply({ stack, config, state, onState }: TerraformRun, context: Context): Promise<ApplyResult> {
    if (!state) return this.move(config, context);
    const run = { instance: stack.name, config, state };
    const { state: after, ...result } = await new ModelTerraform(this.sandbox, run, context).apply();
    if (after) await onState?.(after);
    return result;
  }

  private async move(config: any, context: Context): Promise<ApplyResult> {
    const [{ 'local-exec': step }] = config.resource.terraform_data.freeze.provisioner;
    const clients = gitlabClients(this.fleet.platform.instances, context);
    const errors = await runMoveSteps(parseMove(step.environment[MOVE_VARIABLE]), { clients, context }).then(
      () => [],
      (error) => [errorOf(error)],
    );
    return { applied: nothingApplied(), errors };
  }
}
