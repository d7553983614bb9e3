import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Fleet } from '../fleet/fleet';
import type { Context } from '../support/context';
import { UsageError } from '../support/errors';
import { commitOf, filesChangedSince, inventoryAt } from './git';
import { loadBaseInventory, readBaseInventory } from './load';

/** What a change is compared with. */
export interface Base {
  /** Absent when the base has no inventory yet. */
  readonly fleet: Fleet | undefined;
  /** The files outside the inventory that differ from the base, such as code and package lists. */
  readonly otherChanges: () => Promise<string[]>;
}

/** What a checkout holds besides its sources. */
const GENERATED = /^(\..*|node_modules|dist|cdktf\.out)$/;

/** An HCL snapshot follows from the inventory and the code, and changes no plan. */
const SNAPSHOT = /(^|\/)__snapshots__\/.+\.tf$/;

function baseFleet(name: string, read: () => { readonly fleet: Fleet }): Fleet {
  try {
    return read().fleet;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new UsageError(
      `The inventory of the base, ${name}, is invalid. Give --base the last commit that was deployed.\n${error.message}`,
    );
  }
}

function sourcesIn(root: string, folder = ''): string[] {
  return readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return GENERATED.test(entry.name) ? [] : sourcesIn(root, file);
    return entry.isFile() && entry.name !== '.git' ? [file] : [];
  });
}

function filesThatDiffer(one: string, other: string): string[] {
  const read = (root: string, file: string): string | undefined =>
    existsSync(path.join(root, file)) ? readFileSync(path.join(root, file), 'latin1') : undefined;
  return [...new Set([...sourcesIn(one), ...sourcesIn(other)])].filter((file) => read(one, file) !== read(other, file));
}

/** Git keeps no empty folder, so one on the way to the inventory is a submodule that was never checked out. */
function refuseEmptySubmodule(checkout: string, inventory: string): void {
  for (let folder = inventory; folder !== '.' && !folder.startsWith('..'); folder = path.dirname(folder)) {
    const place = path.join(checkout, folder);
    if (!statSync(place, { throwIfNoEntry: false })?.isDirectory() || readdirSync(place).length > 0) continue;
    throw new UsageError(
      `In the base, ${place} is empty, as a submodule is until it is checked out. Run \`git submodule update --init\` there.`,
    );
  }
}

/**
 * `name` is a git ref, another checkout of this repository, or a folder or file that holds only an inventory.
 * `inventoryPath` is the head's inventory, which a ref or a checkout holds at the same place.
 */
export async function loadBase(name: string, inventoryPath: string, context: Context): Promise<Base> {
  const { cwd } = context;
  const inventory = path.relative(cwd, path.resolve(cwd, inventoryPath)) || '.';
  const outside = (files: readonly string[]): string[] =>
    files
      .filter((file) => !SNAPSHOT.test(file))
      .filter((file) => path.relative(path.resolve(cwd, inventory), path.resolve(cwd, file)).startsWith('..'));

  if (name === '') throw new UsageError('--base is empty. Give it a git ref, such as origin/main, or a folder.');
  const place = path.resolve(cwd, name);
  if (!existsSync(place)) {
    const commit = await commitOf(name, context);
    const files = await inventoryAt(commit, inventory, context);
    return {
      fleet: files.length > 0 ? baseFleet(name, () => readBaseInventory(files)) : undefined,
      otherChanges: async () => outside(await filesChangedSince(commit, context)),
    };
  }

  const isFolder = statSync(place).isDirectory();
  const within = path.join(place, inventory);
  const holdsInventory = isFolder && !inventory.startsWith('..') && existsSync(within);
  const isCheckout = isFolder && ['cdktf.json', '.git'].some((file) => existsSync(path.join(place, file)));
  if (isCheckout && !holdsInventory) refuseEmptySubmodule(place, inventory);
  const isEmpty = !holdsInventory && (isCheckout || (isFolder && readdirSync(place).length === 0));
  return {
    fleet: isEmpty ? undefined : baseFleet(name, () => loadBaseInventory(holdsInventory ? within : place)),
    otherChanges: () => Promise.resolve(isCheckout ? outside(filesThatDiffer(place, cwd)) : []),
  };
}
