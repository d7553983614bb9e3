import {
  dependable,
  TerraformDataSource,
  TerraformLocal,
  TerraformOutput,
  TerraformResource,
  type IResolvable,
  type ITerraformDependable,
} from 'cdktf';
import { Construct, type IConstruct } from 'constructs';
import { DESTROY_ENTRY, type Fleet } from '../lib/fleet/fleet';
import { FLEET_OUTPUT } from '../lib/fleet/record';
import { DESTROY_GUARD, GUARDS, REVISION_ID, GUARD_LOCALS } from '../lib/terraform/addresses';
import { literal } from '../lib/terraform/literal';

export interface GuardsProps {
  readonly fleet: Fleet;
  /** The name of the stack's instance. */
  readonly instance: string;
  /** The script that runs the guards, relative to the stack's folder. */
  readonly script: string;
  /** The folder that holds cdktf.json, likewise. */
  readonly projectFolder: string;
  /** Whether the stack lacks some of its workloads. The guards are then given no fleet, and refuse to plan it. */
  readonly partial: boolean;
}

/**
 * Runs the guards during every plan, under the state lock, so a block stops a bare `cdktf deploy` before anything
 * changes. The same program gives the fleet record, which the next plan's guards compare with.
 */
export class Guards extends Construct {
  /** True, once the guards have passed. Whatever refers to it waits for them. */
  readonly passed: IResolvable;

  constructor(scope: Construct, id: string, { fleet, instance, script, projectFolder, partial }: GuardsProps) {
    super(scope, id);

    // It must refer to no resource, or Terraform would put it off until the apply. Terraform stores the query in the
    // state, so tokens come from the environment.
    const guards = new TerraformDataSource(this, 'Default', { terraformResourceType: GUARDS.type });
    guards.overrideLogicalId(GUARDS.name);
    guards.addOverride('program', ['node', literal(script)]);
    guards.addOverride('query', {
      instance,
      folder: literal(projectFolder),
      ...(!partial && { fleet: literal(JSON.stringify(fleet)) }),
    });

    const passed = new TerraformLocal(this, 'passed', `\${${GUARDS.address}.id != ""}`);
    passed.overrideLogicalId(GUARD_LOCALS.passed);
    this.passed = passed.asBoolean;

    const revisions = new TerraformLocal(this, 'revisions', `\${jsondecode(${GUARDS.address}.result.revisions)}`);
    revisions.overrideLogicalId(GUARD_LOCALS.revisions);

    // It holds no secret, but a sensitive output takes one line of a plan however large it is.
    const record = new TerraformOutput(this, 'record', {
      value: `\${${GUARDS.address}.result.record}`,
      sensitive: true,
    });
    record.overrideLogicalId(FLEET_OUTPUT);
  }
}

export interface DestroyGuardProps {
  readonly instance: string;
  /** The inventory's `allow` entries. */
  readonly allow: readonly string[];
}

/** Makes Terraform refuse to destroy the whole stack. The guards cannot: they are not told what kind of plan it is. */
export class DestroyGuard extends TerraformResource {
  constructor(scope: Construct, id: string, { instance, allow }: DestroyGuardProps) {
    const entry = DESTROY_ENTRY + instance;
    super(scope, id, {
      terraformResourceType: 'terraform_data',
      lifecycle: { preventDestroy: !allow.includes(entry) },
    });
    this.overrideLogicalId(DESTROY_GUARD);
    // Terraform's error shows only the address, so the key says what to do. It can never change: that would be a destroy.
    this.addOverride('for_each', { [`refused until the inventory's allow list has ${entry}`]: true });
  }
}

export interface AppliedRevisionProps {
  /** A workload's name, or `PLATFORM`. */
  readonly subject: string;
  /** The resources that Terraform applies last for that subject. */
  readonly after: readonly ITerraformDependable[];
}

/** Stores which revision in the fleet record was applied. If an apply fails halfway, it keeps the earlier number. */
export class AppliedRevision extends TerraformResource {
  private readonly known: Set<IConstruct>;

  constructor(scope: Construct, { subject, after }: AppliedRevisionProps) {
    super(scope, REVISION_ID, { terraformResourceType: 'terraform_data', dependsOn: [...after] });
    this.addOverride('input', `\${local.${GUARD_LOCALS.revisions}[${JSON.stringify(subject)}]}`);
    this.known = new Set(scope.node.findAll());
  }

  /** Also waits for the resources that the app's own code has added to the workload since. */
  awaitAdditions(): void {
    for (const added of this.node.scope?.node.findAll().filter((part) => !this.known.has(part)) ?? []) {
      this.known.add(added);
      if (added instanceof TerraformResource) this.dependsOn?.push(dependable(added));
    }
  }
}
