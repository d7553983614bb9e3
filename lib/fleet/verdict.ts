import type { Fleet, Json } from './fleet';

/** What a guard has to say about one change. */
export interface Verdict {
  /** `blocked` fails the check; `flagged` asks for the reviewer's attention. */
  readonly level: 'blocked' | 'flagged';
  /** A stable name for the kind of change, such as `workload-removed`. */
  readonly rule: string;
  /** The workload, cluster or instance that it is about. */
  readonly subject: string;
  /** One sentence. In all of a verdict's prose, names and values stand between backticks. */
  readonly summary: string;
  /**
   * The summary without the workload, as a clause that can follow "For 30 workloads,". Only verdicts that have one are
   * shown together, and only their blocks can be overruled by an entry for several workloads.
   */
  readonly sharedSummary?: string;
  readonly details: readonly string[];
  /** The inventory text or the command that resolves it, shown as a block. */
  readonly fix?: string;
  /** The `allow` entry that overrules this block. Without one, nothing does. */
  readonly allow?: string;
  /**
   * The GitLab instances that could not be asked for a fact that the block needs. Absent if the missing fact is
   * Google's, or the review is offline.
   */
  readonly unasked?: readonly string[];
  /** Set on a block that stops only its subject in `runway deploy`. Any other block stops the whole deploy. */
  readonly stops?: 'workload';
  /** Set on a block that its `allow` entry has turned into a flag. */
  readonly overruled?: true;
  /** The entry that did so: `allow` itself, or one for several workloads. */
  readonly overruledBy?: string;
  /** Set when states are about to move between instances. */
  readonly move?: { readonly from: string; readonly to: string };
}

/** One setting that differs between two inventories, once their layers are merged. */
export interface ChangedValue {
  readonly kind: 'platform' | 'cluster' | 'workload';
  /** The name of the workload or the cluster, or `platform`. */
  readonly subject: string;
  /** The inventory keys below the subject, such as `environments.production.regions`. */
  readonly key: string;
  /** Each is absent where the key is not set. */
  readonly before?: Json;
  readonly after?: Json;
}

/** What the guards make of a change. This is the JSON form of `runway check`. */
export interface Review {
  readonly blocked: boolean;
  /** Whether the guards could ask for live facts. */
  readonly live: boolean;
  /** The names of the workloads that differ. */
  readonly workloads: Readonly<Record<'added' | 'edited' | 'removed', readonly string[]>>;
  /** Blocks first. */
  readonly verdicts: readonly Verdict[];
  /** Absent if no setting differs, or if there is no base. */
  readonly values?: readonly ChangedValue[];
}

/** Two inventories to compare. `base` is absent when there was none before. */
export interface BaseAndHead {
  readonly base: Fleet | undefined;
  readonly head: Fleet;
}
