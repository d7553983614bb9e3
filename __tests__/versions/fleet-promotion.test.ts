import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import fc from 'fast-check';
import { parse, stringify } from 'yaml';
import { InventoryError } from '../../lib/fleet/problems';
import { editInventory, editWorkload } from '../../lib/inventory/edit';
import { loadInventory } from '../../lib/inventory/load';
import { planFleetPromotion } from '../../lib/versions/fleet-promotion';
import { majorGate } from '../../lib/versions/gate';
import { planPromotion, promotionEdits } from '../../lib/versions/promotion';
import { inventoryData } from '../support/inventory';

const SOURCE = 'git::https://git.example.com/modules.git//db';
const [A, B] = ['a', 'b'].map((digit) => digit.repeat(40));
const DEFAULTS = `defaults:
  reconciler: { image: registry.example.com/runway/reconciler, version: 1.1.0 }
  reconciler_roles: []
  modules:
    db:
      source: ${SOURCE}
      version: db-v1.0.0 # the fleet's
  environments:
    staging:
      modules: { db: { version: db-v1.1.0 } }
`;
const workloads = (...entries) =>
  stringify({ inventory: entries.map((keys, index) => ({ name: `w${index}`, project_id: index + 1, ...keys })) });
const inStaging = (db) => ({ environments: { staging: { modules: { db } } } });

let folder: string;
beforeEach(() => void (folder = mkdtempSync(`${tmpdir()}/runway-`)));
afterEach(() => rmSync(folder, { recursive: true }));

const read = (name) => readFileSync(`${folder}/${name}.yaml`, 'utf8');
function write(files, environments = ['staging', 'production']) {
  const platform = { environments: environments.map((name) => ({ name, google_project: `runway-${name}` })) };
  const all = { platform: stringify({ platform: inventoryData({ platform }).platform }), defaults: DEFAULTS, ...files };
  for (const [name, text] of Object.entries<string>(all)) writeFileSync(`${folder}/${name}.yaml`, text);
}
function promote(to = 'production', modules?: string[], inventory = loadInventory(folder)) {
  const { report, edits } = planFleetPromotion(inventory, to, modules);
  editInventory(inventory, edits);
  return report.layers;
}

test('a module in the defaults is promoted for the fleet by one line', () => {
  write({ web: workloads({}, {}) });
  expect(promote()).toMatchObject([
    { layer: 'defaults', from: ['db-v1.0.0'], to: 'db-v1.1.0', workloads: ['w0', 'w1'] },
  ]);
  expect(read('defaults')).toBe(DEFAULTS.replace('db-v1.0.0', 'db-v1.1.0'));
  expect(read('web')).toBe(workloads({}, {}));
  expect(promote()).toEqual([]);
});

test('a line that a later environment follows too is left alone', () => {
  write({ web: workloads({}) }, ['staging', 'canary', 'production']);
  expect(promote('canary')).toMatchObject([{ layer: 'defaults.environments.canary' }]);
  expect(read('defaults').startsWith(DEFAULTS)).toBe(true);
  expect(promote()).toMatchObject([{ layer: 'defaults' }]);
});

test('a version that only a tenant or a workload has tried goes no further than it', () => {
  const defaults = DEFAULTS.replace('db-v1.1.0', 'db-v1.0.0');
  const tenants = stringify({ tenants: { shop: inStaging({ version: 'db-v1.2.0' }) } });
  write({ defaults, tenants, web: workloads({}, { tenant: 'shop' }, inStaging({ version: 'db-v1.3.0' })) });
  expect(promote()).toMatchObject([
    { layer: 'tenants.shop.environments.production', to: 'db-v1.2.0', workloads: ['w1'] },
    { layer: 'inventory.w2.environments.production', to: 'db-v1.3.0', workloads: ['w2'] },
  ]);
  expect(read('defaults')).toBe(defaults);
});

test('a workload that holds staging back stays, and one without staging follows the fleet', () => {
  write({ web: workloads({}, inStaging({ version: 'db-v1.0.0' }), { environments: { staging: { enabled: false } } }) });
  expect(promote()).toMatchObject([
    { layer: 'defaults', workloads: ['w0', 'w2'], untried: ['w2'] },
    { layer: 'inventory.w1.environments.production', kept: true, to: 'db-v1.0.0' },
  ]);
});

test('a module that staging has renamed is promoted from under its new name', () => {
  const modules = { db: null, sql: { source: SOURCE, version: 'db-v1.2.0', moved_from: 'db' } };
  write({ web: workloads({ environments: { staging: { modules } } }) });
  expect(promote()).toMatchObject([{ module: 'db', to: 'db-v1.2.0' }]);
});

test("the reconciler's line is left alone where the reference handler follows it", () => {
  const defaults = `${DEFAULTS}      reconciler: { version: 1.2.0 }\n`;
  write({ defaults, web: workloads({}), clusters: 'clusters: { c: {} }' });
  expect(promote('production', ['reconciler'])).toMatchObject([{ layer: 'defaults.environments.production' }]);
  expect(read('defaults').startsWith(defaults)).toBe(true);
});

