import { environmentFile } from '../../lib/generated/environment-file';
import { grantedAccounts } from '../../lib/generated/grants';
import { readBaseInventory } from '../../lib/inventory/load';
import { fleetOf, inventoryData } from '../support/inventory';
import { errors, pinned, warnings, web } from './support';

const RECORDS = 'records@shared-dns.iam.gserviceaccount.com';
const OWNER = 'owner@tenant-one.iam.gserviceaccount.com';
const withModules = (modules, more = {}) => web({ reconciler: { version: '1.1.0' }, modules, ...more });
const withInputs = (inputs) => web({ modules: { vpc: pinned(), app: pinned({ inputs }) } });
const one = (text) => [expect.stringContaining(text)];

function fileOf(overrides) {
  const [workload] = fleetOf(overrides).workloads;
  return JSON.parse(environmentFile(workload, workload.environments[0], 'canonical'));
}

describe('references', () => {
  it.each(['vpc.subnets["us-east1/app"].id', 'vpc.ids[0]', 'vpc.a[10]["b.c"][""].d'])('reads %s', ($output) => {
    expect(fileOf(withInputs({ x: { $output } })).module.app.x).toBe(`\${module.${$output}}`);
  });

  it.each([
    'vpc[0].id',
    'vpc.ids[*]',
    'vpc.ids[-1]',
    'vpc.ids.0',
    'vpc.ids[var.runway]',
    "vpc.ids['a']",
    'vpc.ids["a"',
    'vpc.ids["a\\"]',
    'vpc.ids["a\nb"]',
    'vpc.ids["a"]}${file("x")',
  ])('refuses %j', ($output) => {
    expect(errors(withInputs({ x: { $output } }))).toEqual(one('literal keys and indexes'));
  });

  it('finds a cycle through an index', () => {
    expect(errors(withInputs({ x: { $output: 'app.ids[0]' } }))).toEqual(one('app → app'));
  });

  it('passes a real null at any depth, over a weaker value, where a bare null removes it', () => {
    const defaults = { modules: { app: pinned({ inputs: { a: { b: 1 }, gone: 1 } }) } };
    const none = { $value: null };
    const overrides = { defaults, ...withInputs({ a: none, list: [none], map: { key: none }, gone: null }) };
    expect(fileOf(overrides).module.app).toEqual({
      source: expect.any(String),
      a: null,
      list: [null],
      map: { key: null },
    });
    expect(warnings(overrides)).toEqual([]);
  });

  it('points a null that removes nothing to $value', () => {
    expect(warnings(withInputs({ expire_days: null }))).toEqual(one('write { $value: null }'));
  });

  it('leaves any other $value as data, and says so', () => {
    const overrides = withInputs({ token: { $value: 5 } });
    expect(fileOf(overrides).module.app.token).toEqual({ $value: 5 });
    expect(warnings(overrides)).toEqual(one('Only { $value: null } is a reference'));
  });
});

describe('a git source', () => {
  const from = (source) => web({ modules: { app: pinned({ source }) } });

  it.each([
    ['git::ssh://git@gitlab.example.com:team/modules.git', 'git::ssh://git@gitlab.example.com/team/modules.git'],
    ['git::ssh://gitlab.example.com:1team/m.git//a', 'git::ssh://gitlab.example.com/1team/m.git//a'],
    ['git::https://gitlab.example.com:modules.git', 'git::https://gitlab.example.com/modules.git'],
    ['git@gitlab.example.com/team/modules.git', 'git@gitlab.example.com:team/modules.git'],
  ])('like %s is refused with the right form', (wrong, right) => {
    expect(errors(from(wrong))).toEqual(one(`Write ${right}`));
    expect(errors(from({ canonical: right, ops: wrong }))).toEqual(one(`Write ${right}`));
    expect(warnings(from(right))).toEqual([]);
  });

  it('may have a port', () => {
    expect(warnings(from('git::ssh://git@gitlab.example.com:2222/team/modules.git'))).toEqual([]);
  });

  it('may be wrong in the base, so that a change can correct it', () => {
    const bytes = Buffer.from(JSON.stringify(inventoryData(from('git::ssh://git@gitlab.example.com:team/m.git'))));
    expect(readBaseInventory([{ path: 'i.json', bytes }]).fleet.workloads).toHaveLength(1);
  });
});

describe('moved_from', () => {
  const moved = pinned({ moved_from: 'db' });

  it.each([
    [{ db: moved }, 'moved from itself'],
    [{ db: pinned(), database: moved }, 'write "db: null"'],
    [{ a: moved, b: moved }, 'a and b are both moved from db'],
    [{ database: moved, app: pinned({ inputs: { x: { $output: 'db.id' } } }) }, 'It is renamed: write database.'],
  ])('refuses what Terraform would (%#)', (modules, text) => {
    expect(errors(withModules(modules))).toContainEqual(expect.stringContaining(text));
  });

  it("renames a weaker layer's module", () => {
    const overrides = { defaults: { modules: { db: pinned() } }, ...withModules({ db: null, database: moved }) };
    expect(fileOf(overrides).moved).toEqual([{ from: 'module.db', to: 'module.database' }]);
  });
});

describe('providers', () => {
  const app = (providers, more = {}) => ({ app: pinned({ providers, ...more }) });

  it('act as the module does, unless they name an account', () => {
    const providers = {
      dns: { impersonate: { account: RECORDS } },
      logs: { project: 'shared-logs', region: 'us-west1' },
      'google-beta.dns': {},
    };
    const file = fileOf(withModules(app(providers, { impersonate: { account: OWNER } })));
    expect(file.provider).toEqual({
      google: [
        { alias: 'app', project: 'tenant-one', impersonate_service_account: OWNER },
        { alias: 'app_ALIAS_dns', project: 'shared-dns', impersonate_service_account: RECORDS },
        { alias: 'app_ALIAS_logs', project: 'shared-logs', region: 'us-west1', impersonate_service_account: OWNER },
      ],
      'google-beta': [{ alias: 'app_ALIAS_dns', project: 'tenant-one', impersonate_service_account: OWNER }],
    });
    expect(file.module.app.providers).toEqual({
      google: 'google.app',
      'google.dns': 'google.app_ALIAS_dns',
      'google.logs': 'google.app_ALIAS_logs',
      'google-beta.dns': 'google-beta.app_ALIAS_dns',
    });
  });

  it('share one grant for an account, which changes no file, and are left out of a check environment', () => {
    const keys = (grant) => {
      const provider = { impersonate: { account: RECORDS, grant } };
      return withModules(app({ a: provider, b: provider }), { environments: { production: { check: true } } });
    };
    const granted = (grant) => fleetOf(keys(grant)).workloads[0].environments.map(grantedAccounts);
    expect([granted(true), granted(false)]).toEqual([
      [[RECORDS], []],
      [[], []],
    ]);
    expect(fileOf(keys(true))).toEqual(fileOf(keys(false)));
  });

  it.each([
    [{ 'google.dns': {} }, 'Write dns for the alias google.dns'],
    [{ google: {} }, 'Write dns for the alias google.dns'],
    [{ dns: { impersonate: { grant: true } } }, 'has no providers.dns.impersonate.account'],
  ])('refuses %j', (providers, text) => {
    expect(errors(withModules(app(providers)))).toContainEqual(expect.stringContaining(text));
  });

  it('warns of an entry with no value', () => {
    expect(warnings(withModules(app({ dns: null })))).toEqual(one('Write {} for a provider'));
  });
});
