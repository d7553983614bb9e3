import { changesOf } from '../../lib/fleet/changes';
import { reviewCommit as review } from '../../lib/guards/review-change';
import { renamedModules } from '../../lib/guards/rules/modules';
import { majorVersions, promotions } from '../../lib/guards/rules/versions';
import { CUSTOMER, db, fleetWith, manifestWith, recordAfter } from '../reconcile/fixtures';

const keys = (modules, more = {}) => ({ reconciler: { version: '1.1.0' }, modules, ...more });
const moved = (version = 'v1.0.0', more = {}) => db(version, { moved_from: 'db', ...more });
const [OLD, RENAMED, TIDIED] = [keys({ db: db() }), keys({ database: moved() }), keys({ database: db() })];
const ran = (...all) => recordAfter(...all.map((each) => manifestWith(each)));

/** The verdicts on staging, without live facts. */
async function offline(base, head) {
  const { verdicts } = await review({ base: fleetWith(base), head: fleetWith(head) });
  return verdicts.filter(({ summary }) => summary.includes('`staging`'));
}
const levels = (verdicts) => verdicts.map(({ level, rule }) => `${level} ${rule}`).sort();

function live(rule, base, head, records) {
  const changes = changesOf({ base: fleetWith(base), head: fleetWith(head) });
  return rule(changes, ({ key }) => ({ known: true, value: records[key.split('/').at(-1)] }));
}

describe('a renamed module', () => {
  it('is blocked without moved_from, and the block names the key', async () => {
    expect(await offline(OLD, TIDIED)).toContainEqual(
      expect.objectContaining({ level: 'blocked', details: [expect.stringContaining('`moved_from: db`')] }),
    );
  });

  it('is no removal, no first pin and no new access with it', async () => {
    const more = { impersonate: { account: CUSTOMER }, providers: { dns: {} } };
    const [base, head] = [keys({ db: db('v1.0.0', more) }), keys({ database: moved('v1.0.0', more) })];
    expect(levels(await offline(base, head))).toEqual(['flagged module-renamed']);
    expect(live(promotions, base, head, {})).toEqual([]);
  });

  it('is compared with what it was under its old name', async () => {
    const head = keys({ database: moved('v2.0.0', { source: 'fork/db/google' }) });
    expect(levels(await offline(OLD, head))).toEqual(
      expect.arrayContaining(['blocked major-version', 'flagged module-source']),
    );
    const records = { staging: ran(keys({ db: db('v3.0.0') })) };
    expect(live(majorVersions, OLD, head, records)[0].summary).toContain('from `v3.0.0` to `v2.0.0`');
  });

  it('is a removal if the new name was in use', async () => {
    expect(levels(await offline(keys({ db: db(), database: db() }), RENAMED))).toContain('blocked module-removed');
  });

  it('is still the predecessor of an environment that has the old name', () => {
    const staging = { modules: { db: null, database: moved('v1.1.0') } };
    const [base, head] = ['v1.0.0', 'v1.1.0'].map((version) =>
      keys({ db: db(version) }, { environments: { staging } }),
    );
    expect(levels(live(promotions, base, head, { staging: ran(OLD) }))).toEqual(['blocked promotion']);
    expect(live(promotions, base, head, { staging: ran(OLD, base) })).toMatchObject([
      { level: 'flagged', details: [expect.stringContaining('passed its checks')] },
    ]);
  });

  it('keeps the versions that passed under its old name', () => {
    expect(ran(OLD, keys({ database: moved('v1.1.0') })).modules).toEqual({
      database: { version: 'v1.1.0', passed: ['v1.1.0', 'v1.0.0'] },
    });
  });

  it.each([
    ['removed', TIDIED],
    ['replaced by a second rename', keys({ sql: db('v1.0.0', { moved_from: 'database' }) })],
  ])('is blocked where moved_from is %s before it has deployed', (_, head) => {
    const verdicts = live(renamedModules, RENAMED, head, { staging: ran(OLD, RENAMED), production: ran(OLD) });
    expect(verdicts.filter(({ level }) => level === 'blocked')).toMatchObject([
      { allow: 'remove:web/production/db', stops: 'workload' },
    ]);
  });

  it('is flagged when moved_from is removed and the state is unknown', async () => {
    expect(levels(await offline(RENAMED, TIDIED))).toEqual(['flagged module-renamed']);
  });
});

describe("a module's aliased provider", () => {
  const dns = (provider) => keys({ db: db('v1.0.0', { providers: { dns: provider } }) });

  it('is flagged with its project, its account and the grant that it needs', async () => {
    expect(await offline(OLD, dns({ project: 'shared-dns', impersonate: { account: CUSTOMER } }))).toMatchObject([
      {
        summary: expect.stringContaining(`runs as \`${CUSTOMER}\` in \`google.dns\``),
        fix: expect.stringContaining(`add-iam-policy-binding ${CUSTOMER}`),
      },
      { details: ['`google.dns` works in project `shared-dns`.'] },
    ]);
  });

  it('is flagged when it falls back to the reconciler', async () => {
    expect(await offline(dns({ impersonate: { account: CUSTOMER } }), dns({}))).toMatchObject([
      { details: ['That provider runs as the reconciler.'] },
    ]);
  });
});
