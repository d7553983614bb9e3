import { InventoryError } from '../../lib/fleet/problems';
import { readBaseInventory, readInventory } from '../../lib/inventory/load';

export const instance = (host: string) => ({
  url: `https://${host}.example.com`,
  deployments_group: 'platform/runway/deployments',
});

/** A small valid inventory. `platform` and `defaults` in the overrides merge one level deep; the rest replaces. */
export function inventoryData(overrides: any = {}): any {
  return {
    inventory: [{ name: 'web', project_id: 101 }],
    ...overrides,
    platform: {
      state: { type: 'gitlab', instance: 'ops', project: 'platform/runway/provisioner' },
      identity_project: 'runway-identity',
      instances: { canonical: instance('gitlab'), ops: instance('ops') },
      environments: [
        { name: 'staging', google_project: 'runway-staging' },
        { name: 'production', google_project: 'runway-production' },
      ],
      ...overrides.platform,
    },
    defaults: {
      reconciler: { image: 'registry.example.com/runway/reconciler', version: '1.1.0' },
      reconciler_roles: [],
      ...overrides.defaults,
    },
  };
}

/** Reads files given by name, each as text, bytes or data. */
export function readFiles(files: Record<string, unknown>) {
  const bytesOf = (content: unknown) =>
    Buffer.isBuffer(content)
      ? content
      : Buffer.from(typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  return readInventory(Object.entries(files).map(([path, content]) => ({ path, bytes: bytesOf(content) })));
}

export function fleetOf(overrides: any = {}) {
  return readFiles({ 'inventory.json': inventoryData(overrides) }).fleet;
}

/** The same as the base of a change, which may hold what only an earlier release accepted. */
export function baseOf(overrides: any = {}) {
  return readBaseInventory([{ path: 'base.json', bytes: Buffer.from(JSON.stringify(inventoryData(overrides))) }]).fleet;
}

/** The errors in some files. It throws if there are none. */
export function problemsIn(files: Record<string, unknown>) {
  try {
    readFiles(files);
  } catch (error) {
    if (error instanceof InventoryError) return error.problems;
    throw error;
  }
  throw new Error('The inventory was accepted.');
}
