import { stringify } from 'yaml';
import { readDeployments } from '../../lib/deployments/read';
import { rollBackDirectly } from '../../lib/deployments/direct';
import { InventoryError } from '../../lib/fleet/problems';
import { readValidPart } from '../../lib/inventory/valid-part';
import { startSandbox } from '../../sandbox/sandbox';
import { contextWith, seedProject } from '../guards/support';
import { serveRevision } from '../secrets/support';
import { inventoryData, readFiles } from '../support/inventory';
import { network, serviceInventory, withService } from '../support/service-fleet';

/* `web` imports from `network`, which is another team's and has a file of its own. */

const { platform, defaults } = inventoryData(serviceInventory([]));
const web = withService('web', { imports: true, tenant: 'shop' });
const team = (keys: object = {}, more: object = {}) => ({ inventory: [{ ...network, ...keys }], ...more });
const VALID = {
  'platform.yaml': { platform, defaults },
  'shop.yaml': { tenants: { shop: { change_lock: 'Sale' } }, inventory: [web] },
  'team.yaml': team(),
};

function partOf(files: Record<string, unknown>) {
  return readValidPart(
    Object.entries({ ...VALID, ...files }).map(([path, content]) => ({
      path,
      bytes: Buffer.from(typeof content === 'string' ? content : stringify(content)),
    })),
  );
}
const namesIn = (files: Record<string, unknown>) => partOf(files).fleet.workloads.map(({ name }) => name);
const validWeb = readFiles(VALID).fleet.workloads[1];

const OTHERS_MISTAKES: [string, unknown][] = [
  ['a schema error', team({ regions: 'everywhere' })],
  ['an unknown key', team({ regoins: [] })],
  ['a rule error', team({ standby: ['nowhere'] })],
  ['a rule error that points at the defaults', team({ service: {}, regions: ['us-east1'], tenant: 'nobody' })],
  ['a publisher without its project', team({ project_id: undefined })],
  ['a publisher with an invalid name', team({ name: 'net work' })],
  ['a publisher with invalid exports', team({ exports: { vpc_id: 5 } })],
  ['a name that is used twice', { inventory: [network, network] }],
  ['names that differ by case', { inventory: [network, { ...network, name: 'Network' }] }],
  ["an error in the team's tenant", team({ tenant: 'net' }, { tenants: { net: { approval: 'perhaps' } } })],
  ['YAML that does not parse', 'inventory:\n  - name: network\n   project_id: [102\n'],
  ['such YAML with a tenant of its own', 'tenants:\n  net: {\ninventory:\n  - name: network\n'],
  ['a merge conflict', `<<<<<<< HEAD\n${stringify(team())}`],
  ['a key that is there twice', 'inventory:\n  - name: network\n    project_id: 1\n    project_id: 2\n'],
  ['an inventory that is no list', 'inventory:\n  name: network\n'],
];

it.each(OTHERS_MISTAKES)('leaves out only the other team for %s', (_, content) => {
  const { fleet, errors } = partOf({ 'team.yaml': content });
  expect(fleet.workloads).toEqual([validWeb]);
  expect(errors.map(({ file }) => file)).toContain('team.yaml');
});

it('leaves out only the workload that a default does not suit', () => {
  const operators = { ...defaults, operators: ['group:sre@example.com'] };
  const newer = withService('api', { project_id: 7, reconciler: { version: '2.0.0' } });
  const files = { 'platform.yaml': { platform, defaults: operators }, 'api.yaml': { inventory: [newer] } };
  expect(namesIn(files)).toEqual(['api', 'network']);
});

it('leaves out no workload for a mistake in a cluster or in `allow`', () => {
  const { fleet, errors } = partOf({ 'more.yaml': { clusters: { one: { instance: 'nowhere' } }, allow: ['all'] } });
  expect(fleet.workloads).toHaveLength(2);
  expect(errors.length).toBeGreaterThan(1);
});

it.each([
  ['its name is used twice', { inventory: [{ name: 'WEB', project_id: 9 }] }],
  ['its tenant is defined twice', { tenants: { shop: {} } }],
  ['a file that does not parse may define its tenant', 'tenants:\n  shop: { change_lock: [\n'],
])('leaves out a workload if %s', (_, content) => {
  expect(namesIn({ 'z.yaml': content })).toEqual(['network']);
});

it.each([
  ['an invalid default', { 'platform.yaml': { platform, defaults: { ...defaults, change_lock: false } } }],
  ['a misspelled layer', { 'z.yaml': { enforcd: { change_lock: 'Sale' } } }],
  ['a file that does not parse and has `enforced`', { 'z.yaml': 'enforced:\n  change_lock: [\n' }],
  ['the same without its colon', { 'z.yaml': 'enforced\n  change_lock: Sale\n' }],
  ['the same in JSON', { 'z.json': '{"enforced": {"change_lock": ' }],
  ['a platform that does not parse', { 'platform.yaml': `${stringify({ platform })}  - [` }],
])('leaves nothing after %s, which could change any workload', (_, files) => {
  expect(() => partOf(files)).toThrow(InventoryError);
});

it('is enough to show and roll back a service whose publisher cannot be read', async () => {
  const { fleet } = partOf({ 'team.yaml': 'inventory: [' });
  const sandbox = await startSandbox(fleet);
  try {
    seedProject(sandbox, 'canonical');
    const [first] = ['a', 'b'].map((image) => serveRevision(sandbox, { image }));
    const context = contextWith(sandbox.env);
    const request = { workload: 'web', environment: 'staging', image: first };
    await expect(rollBackDirectly(fleet, request, context)).rejects.toThrow('locked: Sale');
    await rollBackDirectly(fleet, { ...request, overrideChangeLock: true }, context);
    const { deployments } = await readDeployments(fleet, { names: [] }, context);
    expect(deployments).toMatchObject([{ workload: 'web', service: { digest: `sha256:${'a'.repeat(64)}` } }]);
  } finally {
    await sandbox.stop();
  }
});
