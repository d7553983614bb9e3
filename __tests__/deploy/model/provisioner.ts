import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { readStackState } from '../../../lib/backend/stack-state';
import type { Stack } from '../../../lib/cdktf/app';
import type { ApplyResult } from '../../../lib/cdktf/deploy';
import { narrow, onlyWorkloads } from '../../../lib/cdktf/narrowing';
import { deploy, type DeployOptions } from '../../../lib/deploy/deploy';
import type { Deployer, InstanceApply } from '../../../lib/deploy/deployer';
import { resultOf } from '../../../lib/deploy/instance-stack';
import { deployExitCode, type DeployReport } from '../../../lib/deploy/report';
import type { Fleet } from '../../../lib/fleet/fleet';
import { findInstance, findWorkload } from '../../../lib/fleet/lookup';
import { MOVE_VARIABLE, parseMove, projectLocations } from '../../../lib/fleet/move';
import { PARTIAL_VARIABLE } from '../../../lib/fleet/partial';
import { gitlabClients } from '../../../lib/gitlab/client';
import { runMoveSteps } from '../../../lib/migration/run';
import { unlockLiveHome } from '../../../lib/migration/unlock';
import { importsOf } from '../../../lib/restore/restore';
import { revive } from '../../../lib/restore/revive';
import type { Context } from '../../../lib/support/context';
import { RunwayError } from '../../../lib/support/errors';
import { nothingApplied } from '../../../lib/terraform/apply-log';
import { startSandbox, type Sandbox } from '../../../sandbox/sandbox';
import { fleetOf } from '../../support/inventory';
import { stacksOf } from '../../support/synth';
import { scratchFolder } from '../../support/world';
import { ModelTerraform, type TerraformRun } from './terraform';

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

type Synthesized = Stack & { readonly config: any };
const synthesized = new Map<string, Synthesized[]>();
const MOST_KEPT = 500;

function synthesizeOnce(fleet: Fleet, only?: readonly string[]): Synthesized[] {
  const key = JSON.stringify([fleet, only]);
  if (!synthesized.has(key)) {
    if (synthesized.size === MOST_KEPT) synthesized.clear();
    const stacks = Object.entries(stacksOf(fleet, { [PARTIAL_VARIABLE]: only?.join() })).map(([name, stack]) => ({
      name,
      folder: name,
      dependencies: stack.dependencies.map(({ node }) => node.id),
      config: JSON.parse(JSON.stringify(stack.toTerraform())),
    }));
    synthesized.set(key, stacks);
  }
  return synthesized.get(key)!;
}

/** The product's own `deploy`, stacks, guards and migration steps in this process. Only Terraform is a model. */
export class ModelProvisioner implements Provisioner, Deployer {
  private readonly folder = scratchFolder();
  waitRules: DeployOptions['waitRules'];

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

  private get context(): Context {
    const env = { ...this.sandbox.env, PATH: process.env.PATH };
    return { env, cwd: this.folder, progress: () => {}, warn: () => {} };
  }

  async setInventory(overrides: object): Promise<void> {
    this.fleet = fleetOf(overrides);
    await this.sandbox.seed(this.fleet);
  }

  async deploy(options: DeployOptions) {
    try {
      const report = await deploy(this.fleet, { ...options, waitRules: this.waitRules }, this, this.context);
      return { exitCode: deployExitCode(report), report };
    } catch (error) {
      if (error instanceof RunwayError) return { exitCode: error.exitCode };
      throw error;
    }
  }

  async deployBare(): Promise<boolean> {
    for (const stack of synthesizeOnce(this.fleet)) {
      const { errors } = await resultOf(async () =>
        this.sandbox.instances.has(stack.name)
          ? this.apply(await this.wholeRun(stack), this.context)
          : this.applyWhole(stack, this.context),
      );
      if (errors.length > 0) return false;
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
    for (const stack of synthesizeOnce(this.fleet).filter(({ name }) => this.sandbox.instances.has(name))) {
      const changes = await new ModelTerraform(this.sandbox, await this.wholeRun(stack), this.context).changes();
      found.push(...changes.map((change) => `${stack.name}: ${change}`));
    }
    return found;
  }

  async synthesize(only: readonly string[] | undefined) {
    return synthesizeOnce(this.fleet, only);
  }

  async readConfig(stack: Stack) {
    return (stack as Synthesized).config;
  }

  async applyInstance(apply: InstanceApply, context: Context): Promise<ApplyResult> {
    const { instance, config, state, scope, restoration } = apply;
    const part = { ...apply, config: onlyWorkloads(config, scope.workloads) };
    await revive(findInstance(this.fleet.platform, instance), part, restoration, context);
    const imports = importsOf(restoration, instance, { revived: true });
    return this.apply({ instance, state, imports, ...narrow(config, state, scope) }, context);
  }

  async applyWhole(stack: Stack, context: Context): Promise<ApplyResult> {
    const [{ 'local-exec': step }] = (stack as Synthesized).config.resource.terraform_data.freeze.provisioner;
    const clients = gitlabClients(this.fleet.platform.instances, context);
    await runMoveSteps(parseMove(step.environment[MOVE_VARIABLE]), { clients, context });
    return { applied: nothingApplied(), planned: true, errors: [] };
  }

  private async wholeRun({ name, config }: Synthesized): Promise<TerraformRun> {
    return { instance: name, config, state: await readStackState(this.fleet.platform, name, this.context) };
  }

  private async apply(run: TerraformRun, context: Context): Promise<ApplyResult> {
    const { state, ...result } = await new ModelTerraform(this.sandbox, run, context).apply();
    if (state) writeFileSync(path.join(this.folder, 'state', `${run.instance}.tfstate`), JSON.stringify(state));
    return result;
  }
}
