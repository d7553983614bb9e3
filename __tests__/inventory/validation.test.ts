import fc from 'fast-check';
import { InventoryError } from '../../lib/fleet/problems';
import { fleetOf, instance, inventoryData, problemsIn, readFiles } from '../support/inventory';
import { errors, pinned, said, warnings, web } from './support';

const { inventory: _, ...platform } = inventoryData();
const SHARED = { google_project: 'shared-project', reconciler_roles: ['roles/run.developer'] };
const many = (count: number) => Array.from({ length: count }, (_, n) => ({ name: `w${n}`, project_id: 1 }));

test.each([
  [
    'w.json',
    '{"inventory": [{\n  "name": "web", "project_id": 1,\n  "varaibles": {},\n  "deploy_in_op": true,\n  "project_id": 2}]}',
  ],
  ['w.yaml', 'inventory:\n- {name: web, project_id: 1,\n  varaibles: {},\n  deploy_in_op: true,\n  project_id: 2}'],
])('two misspelt keys and a repeated one in %s are reported in one run', (file, text) => {
  expect(problemsIn({ 'platform.json': platform, [file]: text })).toMatchObject([
    { file, line: 3, column: 3, workload: 'web', fix: 'Did you mean "variables"?' },
    { file, line: 4, column: 3, workload: 'web', fix: 'Did you mean "deploy_in_ops"?' },
    { file, line: 5, column: 3, cause: '"project_id" is defined twice; it is also on line 2.' },
  ]);
});

test('faults of shape and of meaning come in the same run, each at its own line', () => {
  const text =
    'inventory:\n- { project_id: 1 }\n- { name: a, project_id: 1, regions: x,\n    tenant: b }\n- { name: A, project_id: 1 }';
  expect(problemsIn({ 'platform.json': platform, 'w.yaml': text })).toMatchObject([
    { line: 2, cause: '"name" is missing.' },
    { line: 3, workload: 'a', cause: '"regions" is "x", which is not a list.' },
    { line: 4, workload: 'a', cause: 'There is no tenant "b".' },
    { line: 5, workload: 'A', cause: 'This name differs only by case from "a" at w.yaml:3:11.' },
  ]);
});

test('a fault in a shared layer is reported once, and what follows from it not at all', () => {
  expect(errors({ defaults: { reconciler: { image: 'r', version: 'latest' } }, inventory: many(3) })).toEqual([
    expect.stringContaining('"version" is "latest", which is not an exact version.'),
  ]);
});

test('no "inventory" key is an error, and an empty list is an empty fleet', () => {
  expect(said(problemsIn({ 'platform.json': platform }))).toEqual([
    expect.stringContaining('No file has the key "inventory"'),
  ]);
  expect(fleetOf({ inventory: [] }).workloads).toEqual([]);
});

test('lists of workloads join, tenants join by name, and anything else defined twice is an error', () => {
  const files = {
    'a.json': inventoryData({ tenants: { a: {} } }),
    'b.json': { tenants: { b: null }, ...web({ name: 'api', tenant: 'b' }) },
  };
  expect(readFiles(files).fleet.workloads.map(({ name }) => name)).toEqual(['api', 'web']);
  expect(problemsIn({ ...files, 'c.yaml': 'defaults: {}\ntenants: { a: {} }' })).toMatchObject([
    { file: 'c.yaml', line: 1, cause: expect.stringMatching(/^"defaults" is defined twice; it is also at a.json:\d+/) },
    { file: 'c.yaml', line: 2, cause: expect.stringMatching(/^"a" is defined twice/) },
  ]);
});

