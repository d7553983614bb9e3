import { isDeepStrictEqual } from 'node:util';
import { compareText } from '../fleet/data';
import type { Fleet, ResolvedWorkload } from '../fleet/fleet';
import type { Grant } from '../fleet/grant';
import {
  isInStack,
  PLATFORM,
  readRecord,
  subjectsOf,
  type AllowUse,
  type Commit,
  type Entry,
  type FleetRecord,
} from '../fleet/record';
import { isRevisionResource, workloadOfAddress } from '../terraform/addresses';
import { addressOf, type StackState, type StateResource } from './stack-state';

/** A stack's record, and how far its state shows that it was applied. */
export interface StackHistory extends FleetRecord {
  /** By subject, the revision that was last applied completely. */
  readonly applied: ReadonlyMap<string, number>;
  /** The workloads that have work left, whatever their revision says. */
  readonly incomplete: ReadonlySet<string>;
}

/**
 * A revision is stored after everything that it depends on. Terraform does not always make it wait for what is being
 * destroyed, so a resource that it does not depend on is one whose removal has failed.
 */
function hasFailedRemoval(resources: readonly StateResource[]): boolean {
  const addresses = resources.filter(({ module }) => !module).map(addressOf);
  const revision = resources.find((each) => isRevisionResource(addressOf(each)));
  const awaited = revision?.instances[0]?.dependencies;
  return awaited !== undefined && addresses.some((each) => !isRevisionResource(each) && !awaited.includes(each));
}

export function readHistory(stack: string, { outputs, resources }: StackState): StackHistory {
  const record = readRecord(stack, outputs);
  const applied = new Map<string, number>();
  const present = new Map<string, StateResource[]>();
  for (const resource of resources.filter(({ mode, instances }) => mode === 'managed' && instances.length > 0)) {
    const address = addressOf(resource);
    const subject = workloadOfAddress(address) ?? PLATFORM;
    const input = resource.instances[0]?.attributes.input as { readonly value?: unknown } | undefined;
    if (!present.has(subject)) present.set(subject, []);
    present.get(subject)?.push(resource);
    if (isRevisionResource(address) && typeof input?.value === 'number') applied.set(subject, input.value);
  }
  // A workload has left a stack once nothing of it is in the state.
  for (const [subject, entries] of record.entries) {
    const last = entries.at(-1);
    const hasLeft = last && !isInStack(last.value, stack) && !present.has(subject) && !record.applying.has(subject);
    if (hasLeft) applied.set(subject, last.revision);
  }
  const failed = [...present].flatMap(([subject, own]) =>
    subject !== PLATFORM && hasFailedRemoval(own) ? subject : [],
  );
  return { ...record, applied, incomplete: new Set([...record.applying.keys(), ...failed]) };
}

/** A deploy asks again after each stack, when only one of the states is new. */
const READ = new WeakMap<StackState, StackHistory>();

/** What all the instance stacks together say was deployed. It is what the guards compare an inventory with. */
export class FleetHistory {
  readonly #revisions = new WeakMap<Fleet, ReadonlyMap<string, Entry>>();

  constructor(
    private readonly stacks: ReadonlyMap<string, StackHistory>,
    /** The digest of the code that is about to be deployed. Without one, the code counts as unchanged. */
    private readonly code?: string,
  ) {}

  static of(states: ReadonlyMap<string, StackState>, code?: string): FleetHistory {
    const read = (stack: string, state: StackState): StackHistory => {
      const history = READ.get(state) ?? readHistory(stack, state);
      // Stacks that were never deployed share one empty state, and have the same history too.
      READ.set(state, history);
      return history;
    };
    return new FleetHistory(new Map([...states].map(([stack, state]) => [stack, read(stack, state)])), code);
  }

  get subjects(): string[] {
    const known = [...this.stacks.values()].flatMap(({ entries, applying }) => [...entries.keys(), ...applying.keys()]);
    return [...new Set(known)].sort(compareText);
  }

