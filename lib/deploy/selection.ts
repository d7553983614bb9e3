import type { FleetHistory } from '../backend/history';
import { changesOf, sameJson } from '../fleet/changes';
import type { Fleet } from '../fleet/fleet';
import { PLATFORM } from '../fleet/record';
import { RECREATE_ENTRY } from '../guards/allow/entries';
import { allowStatuses } from '../guards/allow/spent';
import { pendingWorkloads } from '../guards/waiting';

/** Which workloads a command covers. A `reason` says why it could not do less, with names between backticks. */
export type Selection =
  | { readonly kind: 'full'; readonly reason?: string }
  | { readonly kind: 'changed'; readonly workloads: readonly string[] };

/** How the inventory differs from an earlier one, or from what was deployed. */
export interface Difference {
  /** A sentence, if there is nothing to compare with. */
  readonly incomparable?: string;
  readonly platform: boolean;
  /** What has changed outside the inventory, such as a file. */
  readonly code?: string;
  /** The `allow` entries that are not spent. */
  readonly allow: readonly string[];
  readonly workloads: readonly string[];
}

export const OWN_RESOURCES: Selection = {
  kind: 'full',
  reason: 'The app adds stacks, resources or outputs outside the workloads, and those may depend on any workload.',
};

/** The changed workloads, unless something has changed that can reach the others too. */
export function selectionOf({ incomparable, platform, code, allow, workloads }: Difference): Selection {
  // A deleted project is no change to the inventory, so only a full run finds it.
  const recreate = allow.find((entry) => entry.startsWith(RECREATE_ENTRY));
  const reason = [
    incomparable,
    platform && 'The platform changed.',
    code && `${code} changed outside the inventory.`,
    recreate && `\`allow\` has \`${recreate}\`, which is not spent yet.`,
  ].find(Boolean);
  return reason ? { kind: 'full', reason } : { kind: 'changed', workloads: [...workloads].sort() };
}

/** `files` are those that differ outside the inventory. */
export function differenceFromBase(base: Fleet | undefined, head: Fleet, files: readonly string[]): Difference {
  const { added, edited, removed } = changesOf({ base, head });
  return {
    incomparable: base ? undefined : 'The base has no inventory.',
    platform: !sameJson(base?.platform, head.platform),
    code: files[0] && `\`${files[0]}\`${files.length > 1 ? ` and ${files.length - 1} more` : ''}`,
    allow: head.allow.filter((entry) => !base?.allow.includes(entry)),
    workloads: [...added, ...edited.map(({ after }) => after), ...removed].map(({ name }) => name),
  };
}

/** `stacks` are those that the deploy can apply. What a stack has begun to apply counts as well as what it finished. */
export function differenceFromRecord(history: FleetHistory, head: Fleet, stacks: readonly string[]): Difference {
  const { code } = history.revisionsOf(head).get(PLATFORM) ?? {};
  const entries = stacks.flatMap((stack) => history.unfinished(stack, PLATFORM));
  const undeployed = stacks.find((stack) => !history.hasRevisionOf(stack, PLATFORM));
  const statusOf = allowStatuses(history, head);
  return {
    incomparable: undeployed && `Stack \`${undeployed}\` has not finished a full deploy with this release.`,
    platform: entries.some(({ value }) => value && 'platform' in value && !sameJson(value.platform, head.platform)),
    code: entries.some((entry) => entry.code !== code) ? "The app's code or a package" : undefined,
    allow: head.allow.filter((entry) => statusOf(entry).kind === 'usable'),
    workloads: pendingWorkloads(history, head).map(({ name }) => name),
  };
}
