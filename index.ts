/* The package's public interface. Everything here keeps working in every later release. */

export { addFleet, type FleetProps, type FleetStacks } from './stacks/fleet';
export { InstanceStack, type InstanceStackProps } from './stacks/instance-stack';
export { loadFleetOrExit } from './stacks/load-fleet';
export { MigrationStack, type MigrationStackProps } from './stacks/migration-stack';

export { DeploymentProject, type DeploymentProjectProps } from './constructs/deployment-project';
export { Directory } from './constructs/directory';
export { IdentityPool, type IdentityPoolProps } from './constructs/identity-pool';
export { ReconcilerIdentity, type ReconcilerIdentityProps } from './constructs/reconciler-identity';
export { ServiceIdentity, type ServiceIdentityProps } from './constructs/service-identity';
export { Workload, type RuntimeAccount, type WorkloadProps } from './constructs/workload';

export type { Environment, Fleet, Instance, Placement, Platform, ResolvedWorkload } from './lib/fleet/fleet';
export { loadFleet } from './lib/inventory/load';
export { InventoryError, type Problem } from './lib/fleet/problems';
export { assertHclSnapshots, type HclSnapshotOptions } from './lib/snapshots/assert';
export { literal } from './lib/terraform/literal';
