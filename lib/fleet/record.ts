import { RunwayError } from '../support/errors';
import { maskCredentials } from './credentials';
import type { Fleet, ResolvedWorkload } from './fleet';
import type { Grant } from './grant';
import { placementOn } from './lookup';
import { matches, recordVersion1, recordVersion2, recordVersion3, storedFleet } from './record-schema';

/*
 * The fleet record: what one instance stack has applied, or has begun to. The names of these outputs, and the JSON text
 * in each, are a stored format.
 *
 * Terraform stores an output even when the apply fails, so the record alone cannot say what was applied. Each entry has
 * a revision number, and a resource that Terraform applies after all the others of a workload stores that number.
 */
export const FLEET_OUTPUT = 'runway_fleet';
/** Version 1 kept the fleets from before an unfinished deploy here. */
export const EARLIER_FLEETS_OUTPUT = 'runway_earlier_fleets';
const VERSION = 3;

/** The subject that stands for everything but the workloads. No workload can have this name. */
export const PLATFORM = '(platform)';

export type SharedSettings = Pick<Fleet, 'platform' | 'clusters'>;

/** One version of a workload or of the shared settings. A revision means the same version in every stack. */
export interface Entry {
  readonly revision: number;
  /** Null for a workload that is not in the fleet. */
  readonly value: ResolvedWorkload | SharedSettings | null;
  /** With the shared settings, a digest of the app's code and packages. */
  readonly code?: string;
}

/** What an `allow` entry has overruled. */
export interface AllowUse {
  readonly blocks: readonly string[];
  /** The revisions that it let through, by subject. */
  readonly revisions: Readonly<Record<string, number>>;
}

export interface Commit {
  readonly id: string;
  /** When it was committed, in seconds since 1970. */
  readonly time: number;
}

export interface FleetRecord {
  /** By subject, oldest first: `PLATFORM`, and each workload that has or had a project in the stack. */
  readonly entries: ReadonlyMap<string, readonly Entry[]>;
  /** By `allow` entry. */
  readonly allowUses: ReadonlyMap<string, AllowUse>;
  /**
   * The workloads whose apply `runway deploy` has begun and not confirmed, each with what it was about to grant. After a
   * kill, some of that may exist without being in the state.
   */
  readonly applying: ReadonlyMap<string, readonly Grant[]>;
  /** The commit that last changed the entries, if it was deployed from a git checkout. */
  readonly commit?: Commit;
}

type Outputs = Readonly<Record<string, { readonly value?: unknown }>>;

/** A whole fleet from its JSON text. It throws if the text is anything else. */
export function decodeFleet(json: string): Fleet {
  const fleet: unknown = JSON.parse(json);
  if (matches(storedFleet, fleet)) return fleet;
  throw new TypeError('This is not a resolved fleet.');
}

/** A fleet, split into the subjects of a record. */
export function subjectsOf({ platform, clusters, workloads }: Fleet): Map<string, NonNullable<Entry['value']>> {
  const byName = workloads.map((each) => [each.name, each] as const);
  return new Map<string, NonNullable<Entry['value']>>([[PLATFORM, { platform, clusters }], ...byName]);
}

/** Whether a stack has resources for this version of a subject. */
export function isInStack(value: Entry['value'], stack: string): boolean {
  return value !== null && ('platform' in value || placementOn(value, stack) !== undefined);
}

/**
 * Version 1 has whole fleets and no revisions. All its entries get revision 0, so the guards compare with each of them.
 * An `allow` entry that was deployed with all of its fleets has been applied, and counts as used.
 */
function fromVersion1(fleets: readonly Fleet[], stack: string): FleetRecord {
  const entries = new Map<string, Entry[]>();
  for (const [subject, value] of fleets.flatMap((fleet) => [...subjectsOf(fleet)])) {
    if (isInStack(value, stack)) entries.set(subject, [...(entries.get(subject) ?? []), { revision: 0, value }]);
  }
  const used = fleets[0]?.allow.filter((entry) => fleets.every(({ allow }) => allow.includes(entry))) ?? [];
  const allowUses = new Map(used.map((entry) => [entry, { blocks: [], revisions: {} }]));
  return { entries, allowUses, applying: new Map() };
}

function decodeRecord(outputs: Outputs, stack: string): FleetRecord {
  const [earlier, latest] = [EARLIER_FLEETS_OUTPUT, FLEET_OUTPUT].map(
    (name): unknown => outputs[name] && JSON.parse(String(outputs[name].value)),
  );
  if (matches(recordVersion3, latest) || matches(recordVersion2, latest)) {
    const { applying, commit } = latest.version === VERSION ? latest : { applying: {}, commit: undefined };
    return {
      entries: new Map(Object.entries(latest.entries)),
      allowUses: new Map(Object.entries(latest.allowUses)),
      applying: new Map(Object.entries(applying)),
      commit,
    };
  }
  const fleets = [earlier, latest].flatMap((stored): Fleet[] => {
    if (stored === undefined) return [];
    if (matches(recordVersion1, stored)) return stored.fleets;
    throw new TypeError('This is not a fleet record of a known version.');
  });
  return fromVersion1(fleets.map(maskCredentials), stack);
}

/** The record in a stack's outputs. A stack that was never deployed has an empty one. */
export function readRecord(stack: string, outputs: Outputs): FleetRecord {
  try {
    return decodeRecord(outputs, stack);
  } catch {
    throw new RunwayError(
      `The state of stack ${stack} records its fleet in a format that this release cannot read. ` +
        'Use the release of the provisioner that last deployed it, or a later one.',
    );
  }
}

export function encodeRecord({ entries, allowUses, applying, commit }: FleetRecord): string {
  return JSON.stringify({
    version: VERSION,
    entries: Object.fromEntries(entries),
    allowUses: Object.fromEntries(allowUses),
    applying: Object.fromEntries(applying),
    commit,
  });
}