  /** The commits that the stacks were last deployed from. */
  get commits(): Commit[] {
    return [...this.stacks.values()].flatMap(({ commit }) => commit ?? []);
  }

  /** What unconfirmed applies of a stack were about to grant to these workloads. */
  grantsBegun(stack: string, isWanted: (workload: string) => boolean): Grant[] {
    return [...(this.stacks.get(stack)?.applying ?? [])].flatMap(([name, grants]) => (isWanted(name) ? grants : []));
  }

  /**
   * The versions of a subject that a change is judged against, oldest first: the newest that any stack has applied,
   * and every later one that a deploy began. A workload goes on deploying as its home has it, so an older version
   * counts for as long as the home holds that.
   */
  current(subject: string): Entry[] {
    const stacks = [...this.stacks.values()];
    const applied = Math.max(...stacks.map((stack) => stack.applied.get(subject) ?? -1));
    const atHome = [...this.stacks.keys()].flatMap((stack) =>
      this.unfinished(stack, subject).filter(({ value }) => value && 'home' in value && value.home === stack),
    );
    const oldest = Math.min(applied, ...atHome.map(({ revision }) => revision));
    const found: Entry[] = [];
    // Among equal revisions, the last stack to be deployed is the furthest behind.
    for (const entry of stacks.reverse().flatMap(({ entries }) => entries.get(subject) ?? [])) {
      if (entry.revision >= oldest && !found.some((other) => isDeepStrictEqual(other, entry))) found.push(entry);
    }
    return found.sort((a, b) => a.revision - b.revision);
  }

  /** Fleets that between them hold every current version, oldest first. After a finished deploy there is one. */
  bases(): Fleet[] {
    const versions = this.subjects.map((subject) => this.current(subject));
    const depth = versions.reduce((most, { length }) => Math.max(most, length), 0);
    return Array.from({ length: depth }).flatMap((_, index): Fleet[] => {
      const values = versions.flatMap((entries) => (entries[index] ?? entries.at(-1))?.value ?? []);
      const shared = values.find((value) => 'platform' in value);
      return shared ? [{ ...shared, workloads: values.filter((value) => 'name' in value), allow: [] }] : [];
    });
  }

  /** The revision of each subject in `head`, removed workloads included. What has not changed keeps its number. */
  revisionsOf(head: Fleet): ReadonlyMap<string, Entry> {
    const revisions = this.#revisions.get(head) ?? this.numberRevisions(head);
    this.#revisions.set(head, revisions);
    return revisions;
  }

  private numberRevisions(head: Fleet): Map<string, Entry> {
    const declared = subjectsOf(JSON.parse(JSON.stringify(head)) as Fleet);
    return new Map(
      [...new Set([...declared.keys(), ...this.subjects])].map((subject) => {
        const value = declared.get(subject) ?? null;
        const current = this.current(subject);
        const newest = current.at(-1)?.revision ?? 0;
        const code = subject === PLATFORM ? (this.code ?? current.at(-1)?.code) : undefined;
        const same =
          current.length > 0 &&
          current.every(
            (entry) => entry.revision < newest || (entry.code === code && isDeepStrictEqual(entry.value, value)),
          );
        return [subject, { revision: same ? newest : newest + 1, value, ...(code && { code }) }];
      }),
    );
  }

  /** Whether every stack that knows the subject has applied this revision, or a later one. */
  isEverywhere(subject: string, revision: number): boolean {
    return [...this.stacks].every(([name, { entries, applied }]) => {
      const last = entries.get(subject)?.at(-1);
      const hasLeft = last && !isInStack(last.value, name) && applied.get(subject) === last.revision;
      return !last || hasLeft || (applied.get(subject) ?? -1) >= revision;
    });
  }

