import { changesOf } from '../../lib/fleet/changes';
import { environmentFile } from '../../lib/generated/environment-file';
import { majorVersions, promotions } from '../../lib/guards/rules/versions';
import { orderDecision } from '../../lib/reconcile/order';
import { majorGate } from '../../lib/versions/gate';
import { errors, web } from '../inventory/support';
import { db, fleetWith, manifestWith, recordAfter } from '../reconcile/fixtures';

const [A, B] = ['a', 'b'].map((digit) => digit.repeat(40));
const reconciler = { version: '1.1.0' };
const GIT = 'git::https://git.example.com/modules.git//db';
const keys = (pin, staging = pin) => ({
  reconciler,
  modules: { db: db('1.0.0', { source: GIT }) },
  environments: { staging: { modules: { db: staging } }, production: { modules: { db: pin } } },
});
const ran = (...pins) => recordAfter(...pins.map((pin) => manifestWith(keys(pin))));
const judge = (rule, base, head, records = {}) =>
  rule(changesOf({ base: fleetWith(base), head: fleetWith(head) }), ({ key }) => ({
    known: true,
    value: records[key.split('/').at(-1)],
  }));

describe('in the inventory', () => {
  test.each([
    [{ version: 'vpc-v1.2.0' }, 'vpc-v1.2.0', 'v1.2.0'],
    [{ version: 'modules/k8s-2/v1.2.0-rc.1' }, 'modules%2Fk8s-2%2Fv1.2.0-rc.1', 'v1.2.0-rc.1'],
    [{ version: 'vpc@1.2.0' }, 'vpc%401.2.0', '1.2.0'],
    [{ version: 'v1.2.0-to-2.0.0' }, 'v1.2.0-to-2.0.0', 'v1.2.0-to-2.0.0'],
    [{ version: '2.1.0', ref: A }, A, '2.1.0'],
    [{ version: '2.1.0', ref: 'release-2024.06' }, 'release-2024.06', '2.1.0'],
  ])('%j fetches %s, and is stored as version %s', (pin, ref, version) => {
    const [workload] = fleetWith(keys(pin)).workloads;
    const file = JSON.parse(environmentFile(workload, workload.environments[0], 'canonical'));
    expect(file.module.db.source).toBe(`${GIT}?ref=${ref}`);
    expect(file['//'].runway.modules.db.version).toBe(version);
  });

  test.each([
    [{ version: A }, 'A commit goes in "ref"'],
    [{ version: 'vpc-v1.2' }, 'Write all three numbers'],
    [{ ref: 'main' }, 'A branch cannot be pinned'],
    [{ ref: 'refs/heads/v2' }, 'A branch cannot be pinned'],
    [{ ref: '0a1b2c3' }, 'whole SHA'],
    [{ ref: 'v1&depth=1' }, 'whole SHA'],
    [{ ref: A, source: 'team/db/google' }, 'Remove ref, or use a git source'],
    [{ version: 'db-v1.2.0', source: 'team/db/google' }, 'Write v1.2.0, or use a git source'],
    [{ ref: A, source: `${GIT}?depth=1` }, 'Remove "depth"'],
  ])('%j is refused', (pin, words) => {
    const modules = { db: { source: GIT, version: '1.0.0', ...pin } };
    expect(errors(web({ reconciler, modules }))).toEqual([expect.stringContaining(words)]);
  });

  test("a new version cannot inherit the old one's ref", () => {
    const over = (staging) => ({ ...keys({}, staging), modules: { db: { source: GIT, version: '1.0.0', ref: A } } });
    expect(errors(web(over({ version: '1.1.0' })))).toEqual([expect.stringContaining('fetch the ref of 1.0.0')]);
    for (const ref of [B, null]) {
      const [staging] = fleetWith(over({ version: '1.1.0', ref })).workloads[0].environments;
      expect(staging.modules[0].ref).toBe(ref ?? undefined);
    }
  });
});

describe.each([
  ['another ref under the same version', { ref: A }, { ref: B }, `1.0.0@${B}`],
  ['a ref that is added', {}, { ref: B }, `1.0.0@${B}`],
  ['a ref that is dropped', { ref: A }, {}, '1.0.0'],
  ['another prefix', { version: 'db-v1.0.0' }, { version: 'sql-v1.0.0' }, 'sql-v1.0.0'],
  ['a new prefixed tag', { version: 'db-v1.0.0' }, { version: 'db-v1.1.0' }, 'db-v1.1.0'],
])('%s', (_, old, next, label) => {
  const verdicts = (base, records) => judge(promotions, base, keys(next), records);

  test('is blocked until the environment before has passed with it', () => {
    const blocked = { level: 'blocked', allow: `pin:web/production/db@${label}` };
    const records = { staging: ran(old), production: ran(old) };
    expect(verdicts(keys(old), records)).toMatchObject([{ level: 'flagged' }, blocked]);
    expect(verdicts(keys(old, next), records)).toMatchObject([blocked]);
    expect(verdicts(keys(old, next), { ...records, staging: ran(old, next) })).toMatchObject([{ level: 'flagged' }]);
    expect(fleetWith(keys(next), { allow: [blocked.allow] }).allow).toEqual([blocked.allow]);
  });

  test('may be rolled back to', () => {
    expect(verdicts(keys(old), { production: ran(next, old) })[1].details).toEqual([
      expect.stringContaining('This is a rollback'),
    ]);
  });

  test('does not hold production back while staging tries it', () => {
    const [staging, production] = ['staging', 'production'].map((name) => manifestWith(keys(old, next), name));
    expect(orderDecision(production, staging, ran(old))).toBe('go');
  });
});

describe('the major version gate', () => {
  test.each([
    [{ version: 'db-v1.4.0' }, { version: 'db-v2.0.0' }, 'To stay, pin `version: db-v1.4.0`.'],
    [{ version: '1.4.0', ref: A }, { version: '2.0.0', ref: B }, `To stay, pin \`version: 1.4.0\` and \`ref: ${A}\`.`],
  ])('stops %j from becoming %j', (old, next, stay) => {
    for (const records of [{}, { staging: ran(old) }]) {
      expect(judge(majorVersions, keys(old), keys(old, next), records)[0].details).toContain(stay);
    }
    expect(judge(majorVersions, keys(old), keys(old, { ...next, allow_major: 2 }))).toEqual([]);
  });

  test('ignores a number in the prefix', () => {
    expect(majorGate({ subject: 'db', previous: 'pg14-v1.0.0', pin: { version: 'pg15-v1.1.0' } })).toBeUndefined();
  });
});
