import { stringify } from 'yaml';
import { environmentFile } from '../../lib/generated/environment-file';
import { reviewCommit } from '../../lib/guards/review-change';
import { literal } from '../../lib/terraform/literal';
import { baseOf, fleetOf, instance, inventoryData, problemsIn, readFiles } from '../support/inventory';
import { synthesize } from '../support/synth';
import { errors, pinned, web } from './support';

const withModule = (keys: object) => web({ modules: { a: pinned(keys) } });
const withService = (service: object) => web({ regions: ['us-east1'], service });
const withApps = (apps: object) => ({ clusters: { c: { apps } } });
const app = (values = {}) => ({ chart: 'runway-app', version: '1.1.0', values });

describe('a name that every JavaScript object has', () => {
  const instances = { canonical: instance('gitlab'), ops: instance('ops'), constructor: instance('third') };

  test.each([
    ...['constructor', 'toString', 'valueOf', 'hasOwnProperty'].map((name) => ['a workload', web({ name })]),
    ['an instance', { platform: { instances } }],
    ['an environment', { platform: { environments: [{ name: 'constructor', google_project: 'runway-live' }] } }],
    ['a cluster', { clusters: { constructor: {} } }],
    ['an app', withApps({ constructor: app() })],
    ['a module', { defaults: { environments: { staging: { modules: { constructor: pinned() } } } } }],
    ["a provider's alias", withModule({ providers: { valueOf: {} } })],
    ['an export', web({ modules: { a: pinned() }, exports: { toString: 'a.b' } })],
    ['a secret', withService({ secrets: ['__proto__'] })],
  ] as [string, any][])('is refused for %s, except in a base (%#)', (_, overrides) => {
    expect(errors(overrides)).toEqual([expect.stringContaining('cannot be a name')]);
    expect(baseOf(overrides).workloads).toHaveLength(1);
  });

  test.each([
    web({ tenant: 'constructor' }),
    web({ deploy_from: 'constructor', project_ids: { constructor: 2 } }),
    web({ clusters: ['constructor'] }),
    web({ environments: { constructor: {} } }),
    withModule({ inputs: { x: { $output: 'constructor.name' } } }),
    withModule({ inputs: { x: { $import: 'constructor.name' } } }),
    withModule({ inputs: { x: { $import: 'web.constructor' } } }),
  ])('is not found where nothing declares it (%#)', (overrides) => {
    expect(errors(overrides)[0]).toContain('constructor');
  });

  test('works like any other as a tenant, a member, a group, a variable, an input or a chart value', async () => {
    const outcome = async (name: string) => {
      const keys = { members: [name], groups: [name], variables: { [name]: 'v' }, regions: ['us-east1'] };
      const modules = { a: pinned({ moved_from: name, inputs: { [name]: { [name]: 1 } } }) };
      const head = fleetOf({
        ...web({ tenant: name, modules, service: { env: { [name]: 'v' } } }),
        ...withApps({ a: app({ [name]: 1 }) }),
        tenants: { [name]: keys },
      });
      const { resource } = synthesize(head).canonical;
      const [workload] = head.workloads;
      const { module, moved } = JSON.parse(environmentFile(workload, workload.environments[0], 'canonical'));
      const { verdicts } = await reviewCommit({
        base: fleetOf({ ...withModule({}), ...withApps({ a: app() }) }),
        head,
      });
      const addresses = Object.values<any>(resource).flatMap(Object.keys).sort();
      return JSON.stringify([addresses, module, moved, verdicts]).replaceAll(name, 'NAME');
    };
    expect(await outcome('constructor')).toBe(await outcome('constructed'));
  });
});

describe.each([
  ['a letter and its accent apart', 'Jose\u0301'],
  ['an accent that an escaped line break would take', 'a\n\u0303'],
  ['NUL', 'a\0'],
])('%s', (_, text) => {
  test.each([
    ['an input', withModule({ inputs: { names: [{ first: text }] } })],
    ["an input's key", withModule({ inputs: { names: { [text]: 1 } } })],
    ['a chart value', withApps({ a: app({ name: text }) })],
    ["a service's variable", withService({ env: { NAME: text } })],
    ["a check's command", web({ checks: [{ command: ['echo', text] }] })],
  ])('is refused in %s, except in a base', (_place, overrides) => {
    expect(problemsIn({ 'i.json': inventoryData(overrides) })).toMatchObject([
      { fix: expect.stringContaining('precomposed') },
    ]);
    expect(baseOf(overrides).workloads).toHaveLength(1);
  });
});