test.each([
  [
    { version: '2.0.0', ref: B },
    { version: '2.0.0', ref: B, allow_major: 2 },
  ],
  [{ ref: B }, { version: '1.0.0', ref: B }],
  [
    { version: '1.1.0', ref: null },
    { version: '1.1.0', ref: null },
  ],
])("one workload's ref travels with its version: %j", (tried, written) => {
  const defaults = DEFAULTS.replace(/db-v1.0.0.*/s, `1.0.0\n      ref: ${A}\n`);
  write({ defaults, web: workloads(inStaging(tried)) });
  const inventory = loadInventory(folder);
  const promotion = planPromotion(inventory.fleet.workloads[0], 'production', ['db']);
  editWorkload(inventory, 'w0', promotionEdits(promotion, inventory.draft));
  expect(parse(read('web')).inventory[0].environments.production.modules.db).toEqual(written);
});

describe('nothing is written', () => {
  const web = workloads({}, inStaging({ version: 'db-v1.3.0' }));
  afterEach(() => expect(read('defaults')).toBe(DEFAULTS));

  test('when an anchor shares one of the pins', () => {
    const pins = `inventory:
  - { name: a, project_id: 1, modules: { db: { version: &v db-v1.0.0 } }, environments: { staging: { modules: { db: { version: db-v1.3.0 } } } } }
  - { name: b, project_id: 2, modules: { db: { version: *v } } }
  - { name: c, project_id: 3 }\n`;
    write({ web: pins });
    expect(promote).toThrow(/web.yaml:2:5: workload a: modules.db.version cannot be edited safely/);
  });

  test('when the last file cannot be written', () => {
    write({ web });
    const inventory = loadInventory(folder);
    rmSync(`${folder}/web.yaml`);
    mkdirSync(`${folder}/web.yaml`);
    expect(() => promote('production', undefined, inventory)).toThrow('could not be saved, and is unchanged');
    expect(readdirSync(folder).sort()).toEqual(['defaults.yaml', 'platform.yaml', 'web.yaml']);
  });

  test('when someone has edited a file meanwhile', () => {
    write({ web });
    const inventory = loadInventory(folder);
    write({ web: `# mine\n${web}` });
    expect(() => promote('production', undefined, inventory)).toThrow('web.yaml has changed since it was read');
    expect(read('web')).toBe(`# mine\n${web}`);
  });

  test.each([
    ['staging', undefined, 'staging is the first environment'],
    ['producton', undefined, 'Did you mean "production"?'],
    ['production', ['bd'], 'There is no module "bd" in production. Did you mean "db"?'],
  ])('for %s and %j', (to, modules, words) => {
    write({ web });
    expect(() => promote(to, modules)).toThrow(words);
  });
});

test('whatever the layers, each pin becomes what was tried, passes the gate, and no other environment changes', () => {
  const names = ['dev', 'staging', 'production'];
  const rarely = (value) => fc.option(value, { nil: undefined, freq: 2 });
  const modules = rarely(
    fc
      .constantFrom<object>(
        { version: '1.0.0', ref: null },
        { version: 'db-v1.1.0', ref: null },
        { version: '1.1.0' },
        { version: '2.0.0', ref: A, allow_major: 1 },
        { version: '2.0.0', ref: B },
      )
      .map((db) => ({ db })),
  );
  const layer = (enabled) =>
    fc.record({
      modules,
      environments: fc.record(Object.fromEntries(names.map((name) => [name, rarely(fc.record({ modules, enabled }))]))),
    });
  const shared = layer(fc.constant(undefined));
  const entry = fc.tuple(layer(rarely(fc.boolean())), rarely(fc.constant('shop')));
  const code = (module) => [module.version, module.ref];

  fc.assert(
    fc.property(
      shared,
      shared,
      fc.array(entry, { minLength: 2, maxLength: 4 }),
      fc.constantFrom(...names.slice(1)),
      (base, shop, entries, to) => {
        const db = { source: SOURCE, version: '1.0.0', ...base.modules?.db };
        const defaults = {
          ...base,
          reconciler: parse(DEFAULTS).defaults.reconciler,
          reconciler_roles: [],
          modules: { db },
        };
        const plain = (data) => JSON.parse(JSON.stringify(data));
        const web = workloads(...entries.map(([keys, tenant]) => plain({ ...keys, tenant })));
        write({ defaults: stringify(plain({ defaults, tenants: { shop } })), web }, names);
        let before;
        try {
          before = loadInventory(folder);
        } catch (error) {
          fc.pre(!(error instanceof InventoryError));
          throw error;
        }
        promote(to, undefined, before);
        loadInventory(folder).fleet.workloads.forEach(({ environments }, index) =>
          environments.forEach(({ name, modules: [now] }, position) => {
            const [was, tried] = [0, 1].map(
              (back) => before.fleet.workloads[index].environments[position - back]?.modules[0],
            );
            if (name !== to || tried) expect(code(now)).toEqual(code(name === to ? tried : was));
            expect(majorGate({ subject: name, previous: was.version, pin: now })).toBeUndefined();
          }),
        );
        expect(promote(to)).toEqual([]);
      },
    ),
    { seed: 1, numRuns: Number(process.env.MODEL_RUNS ?? 25), endOnFailure: true },
  );
});
