import { explain, explanationLayout } from '../../lib/inventory/explain';
import { renderMarkdown } from '../../lib/report/markdown';
import { renderText } from '../../lib/report/text';
import { fleetOf, inventoryData, problemsIn, readFiles } from '../support/inventory';

const resolve = (workload: any, rest: any = {}) =>
  fleetOf({ ...rest, inventory: [{ name: 'web', project_id: 1, ...workload }] }).workloads[0];
const source = 'git::https://git.example.com/modules.git//a';

test('each layer beats those before it, and within a layer the environment beats the top', () => {
  const places = ['defaults', 'defaults-staging', 'tenant', 'tenant-staging', 'workload', 'workload-staging'];
  const strongest = places.map((_, last) => {
    const at = (index: number) => (index <= last ? { regions: [`from-${places[index]}`] } : {});
    const layer = (index: number) => ({ ...at(index), environments: { staging: at(index + 1) } });
    return resolve({ tenant: 't', ...layer(4) }, { defaults: layer(0), tenants: { t: layer(2) } }).environments[0]
      .regions;
  });
  expect(strongest).toEqual(places.map((place) => [`from-${place}`]));
});

test('maps merge at every depth, lists and references replace, and null removes', () => {
  const inputs = { tags: { a: 1, b: 2 }, zones: ['x', 'y'], name: { $runway: 'image' }, size: 3 };
  const defaults = {
    modules: {
      a: { source, version: '1.0.0', inputs },
      b: { source, version: '1.0.0' },
      c: { source, version: '1.0.0' },
    },
  };
  const modules = {
    a: { version: '1.1.0', inputs: { tags: { b: null, c: 3 }, zones: ['z'], name: { $output: 'b.name' }, size: 0 } },
    c: null,
  };
  const [a, ...others] = resolve({ modules }, { defaults }).environments[0].modules;
  expect(a.version).toBe('1.1.0');
  expect(a.inputs).toEqual({ tags: { a: 1, c: 3 }, zones: ['z'], name: { $output: 'b.name' }, size: 0 });
  expect(others.map(({ name }) => name)).toEqual(['b']);
});

test('false, 0 and "" beat a default', () => {
  const defaults = { approval: true, variables: { A: 'x', B: 'x', C: true } };
  const workload = resolve({ approval: false, variables: { A: '', B: 0, C: false } }, { defaults });
  expect(workload.environments[0].approval).toBe(false);
  expect(workload.variables.map(({ value }) => value)).toEqual(['', '0', 'false']);
});

test('a variable has one scope for all, and one for each environment that differs or once another removes it', () => {
  const staging = { variables: { SAME: '1', DIFFERS: '2', REMOVED: null, ONLY: '3' } };
  const { variables } = resolve({ variables: { SAME: '1', DIFFERS: '1', REMOVED: '1' }, environments: { staging } });
  expect(variables.map(({ scope, key, value }) => `${scope} ${key}=${value}`)).toEqual([
    '* DIFFERS=1',
    '* SAME=1',
    'staging DIFFERS=2',
    'staging ONLY=3',
    'production REMOVED=1',
  ]);
});

test('an environment that is off on the platform is on only where a layer enables it', () => {
  const platform = { environments: [{ name: 'trial', enabled: false }, { name: 'live' }] };
  const names = (workload: any) =>
    resolve({ google_project: 'some-project', ...workload }, { platform }).environments.map(({ name }) => name);
  expect(names({})).toEqual(['live']);
  expect(names({ environments: { trial: { enabled: true }, live: { enabled: false } } })).toEqual(['trial']);
});

test('members may differ between instances, and are the same person in any letter case', () => {
  const { placements } = resolve({
    standby: ['ops'],
    members: { canonical: ['Alice', 'alice'] },
    groups: ['Teams/SRE'],
  });
  expect(placements).toMatchObject([
    { members: ['alice'], groups: ['teams/sre'] },
    { members: [], groups: ['teams/sre'] },
  ]);
});

test('adopting implies an external pipeline, and named accounts replace only the ones they name', () => {
  const { pipeline, environments } = resolve({
    adopt: { accounts: { staging: { reconciler: { canonical: 'old-account' } } } },
  });
  expect(pipeline).toBe('external');
  expect(environments.map(({ reconcilerAccounts }) => reconcilerAccounts.canonical)).toEqual([
    'old-account',
    expect.stringMatching(/^rec-web-/),
  ]);
  expect(resolve({ adopt: true, pipeline: 'managed' }).pipeline).toBe('managed');
});

describe('enforced', () => {
  const enforced = { variables: { TLS: 'on' }, environments: { production: { approval: true } } };
  const problems = (workload: any) =>
    problemsIn({ 'i.json': inventoryData({ enforced, inventory: [{ name: 'web', project_id: 1, ...workload }] }) });

  test('applies to everyone, and may be repeated', () => {
    const workload = resolve(
      { variables: { TLS: 'on', OTHER: 'x' }, environments: { staging: { approval: false } } },
      { enforced },
    );
    expect(workload.variables.map(({ key }) => key)).toEqual(['OTHER', 'TLS']);
    expect(workload.environments.map(({ approval }) => approval)).toEqual([false, true]);
  });

  test.each([
    [{ variables: { TLS: 'off' } }, 'variables.TLS is enforced as "on"'],
    [{ variables: { TLS: null } }, 'variables.TLS is enforced as "on"'],
    [{ environments: { staging: { variables: null } } }, 'variables.TLS is enforced as "on"'],
    [{ approval: false }, 'approval is enforced as true'],
  ])('refuses %j', (workload, words) => {
    expect(problems(workload)).toMatchObject([
      { workload: 'web', cause: expect.stringMatching(`^${words} at i.json:\\d+`) },
    ]);
  });
});

describe('explain', () => {
  const inventory = readFiles({
    'platform.json': inventoryData({ inventory: [] }),
    'team.yaml': [
      'tenants:',
      '  t: { variables: { A: tenant, B: tenant } }',
      'inventory:',
      '  - { name: web, project_id: 1, tenant: t,',
      '      environments: { staging: { variables: { B: "a | b" } } } }',
    ].join('\n'),
  });

  test('gives each value with the file and line that set it', () => {
    expect(explain(inventory, 'web', 'staging').environments).toMatchObject([
      {
        settings: expect.arrayContaining([
          { setting: 'variables.A', value: 'tenant', layer: 'tenant', file: 'team.yaml', line: 2 },
          { setting: 'variables.B', value: 'a | b', layer: 'workload', file: 'team.yaml', line: 5 },
          { setting: 'enabled', value: true, layer: 'built-in' },
        ]),
      },
    ]);
  });

  test('reads as text and as Markdown', () => {
    expect(renderText(explanationLayout(explain(inventory, 'web')))).toMatch(
      /variables\.B +"a \| b" +workload +team\.yaml:5/,
    );
    expect(renderMarkdown(explanationLayout(explain(inventory, 'web')))).toContain(
      '| `variables.B` | `"a \\| b"` | `workload` | `team.yaml:5` |',
    );
  });

  test('suggests a name for one that is unknown', () => {
    expect(() => explain(inventory, 'wep')).toThrow('Did you mean "web"?');
    expect(() => explain(inventory, 'web', 'stage')).toThrow(/no environment "stage".*staging/);
  });
});