test('precomposed text passes, and a URL or a reference is held to the same rule', () => {
  expect(fleetOf(withModule({ inputs: { names: { José: 'é 日本語 🚀' } } })).workloads).toHaveLength(1);
  for (const overrides of [
    web({ checks: [{ url: 'https://web.example.com/e\u0301' }] }),
    withModule({ source: 'git::https://git.example.com/e\u0301.git' }),
    withService({ env: { URL: { $output: 'service.urls["e\u0301"]' } } }),
  ]) {
    expect(errors(overrides)).toContainEqual(expect.stringContaining('precomposed'));
  }
});

describe('a small inventory that stands for a huge fleet', () => {
  const { inventory: _, ...platform } = inventoryData();
  const large = 'x'.repeat(10_000);
  const aliased = (levels: number, leaf: string, name = 'web') =>
    [
      `x-0: &a0 ${leaf}`,
      ...Array.from({ length: levels }, (_each, n) => `x-${n + 1}: &a${n + 1} [${Array(10).fill(`*a${n}`)}]`),
      stringify(web({ name, modules: { a: pinned({ inputs: { big: 'ALIAS' } }) } })).replace('ALIAS', `*a${levels}`),
    ].join('\n');
  const many = Array.from({ length: 500 }, (_each, n) => ({ name: `w${n}`, project_id: 1, tenant: 't' }));
  const heavy = { modules: { a: pinned({ inputs: { big: large.repeat(10) } }) } };

  test.each([
    ['text under aliases', { 'p.json': platform, 'w.yaml': aliased(5, large) }],
    ['a key under aliases', { 'p.json': platform, 'w.yaml': aliased(5, `{ ? ${large} : 1 }`) }],
    ['many documents', { 'p.json': platform, 'w.yaml': many.map(({ name }) => aliased(2, large, name)).join('---\n') }],
    ['defaults', { 'i.json': inventoryData({ inventory: many, tenants: { t: {} }, defaults: heavy }) }],
    ['a tenant', { 'i.json': inventoryData({ inventory: many, tenants: { t: heavy } }) }],
  ])('is refused at its largest value: %s', (_how, files: Record<string, any>) => {
    const [problem, ...others] = problemsIn(files);
    expect(others).toEqual([]);
    expect(problem.cause).toContain('the limit is 64');
    const content = files[problem.file];
    const lines = (typeof content === 'string' ? content : JSON.stringify(content, null, 2)).split('\n');
    expect(lines[problem.line - 1]).toContain('big');
  });

  test('passes while few workloads use the large value', () => {
    const files = { 'i.json': inventoryData({ inventory: many, tenants: { t: {}, unused: heavy } }) };
    expect(readFiles(files).fleet.workloads).toHaveLength(500);
  });
});

// In quadratic time, none of these would end for hours.
describe('a very long value', () => {
  test.each(['$', '%', '$%'])('of %s is escaped', (signs) => {
    const run = signs.repeat(2_000_000);
    expect(literal(`${run} ${run}{`) === `${run} \${"${run}"}{`).toBe(true);
  });

  test.each(['$', '1', '-', '://a:'])('of %s is synthesized, and reaches its module whole', (piece) => {
    const x = piece.repeat(1_000_000 / piece.length);
    const fleet = fleetOf(web({ environments: { staging: { modules: { a: pinned({ inputs: { x } }) } } } }));
    const files = Object.values<any>(synthesize(fleet).canonical.resource.gitlab_repository_file);
    const { content } = files.find((file) => file.file_path === 'staging/main.tf.json');
    expect(content.replaceAll('${""}', '').includes(`"x": "${x}"`)).toBe(true);
  });

  test('that is invalid is reported', () => {
    expect(errors(web({ regions: ['a:'.repeat(1_000_000)] }))).toEqual([expect.stringContaining('is not a region')]);
  });
});