test.each([
  ...['a--b', '-a', 'a.', 'a b', 'a/b', 'a.git', 'Tree', 'wéb', 'runway-cluster-handler'].map((name) => [
    web({ name }),
    'not a name that GitLab accepts',
  ]),
  [web({ name: 'web\u200b' }), '"web\\u{200b}"'],
  [web({ name: 'a'.repeat(240) }), 'Shorten the name to 227 characters'],
  ...[0, -1, 1.5, '007', '1,000', '9007199254740993', null].map((id) => [
    web({ project_id: id }),
    'not a GitLab project id',
  ]),
  [web({ project_ids: { canonical: 2 } }), 'contradicts project_id'],
  [web({ project_ids: { opps: 2 } }), 'There is no instance "opps". Did you mean "ops"?'],
  [web({ deploy_in_ops: 'yes' }), 'not true or false'],
  [web({ deploy_in_ops: false, deploy_from: 'ops' }), 'contradicts deploy_from'],
  [web({ migrating_from: 'canonical' }), 'which is the home'],
  [web({ standby: ['dr'] }), 'There is no instance "dr"'],
  [web({ tenant: 'constructor' }), 'There is no tenant "constructor"'],
  [web({ clusters: ['gke'] }), 'There is no cluster "gke"'],
  [web({ environments: { prodution: {} } }), 'Did you mean "production"?'],
  [web({ members: ['@alice'] }), 'without "@"'],
  [web({ members: { dr: ['alice'] } }), 'There is no instance "dr"'],
  ...['A-B', 'RUNWAY_X', 'CI_X', 'TF_HTTP_X', 'K'.repeat(256)].map((key) => [
    web({ variables: { [key]: 'x' } }),
    'not a key that a variable may have',
  ]),
  [web({ variables: { A: 'x'.repeat(10_001) } }), 'Keep it to 10,000 characters'],
  [web({ variables: { A: 'e\u0301' } }), 'precomposed'],
  [web({ variables: Object.fromEntries(many(7501).map(({ name }) => [name, 'x'])) }), 'would have 7501 variables'],
  [web({ variables: 1.5 }), 'not a map'],
  ...['owner', 'editor', 'resourcemanager.projectIamAdmin', 'iam.securityAdmin', 'iam.serviceAccountTokenCreator'].map(
    (role) => [web({ additional_roles: [`roles/${role}`] }), 'list it in platform.allowed_roles'],
  ),
  [{ tenants: { unused: { environments: { staging: { standby_roles: ['roles/owner'] } } } } }, 'allowed_roles'],
  [web({ google_project: null }), 'No layer sets google_project for staging, production'],
  [web({ reconciler: { image: 'registry.example.com/r:1' } }), 'not an image without a tag'],
  [web({ checks: [{ status: 200 }] }), 'Write either { url, status } or { command'],
  [
    web({ adopt: { accounts: { staging: { runtime: 'web-account', reconciler: { canonical: 'web-account' } } } } }),
    'is also used',
  ],
  [web({ adopt: { accounts: { staging: { runtime: 'a@b.example.com' } } } }), 'the part before the "@"'],
  [web({ lifecycle_handler: { project: 'a/b' } }), 'Only platform.instances'],
  [
    web({ modules: { a: { version: '1.0.0' } }, environments: { staging: { enabled: false } } }),
    'Module a has no source in production',
  ],
  [web({ modules: { a: pinned({ version: '~> 1.0' }) } }), 'not an exact version'],
  [web({ modules: { a: pinned({ source: 'git::https://git.example.com/m.git?ref=main' }) } }), '"version" is the pin'],
  [web({ modules: { a: pinned({ inputs: { count: 2 } }) } }), '"count" cannot be a module\'s input'],
  [web({ modules: { a: pinned({ inputs: { x: [{ $runway: 'imgae' }] } }) } }), 'Did you mean "image"?'],
  [web({ modules: { a: pinned({ inputs: { x: { $outputs: 'a.b' } } }) } }), 'This is not a reference'],
  [
    web({
      modules: { a: pinned({ inputs: { x: { $output: 'b.y' } } }), b: pinned({ inputs: { x: { $output: 'a.y' } } }) },
    }),
    'a → b → a',
  ],
  [
    web({
      modules: {
        a: pinned({ inputs: { x: { $output: 'b.y' } } }),
        b: pinned({ impersonate: { account: 'a@p.iam.gserviceaccount.com' } }),
      },
      environments: { staging: { check: true } },
    }),
    'There is no module b in staging. A check environment leaves out',
  ],
  [{ platform: { instances: { ops: instance('ops') } } }, 'There is no instance "canonical"'],
  [
    { platform: { instances: { canonical: instance('ops'), ops: instance('ops') } } },
    'the same URL and deployments group',
  ],
  [
    {
      platform: {
        instances: { canonical: { ...instance('a'), url: 'https://me:secret@a.example.com' }, ops: instance('b') },
      },
    },
    "not an instance's URL",
  ],
  [{ platform: { runs_on: 'dr' } }, 'There is no instance "dr"'],
  [{ platform: { state: { type: 's3' } } }, 'not a state backend'],
  [{ platform: { state: { type: 'gcs' } } }, '"bucket" is missing'],
  [{ platform: { state: { type: 'local', folder: 'cdktf.out/state' } } }, 'outside cdktf.out'],
  [{ platform: { environments: [] } }, 'There are no environments'],
  [{ platform: { environments: [{ name: 'authorize' }] } }, 'not an environment name'],
  [
    {
      defaults: { google_project: 'shared-project' },
      platform: { environments: [{ name: 'a' }, { name: 'a' }] },
      inventory: [],
    },
    'listed twice',
  ],
  [{ inventory: many(751), defaults: SHARED }, 'shared-project would have 1502 grants'],
] as [any, string][])('case %#: an inventory is refused with one problem', (overrides, words) => {
  expect(errors(overrides)).toEqual([expect.stringContaining(words)]);
});

