import type { Verdict } from '../../fleet/verdict';

/*
 * How an `allow` entry is written, and which blocks it covers.
 *
 * An entry about a workload reads `<kind>:<workload><rest>`, as `pin:web/production/db@1.2.0` does. In place of the one
 * name it may have several, joined by commas, or `*` for any. `*` needs a rest, which says what change is meant:
 * `remove:*` would switch the guard off.
 */
const ENTRY = /^([a-z-]+:)([^/]+)(.*)$/;

/** How the entry begins that lets the inventory overwrite a variable that was set by hand. */
export const VARIABLE_ENTRY = 'variable:';

/** How the entry begins that lets a deleted home project be made again. */
export const RECREATE_ENTRY = 'recreate:';

/** How the entry begins that lets Terraform forget a workload's resources in a project or an account that it cannot read. */
export const FORGET_ENTRY = 'forget:';

function withWorkloads(entry: string, workloads: string): string {
  return entry.replace(ENTRY, (_, kind: string, _names: string, rest: string) => kind + workloads + rest);
}

/** The one entry that covers several workloads, given the entry of any of them. */
export function entryForAll(entry: string, workloads: readonly string[]): string {
  return withWorkloads(entry, entry.includes('/') ? '*' : workloads.join(','));
}

/** Gives a way to find the narrowest of these entries that covers a block. */
export function entryFinder(entries: readonly string[]): (verdict: Verdict) => string | undefined {
  const exact = new Map(entries.map((entry) => [withoutNumber(entry), entry]));
  const listed = new Map(
    [...exact].flatMap(([bare, entry]) =>
      (ENTRY.exec(bare)?.[2]?.split(',') ?? []).map((name) => [withWorkloads(bare, name), entry]),
    ),
  );
  return ({ level, allow, sharedSummary, subject }) => {
    if (level !== 'blocked' || allow === undefined) return undefined;
    if (exact.has(allow) || sharedSummary === undefined) return exact.get(allow);
    return listed.get(allow) ?? listed.get(entryForAll(allow, [subject]));
  };
}

/** `remove:web#2` overrules what `remove:web` does, but is a new entry, and so is not spent. */
export function withoutNumber(entry: string): string {
  return entry.replace(/#\d+$/, '');
}

/** The same entry with the next number. */
export function renumbered(entry: string): string {
  return `${withoutNumber(entry)}#${Number(/#(\d+)$/.exec(entry)?.[1] ?? 1) + 1}`;
}
