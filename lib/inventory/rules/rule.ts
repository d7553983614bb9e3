import { membersOf, type DataMap } from '../../fleet/data';
import type { RuleViolation, Path } from '../../fleet/problems';
import { suggest } from '../../fleet/suggest';
import type { Draft, DraftWorkload } from '../draft';

export interface RuleContext extends Draft {
  /** The data of all files, joined, before the schema has parsed it. */
  readonly raw: DataMap;
  /** Whether nothing at or below a path was dropped for failing the schema. */
  readonly isWhole: (...path: Path) => boolean;
  /** A path as `file:line:column`, for a problem that involves two places. */
  readonly where: (path: Path) => string;
}

export type FleetRule = (context: RuleContext) => Iterable<RuleViolation>;
export type WorkloadRule = (workload: DraftWorkload, context: RuleContext) => Iterable<RuleViolation>;

/** Every value that passed the schema, as it is written, whether or not any workload uses it. */
export function* writtenValues({ data, workloads }: RuleContext): Iterable<[Path, unknown, object]> {
  yield* membersOf({ ...data, inventory: null });
  for (const { entry, path } of workloads) yield* membersOf(entry, path);
}

type Kind = 'instance' | 'environment' | 'tenant' | 'cluster';

function declarations({ data }: RuleContext, kind: Kind): [Path, string[]] {
  switch (kind) {
    case 'instance':
      return [['platform', 'instances'], Object.keys(data.platform.instances)];
    case 'environment':
      return [['platform', 'environments'], data.platform.environments.map(({ name }) => name)];
    case 'tenant':
      return [['tenants'], Object.keys(data.tenants ?? {})];
    case 'cluster':
      return [['clusters'], Object.keys(data.clusters ?? {})];
  }
}

/** Reports a name that nothing declares. A name that is a key is reported at the key. */
export function* mustExist(
  context: RuleContext,
  kind: Kind,
  name: string | null | undefined,
  path: Path,
): Iterable<RuleViolation> {
  if (name === null || name === undefined) return;
  const [home, names] = declarations(context, kind);
  if (names.includes(name) || !context.isWhole(...home, name)) return;
  const fix = `${suggest(name, names)} To add it, declare it in ${home.join('.')}.`;
  yield { path, atKey: path.at(-1) === name, cause: `There is no ${kind} "${name}".`, fix };
}

/** Each item whose key an earlier item has too, with that earlier item. */
export function* duplicates<T>(items: Iterable<T>, keyOf: (item: T) => string): Iterable<[T, T]> {
  const seen = new Map<string, T>();
  for (const item of items) {
    const earlier = seen.get(keyOf(item));
    if (earlier) yield [item, earlier];
    else seen.set(keyOf(item), item);
  }
}

/** A cycle, as the names along it with the first repeated at the end. */
export function cycleIn(dependencies: ReadonlyMap<string, readonly string[]>): string[] | undefined {
  const cleared = new Set<string>();
  const search = (name: string, trail: readonly string[]): string[] | undefined => {
    if (trail.includes(name)) return [...trail.slice(trail.indexOf(name)), name];
    if (cleared.has(name)) return undefined;
    cleared.add(name);
    for (const next of dependencies.get(name) ?? []) {
      const cycle = search(next, [...trail, name]);
      if (cycle) return cycle;
    }
    return undefined;
  };
  return [...dependencies.keys()].map((name) => search(name, [])).find(Boolean);
}