test('1,500 grants in one Google project pass, and so does a powerful role that the platform allows', () => {
  expect(fleetOf({ inventory: many(750), defaults: SHARED }).workloads).toHaveLength(750);
  const [{ environments }] = fleetOf({
    ...web({ additional_roles: ['roles/editor'] }),
    platform: { allowed_roles: ['roles/editor'] },
  }).workloads;
  expect(environments[0].additionalRoles).toEqual(['roles/editor']);
});

test.each([
  [web({ deploy_in_ops: true }), 'no service project on its home'],
  [web({ environments: { staging: { members: ['alice'] } } }), 'can deploy every environment'],
  [{ inventory: many(26), defaults: { google_project: 'shared-project' } }, 'would have 104 service accounts'],
  [
    web({
      deploy_in_ops: true,
      project_ids: { ops: 2 },
      modules: { a: pinned({ source: 'git::https://gitlab.example.com/m.git' }) },
    }),
    'while canonical is down',
  ],
])('case %#: an inventory passes with one warning', (overrides, words) => {
  expect(warnings(overrides)).toEqual([expect.stringContaining(words)]);
});

test('any value in any place gives a fleet or a list of problems, never a crash', () => {
  const rich = inventoryData({
    ...web({
      tenant: 't',
      standby: ['ops'],
      members: { ops: ['alice'] },
      clusters: ['c'],
      checks: [{ command: ['true'] }],
    }),
    tenants: {
      t: {
        modules: { a: pinned({ inputs: { x: { $runway: 'image' } } }) },
        environments: { staging: { regions: ['us-east1'] } },
      },
    },
    enforced: { variables: { A: '1' } },
    clusters: { c: { apps: { a: { chart: 'runway-app', version: '1.0.0' } } } },
    allow: ['remove:old'],
  });
  const pathsIn = (value: any): string[][] =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((rest) => [key, ...rest])])
      : [];
  const damage = fc.tuple(
    fc.constantFrom(...pathsIn(rich)),
    fc.oneof(fc.constantFrom(undefined, null, [], {}, 'ops'), fc.jsonValue({ maxDepth: 2 })),
  );

  fc.assert(
    fc.property(fc.array(damage, { minLength: 1, maxLength: 3 }), (damages) => {
      const data = structuredClone(rich);
      for (const [path, value] of damages) {
        const parent = path.slice(0, -1).reduce((held, key) => held?.[key], data);
        if (parent && typeof parent === 'object') parent[path.at(-1)!] = structuredClone(value);
      }
      try {
        expect(readFiles({ 'i.json': data }).fleet.platform.instances[0].name).toBe('canonical');
      } catch (error) {
        if (!(error instanceof InventoryError)) throw error;
        expect(error.problems.length).toBeGreaterThan(0);
        expect(error.problems.filter(({ cause, fix }) => !fix || /Invalid input|undefined/.test(cause))).toEqual([]);
      }
    }),
    { seed: 1, numRuns: 600 },
  );
});
