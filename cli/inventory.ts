import { formatProblem, InventoryError } from '../lib/fleet/problems';
import { inventoryPath, loadInventory, type Inventory } from '../lib/inventory/load';
import { loadValidPart, type ValidPart } from '../lib/inventory/valid-part';
import type { InventoryOptions } from './options';
import { context } from './terminal';

/** Reads the inventory that the options name, and shows its warnings. */
export function openInventory(options: InventoryOptions): Inventory {
  const inventory = loadInventory(inventoryPath(options.inventory, context));
  for (const warning of inventory.warnings) context.warn(formatProblem(warning));
  return inventory;
}

/** For the commands of a person on call, whom a mistake in another team's entry must not stop. */
export function openValidWorkloads(options: InventoryOptions, names: readonly string[]): ValidPart {
  const part = loadValidPart(inventoryPath(options.inventory, context));
  const { fleet, errors, warnings } = part;
  const isLeftOut = (wanted: string): boolean => !fleet.workloads.some(({ name }) => name === wanted);
  if (errors.length > 0 && names.some(isLeftOut)) throw new InventoryError(errors);
  for (const problem of [...warnings, ...errors]) context.warn(formatProblem(problem));
  return part;
}
