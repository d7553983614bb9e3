import path from 'node:path';
import { maskCredentials, maskUrls } from '../fleet/credentials';
import { valueAt, type DataMap } from '../fleet/data';
import type { Fleet } from '../fleet/fleet';
import {
  formatPosition,
  InventoryError,
  sortedDistinctProblems,
  type RuleViolation,
  type Position,
  type Problem,
} from '../fleet/problems';
import type { Context } from '../support/context';
import { UsageError } from '../support/errors';
import { draftOf, type Draft } from './draft';
import { readInventoryFiles } from './files';
import { joinDocuments, locate } from './join';
import { parseInventory } from './parse-inventory';
import { resolveFleet } from './resolve';
import { checkRules } from './rules';
import { oversize } from './size';
import { parseFile, type SourceFile } from './text/parse';
import type { Source } from './text/source';

export { isInventoryFile } from './files';
export type { SourceFile };

export interface Inventory {
  readonly fleet: Fleet;
  readonly warnings: readonly Problem[];
  readonly files: readonly SourceFile[];
  /** The data of all files, joined, before the schema has parsed it. `explain` and edits use this and `draft`. */
  readonly raw: DataMap;
  readonly draft: Draft;
}

/** `--inventory`, else `RUNWAY_INVENTORY`, else `inventory/`. It is relative when it can be, to keep messages short. */
export function inventoryPath(option: string | undefined, { env, cwd }: Pick<Context, 'env' | 'cwd'>): string {
  const absolute = path.resolve(cwd, option ?? (env.RUNWAY_INVENTORY || 'inventory'));
  const relative = path.relative(process.cwd(), absolute);
  return relative.startsWith('..') ? absolute : relative || '.';
}

const REQUIRED_KEYS = {
  platform: 'Add it, with state, identity_project, instances and environments.',
  inventory: 'List the workloads under it. For a fleet with none, write "inventory: []".',
};

function problemOf({ path: at, atKey, warning, cause, fix }: RuleViolation, raw: DataMap, fallback: Position): Problem {
  const name = at[0] === 'inventory' ? valueAt(raw, [...at.slice(0, 2), 'name']) : undefined;
  const workload = typeof name === 'string' && /^[\w .-]{1,80}$/.test(name) ? { workload: name } : {};
  return {
    ...(locate(raw, at, atKey) ?? fallback),
    severity: warning ? 'warning' : 'error',
    ...workload,
    cause,
    fix,
  };
}

/** All that can be learned from some files, valid or not. */
export interface Examined {
  readonly sources: readonly Source[];
  readonly raw: DataMap;
  /** Absent if there is no usable `platform`. */
  readonly draft?: Draft;
  readonly violations: readonly RuleViolation[];
  /** Those violations and the problems of the sources, with their positions. */
  readonly errors: readonly Problem[];
  readonly warnings: readonly Problem[];
}

export function examine(
  files: readonly SourceFile[],
  counts: (violation: RuleViolation) => boolean = () => true,
): Examined {
  const parsed = files.map(parseFile);
  const raw = joinDocuments(parsed.flatMap(({ documents }) => documents));
  const start = { file: files[0]?.path ?? 'inventory', line: 1, column: 1 };
  const tooLarge = oversize(raw);
  if (tooLarge) throw new InventoryError([problemOf(tooLarge, raw, start)]);
  const { data, violations: schemaViolations, workloadPath, isWhole } = parseInventory(raw);

  // Whatever seems to be missing may be in a file that could not be read.
  const allRead = parsed.every(({ source }) => !source.broken);
  const absent = Object.entries(REQUIRED_KEYS)
    .filter(([key]) => allRead && !(key in raw))
    .map(([key, fix]) => ({ path: [], cause: `No file has the key "${key}".`, fix }));

  const draft = data.platform && draftOf({ ...data, platform: data.platform }, workloadPath);
  const where = (at: RuleViolation['path']): string => formatPosition(locate(raw, at) ?? start);
  const broken = draft ? checkRules({ ...draft, raw, where, isWhole: (...at) => allRead && isWhole(...at) }) : [];

  const sources = parsed.map(({ source }) => source);
  const violations = [...schemaViolations, ...absent, ...broken].filter(counts);
  const problems = sortedDistinctProblems([
    ...sources.flatMap((source) => source.problems),
    ...violations.map((violation) => problemOf(violation, raw, start)),
  ]).map((problem) => ({ ...problem, cause: maskUrls(problem.cause) }));
  const errors = problems.filter(({ severity }) => severity === 'error');
  return { sources, raw, draft, violations, errors, warnings: problems.filter(({ severity }) => severity !== 'error') };
}

function read(files: readonly SourceFile[], counts?: (violation: RuleViolation) => boolean): Inventory {
  const { raw, draft, errors, warnings } = examine(files, counts);
  if (!draft || errors.length > 0) throw new InventoryError(errors);
  return { fleet: resolveFleet(draft), warnings, files, raw, draft };
}

/** Resolves files to a fleet. Throws an `InventoryError` with every problem that can be found in one run. */
export function readInventory(files: readonly SourceFile[]): Inventory {
  return read(files);
}

/** The inventory that a change is compared with. It may hold what only an earlier release accepted. */
export function readBaseInventory(files: readonly SourceFile[]): Pick<Inventory, 'fleet'> {
  return { fleet: maskCredentials(read(files, ({ toleratedInBase }) => !toleratedInBase).fleet) };
}

export function filesAt(location: string): SourceFile[] {
  const files = readInventoryFiles(location);
  if (files.length > 0) return files;
  throw new UsageError(
    `${location} has no .json, .yml or .yaml file, and is not treated as an empty fleet.\n` +
      '  fix: Add the inventory there, or give its path with --inventory or RUNWAY_INVENTORY.',
  );
}

/** Reads the inventory in a file, or in every `.json`, `.yml` and `.yaml` file below a folder. */
export function loadInventory(location: string): Inventory {
  return readInventory(filesAt(location));
}

export function loadBaseInventory(location: string): Pick<Inventory, 'fleet'> {
  return readBaseInventory(filesAt(location));
}

/** The fleet that the inventory in a file or a folder resolves to. Throws an `InventoryError` if it is invalid. */
export function loadFleet(location: string): Fleet {
  return loadInventory(location).fleet;
}

/** Where a workload's entry is, as `file:line:column`. */
export function positionOfWorkload({ raw }: Inventory, name: string): string | undefined {
  const entries = Array.isArray(raw.inventory) ? raw.inventory : [];
  const index = entries.findIndex((entry) => valueAt(entry, ['name']) === name);
  const position = index < 0 ? undefined : locate(raw, ['inventory', index, 'name'], true);
  return position && formatPosition(position);
}
