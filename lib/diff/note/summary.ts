import type { Selection } from '../../deploy/selection';
import type { Line } from '../../report/layout';
import { visible } from '../../report/markdown';
import { nameSome } from '../../report/names';
import { resourceTypeOf } from '../../restore/resource-types';
import { count } from '../../support/text';
import { workloadOfAddress } from '../../terraform/addresses';
import { type Action, type Change, countChanges, destroys } from '../../terraform/plan';
import type { ComingEvent, DiffReport, StackPlan } from './report';

export interface StackChange extends Change {
  readonly stack: string;
}

export interface ChangeGroup {
  /** Absent for what a whole stack shares. */
  readonly workload: string | undefined;
  readonly changes: readonly StackChange[];
}

/** A line that starts with `-` is red in a `diff` block, so replacing and deleting both get that sign. */
const SIGNS: Readonly<Record<Action, string>> = {
  create: '+',
  update: '~',
  replace: '-',
  delete: '-',
  import: '<',
  forget: '.',
};

/** Workloads with a destroyed resource come first, and within each workload, so do those resources. */
export function byWorkload({ stacks }: Pick<DiffReport, 'stacks'>): ChangeGroup[] {
  const all = stacks.flatMap(({ stack, changes }) => changes.map((change) => ({ ...change, stack })));
  const groups = new Map<string | undefined, StackChange[]>();
  for (const change of destroysFirst(all)) {
    const workload = workloadOfAddress(change.address);
    const group = groups.get(workload) ?? [];
    groups.set(workload, group);
    group.push(change);
  }
  return [...groups].map(([workload, changes]) => ({ workload, changes }));
}

export function destroysFirst<T extends Change>(changes: readonly T[]): T[] {
  return [...changes.filter(destroys), ...changes.filter((change) => !destroys(change))];
}

export function changeLine(change: Change & { readonly stack?: string }): string {
  const { action, address, attributes, imported, stack } = change;
  const verb = action === 'delete' ? 'destroy' : action;
  const archived = action === 'delete' && stack !== undefined && resourceTypeOf(address)?.deletion === 'archives';
  const remarks = [
    ...attributes,
    ...(imported && action !== 'import' ? ['imported'] : []),
    ...(archived ? ['archived, not deleted'] : []),
  ];
  const place = stack ? `${stack}: ` : '';
  return visible(
    `${SIGNS[action]} ${verb.padEnd(7)} ${place}${address}${remarks.length > 0 ? ` (${remarks.join(', ')})` : ''}`,
  );
}

const alarming = (text: string): Line => ({ text, bold: true, color: 'red' });

/** Such as "2 to create, 1 to destroy". */
export function countsOf(changes: readonly Change[]): Line {
  const counts = countChanges(changes);
  const part = (amount: number, verb: string): string[] => (amount > 0 ? [`${amount} to ${verb}`] : []);
  const parts = [
    ...part(changes.filter(({ imported }) => imported).length, 'import'),
    ...part(counts.create, 'create'),
    ...part(counts.update, 'update'),
    ...part(changes.filter(({ action }) => action === 'forget').length, 'forget'),
    ...part(counts.delete, 'destroy').map(alarming),
  ];
  return parts.length > 0 ? parts.map((one, index) => (index > 0 ? [', ', one] : one)) : 'no changes';
}

/** A plan that failed must never read as one without changes. */
export function planSummary({ stacks }: DiffReport): Line {
  if (stacks.length === 0) return 'Nothing was planned.';
  const failed = stacks.filter(({ error, failedWorkloads }) => error !== undefined && !failedWorkloads).length;
  const broken = new Set(stacks.flatMap(({ failedWorkloads = [] }) => failedWorkloads)).size;
  const changes = stacks.flatMap((stack) => stack.changes);
  if (failed + broken === 0) return ['Plan: ', countsOf(changes), '.'];
  const parts = [...(failed > 0 ? [count(failed, 'stack')] : []), ...(broken > 0 ? [count(broken, 'workload')] : [])];
  const failure = alarming(`${parts.join(' and ')} could not be planned.`);
  return failed === stacks.length ? failure : [failure, ' The rest: ', countsOf(changes), '.'];
}

/** What a stack's error is about. */
export function failedPart({ stack, failedWorkloads }: StackPlan): Line {
  return failedWorkloads ? [nameSome(failedWorkloads), ' in ', { literal: stack }] : { literal: stack };
}

export function instanceSentence({ instance }: Pick<DiffReport, 'instance'>): string[] {
  return instance === undefined ? [] : [`Only \`${instance}\` was looked at.`];
}

export function selectionSentence(selection: Selection): string {
  if (selection.kind === 'full')
    return `Full plan. ${selection.reason ?? 'It is compared with what was last deployed.'}`;
  if (selection.workloads.length === 0) return 'No workload changed.';
  return `Targeted plan of ${nameSome(selection.workloads)}. The deploy also applies whatever is pending for other workloads.`;
}

export function migrationSentence({ workload, from, to }: DiffReport['migrations'][number]): string {
  return `\`${workload}\` moves from \`${from}\` to \`${to}\`: freeze, copy, verify, cutover.`;
}

export function eventSentence({ event, cluster, subject }: ComingEvent): string {
  return `\`${event}\`${subject ? ` of \`${subject}\`` : ''} on \`${cluster}\``;
}
