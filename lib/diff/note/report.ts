import type { Selection } from '../../deploy/selection';
import type { Review } from '../../fleet/verdict';
import type { Wait } from '../../guards/waiting';
import type { Change } from '../../terraform/plan';

/** Everything that a change will do. This is the JSON form of `runway diff`, and what the note shows. */
export interface DiffReport {
  /** Absent when there was no base to compare with. */
  readonly review?: Review;
  readonly selection: Selection;
  /** The one instance that `--instance` kept it to. */
  readonly instance?: string;
  /** The instance stacks that were planned. One whose instance is down has that as its error. */
  readonly stacks: readonly StackPlan[];
  /** What a deploy would leave for later. A change that waits whole is not planned. Absent when nothing was planned. */
  readonly waiting?: readonly Wait[];
  /** The moves that the next deploy runs. Their steps are not changes. */
  readonly migrations: readonly { readonly workload: string; readonly from: string; readonly to: string }[];
  /** What each environment whose file changes will deploy. */
  readonly deployments: readonly DeploymentPlan[];
  /** The lifecycle events that the next deploy delivers, in order. */
  readonly events: readonly ComingEvent[];
}

export interface Plan {
  readonly changes: readonly Change[];
  /** Why there is no plan. It is shown as it is, so it must hold no secret. */
  readonly error?: string;
}

export interface StackPlan extends Plan {
  readonly stack: string;
  /** Set when the `error` is only about these workloads. The `changes` are then those of the others. */
  readonly failedWorkloads?: readonly string[];
  /** The resources whose conditions, such as the home guard, stopped the plan. */
  readonly failedChecks?: readonly string[];
}

export interface DeploymentPlan extends Plan {
  readonly workload: string;
  readonly environment: string;
  /** A sentence for the reviewer, such as why nothing could be planned yet. */
  readonly remark?: string;
}

export interface ComingEvent {
  /** Such as `project:add`. */
  readonly event: string;
  readonly cluster: string;
  /** The workload or the app, for an event that has one. */
  readonly subject?: string;
  readonly removes: boolean;
}
