import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import execa from 'execa';
import { loadInventory } from '../../lib/inventory/load';
import { cliPath } from '../../lib/support/package';
import { inventoryData } from '../support/inventory';

const WEB = `inventory:
  - name: web # the shop
    project_id: 101
    modules:
      db: { source: team/db/google, version: 1.4.0, inputs: { size: 1, zone: a } }
      dns: { source: team/dns/google, version: 3.0.0 }
    environments:
      staging:
        reconciler: { version: 1.2.0 }
        modules:
          db: { version: 2.0.0, allow_major: 2, inputs: { size: 2, tier: gold, zone: null } }
`;

let folder: string;
const promote = (...args) =>
  execa(process.execPath, [cliPath, 'promote', ...args, '--inventory', '.'], { cwd: folder, reject: false });

beforeEach(() => {
  folder = mkdtempSync(`${tmpdir()}/runway-`);
  writeFileSync(`${folder}/platform.json`, JSON.stringify(inventoryData({ inventory: [] })));
  writeFileSync(`${folder}/web.yaml`, WEB);
});
afterEach(() => rmSync(folder, { recursive: true }));

describe('runway promote', () => {
  it('edits the pins, allow_major included, and lists the inputs that still differ', async () => {
    expect((await promote('web', '--to', 'production')).stdout).toMatchInlineSnapshot(`
     "Promoted web in production, in web.yaml:
       The reconciler: 1.1.0 → 1.2.0, as in staging.
       db: 1.4.0 → 2.0.0, as in staging. It sets allow_major: 2: read the upgrade guide.

     These inputs still differ:
       db.size has another value in staging.
       db.tier is set only in staging.
       db.zone is not set in staging.

     Open a merge request. Its check confirms that these versions have deployed and passed."
    `);
    expect(readFileSync(`${folder}/web.yaml`, 'utf8').startsWith(WEB)).toBe(true);
    expect(loadInventory(folder).fleet.workloads[0].environments[1]).toMatchObject({
      reconciler: { version: '1.2.0' },
      modules: [{ version: '2.0.0', allowMajor: 2, inputs: { size: 1 } }, { version: '3.0.0' }],
    });
    expect(JSON.parse((await promote('web', '--to', 'production', '--format', 'json')).stdout).pins).toEqual([]);
  });

  it('promotes one module for the fleet where its pin stands, and then the rest', async () => {
    expect((await promote('--module', 'db', '--to', 'production')).stdout).toMatchInlineSnapshot(`
     "Promoted to production, in web.yaml:
       db in inventory.web: 1.4.0 → 2.0.0, for web. It sets allow_major: 2: read the upgrade guide.

     These inputs still differ:
       db.size has another value in staging.
       db.tier is set only in staging.
       db.zone is not set in staging.

     Open a merge request. Its check confirms that these versions have deployed and passed."
    `);
    expect(readFileSync(`${folder}/web.yaml`, 'utf8')).toBe(
      WEB.replace('1.4.0, inputs: { size: 1, zone: a }', '2.0.0, inputs: { size: 1, zone: a }, allow_major: 2'),
    );
    const { layers } = JSON.parse((await promote('--all', '--to', 'production', '--format', 'json')).stdout);
    expect(layers).toMatchObject([{ layer: 'inventory.web.environments.production', file: 'web.yaml', to: '1.2.0' }]);
  });

  it('wants either a workload or --all', async () => {
    for (const args of [[], ['web', '--all']]) {
      expect(await promote(...args, '--to', 'production')).toMatchObject({
        exitCode: 2,
        stderr: expect.stringContaining('--all'),
      });
    }
  });

  it.each([
    ['staging', 'staging is the first environment of web'],
    ['producton', 'Did you mean "production"?'],
  ])('refuses to promote to %s', async (environment, message) => {
    expect(await promote('web', '--to', environment)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining(message),
    });
    expect(readFileSync(`${folder}/web.yaml`, 'utf8')).toBe(WEB);
  });
});