  /** Whether a stack has nothing left to do for this version of a subject. */
  hasApplied(stack: string, subject: string, { revision, value }: Entry): boolean {
    const own = this.stacks.get(stack);
    const [last, applied] = [own?.entries.get(subject)?.at(-1), own?.applied.get(subject)];
    if (own?.incomplete.has(subject)) return false;
    if (isInStack(value, stack)) return applied === revision;
    return !last || (!isInStack(last.value, stack) && applied === last.revision);
  }

  /** Whether a stack has ever applied a subject completely. */
  hasRevisionOf(stack: string, subject: string): boolean {
    return this.stacks.get(stack)?.applied.has(subject) ?? false;
  }

  /** The versions of a workload that a stack may hold a part of, oldest first. */
  versionsIn(stack: string, workload: string): ResolvedWorkload[] {
    return this.unfinished(stack, workload).flatMap(({ value }) => (value && 'name' in value ? value : []));
  }

  /** The version of a workload that a stack last applied completely, if it has a project there. */
  deployedIn(stack: string, workload: string): ResolvedWorkload | undefined {
    const [first] = this.unfinished(stack, workload);
    // A record of version 1 has revision 0 throughout, and no resource that stores it.
    const isApplied = first?.revision === (this.stacks.get(stack)?.applied.get(workload) ?? 0);
    return isApplied && first.value && 'name' in first.value && isInStack(first.value, stack) ? first.value : undefined;
  }

  /** What the stacks, or one of them, remember of an `allow` entry. */
  usesOf(entry: string, only?: string): AllowUse[] {
    return [...this.stacks].flatMap(
      ([stack, { allowUses }]) => ((only ?? stack) === stack && allowUses.get(entry)) || [],
    );
  }

  /** The `allow` entries that a stack remembers a use of. */
  usedEntries(stack: string): string[] {
    return [...(this.stacks.get(stack)?.allowUses.keys() ?? [])];
  }

  /** A stack's record for an apply of `target`. It stays exactly as it is when there is nothing new. */
  nextRecord(
    stack: string,
    target: ReadonlyMap<string, Entry>,
    allowUses: FleetRecord['allowUses'],
    commit?: Commit,
  ): FleetRecord {
    const own = this.stacks.get(stack);
    const carried = { allowUses, applying: own?.applying ?? new Map<string, Grant[]>(), commit: own?.commit };
    const added = new Map(
      [...target].filter(([subject, { revision, value }]) => {
        const last = own?.entries.get(subject)?.at(-1);
        return last?.revision !== revision && (isInStack(value, stack) || isInStack(last?.value ?? null, stack));
      }),
    );
    if (own && added.size === 0) return { ...carried, entries: own.entries };

    const subjects = [...new Set([...(own?.entries.keys() ?? []), ...added.keys()])].sort(compareText);
    const entries = subjects.flatMap((subject): [string, Entry[]][] => {
      const entry = added.get(subject);
      if (!entry) return this.canForget(stack, subject) ? [] : [[subject, this.unfinished(stack, subject)]];
      // Until its first deploy has finished, a workload still counts as new.
      const isNew = subject !== PLATFORM && this.current(subject).length === 0;
      return [[subject, [...(isNew ? [{ revision: 0, value: null }] : this.unfinished(stack, subject)), entry]]];
    });
    return { ...carried, entries: new Map(entries), commit: commit ?? own?.commit };
  }

  /** A stack's entries, from the one that it last applied. */
  unfinished(stack: string, subject: string): Entry[] {
    const own = this.stacks.get(stack);
    return own?.entries.get(subject)?.filter(({ revision }) => revision >= (own.applied.get(subject) ?? -1)) ?? [];
  }

  /** A workload that has left a stack stays in its record while another stack has only an older version. */
  private canForget(stack: string, subject: string): boolean {
    const last = this.stacks.get(stack)?.entries.get(subject)?.at(-1);
    if (!last || isInStack(last.value, stack)) return false;
    return [...this.stacks.values()].every(
      ({ entries, applied }) => !entries.has(subject) || (applied.get(subject) ?? -1) >= last.revision,
    );
  }
}
