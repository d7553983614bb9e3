import { changesOf } from '../../lib/fleet/changes';
import { reviewCommit as review } from '../../lib/guards/review-change';
import { majorVersions, promotions } from '../../lib/guards/rules/versions';
import { failedRecord, startedRecord } from '../../lib/reconcile/record';
import { CUSTOMER, db, fleetWith, manifestWith, recordAfter } from '../reconcile/fixtures';

const pins = (staging, production, more = {}) => ({
  modules: { db: db(production, more) },
  environments: { staging: { modules: { db: { version: staging } } } },
});
const ran = (...versions) => recordAfter(...versions.map((version) => manifestWith({ modules: { db: db(version) } })));

/** A rule's verdicts when each environment's state holds the given record. */
function live(rule, base, head, records, overrides = {}) {
  const changes = changesOf({ base: fleetWith(base, overrides), head: fleetWith(head, overrides) });
  return rule(changes, ({ key }) => ({ known: true, value: records[key.split('/').at(-1)] }));
}

async function offline(base, head, rule, overrides = {}) {
  const { verdicts } = await review({ base: base && fleetWith(base), head: fleetWith(head, overrides) });
  return verdicts.filter((verdict) => verdict.rule === rule);
}

const only = (level, text) => [
  expect.objectContaining({ level, details: expect.arrayContaining([expect.stringContaining(text)]) }),
];

describe('promotion', () => {
  const [tried, promoted] = [pins('v1.1.0', 'v1.0.0'), pins('v1.1.0', 'v1.1.0')];
  const deploying = { ...ran('v1.0.0'), status: 'deploying', modules: { db: { version: 'v1.1.0', passed: [] } } };

  it.each([
    ['has passed with it', ran('v1.0.0', 'v1.1.0'), 'flagged', 'passed its checks'],
    ['has never deployed', undefined, 'blocked', 'has not deployed it yet'],
    ['still runs the old version', ran('v1.0.0'), 'blocked', 'has not deployed it yet'],
    ['is still deploying it', deploying, 'blocked', 'has not passed its checks'],
    ['passed once and has failed since', { ...ran('v1.1.0'), status: 'failed' }, 'blocked', 'failed'],
  ])('when the predecessor %s', (_, staging, level, text) => {
    expect(live(promotions, tried, promoted, { staging })).toEqual(only(level, text));
  });

  describe('after a deploy that failed between the files of two environments', () => {
    const failedWith = (version, record) =>
      failedRecord(startedRecord(manifestWith({ modules: { db: db(version) } }), undefined, record, []));
    const inProduction = (base, head, staging) => live(promotions, base, head, { staging }).slice(-1);
    const onward = pins('v1.2.0', 'v1.1.0');
    const alone = [expect.objectContaining({ level: 'blocked', stops: 'workload' })];

    it.each([
      ['has passed with its next version', onward, ran('v1.1.0', 'v1.2.0')],
      ['has failed with its next version', onward, failedWith('v1.2.0', ran('v1.1.0'))],
      ['runs a version that has been replaced since', pins('v1.3.0', 'v1.1.0'), ran('v1.1.0', 'v1.2.0')],
      ['has gone back, as the same change says', pins('v1.0.0', 'v1.1.0'), ran('v1.1.0', 'v1.0.0')],
    ])('passes when the predecessor passed with it, and %s', (_, head, staging) => {
      expect(inProduction(tried, head, staging)).toEqual(only('flagged', 'passed its checks'));
    });

    it.each([
      ['went on without passing with it', onward, ran('v1.0.0', 'v1.2.0')],
      ['was rolled back from it, and has not deployed it again', promoted, ran('v1.1.0', 'v1.0.0')],
    ])('is blocked when the predecessor %s', (_, head, staging) => {
      expect(inProduction(tried, head, staging)).toEqual(alone);
    });

    it('goes by what the predecessor runs, although the base does not have it', () => {
      const base = pins('v1.0.0', 'v1.0.0');
      expect(inProduction(base, promoted, ran('v1.1.0'))).toEqual(only('flagged', 'passed its checks'));
      expect(inProduction(base, promoted, failedWith('v1.1.0', ran('v1.0.0')))).toEqual(alone);
    });
  });

  it("stops only its workload for a job's result, and the whole deploy for a skipped environment", () => {
    const failed = { staging: { ...ran('v1.1.0'), status: 'failed' } };
    expect(live(promotions, tried, promoted, failed)).toMatchObject([{ level: 'blocked', stops: 'workload' }]);
    const skipped = live(promotions, pins('v1.0.0', 'v1.0.0'), promoted, { staging: ran('v1.0.0') }).at(-1);
    expect([skipped.level, skipped.stops]).toEqual(['blocked', undefined]);
  });

  it('is blocked when one change gives both environments the version', async () => {
    const verdicts = await offline(pins('v1.0.0', 'v1.0.0'), promoted, 'promotion');
    expect(verdicts).toEqual([
      ...only('blocked', '`staging` must have it first'),
      ...only('flagged', 'tried here first'),
    ]);
  });

  it('is blocked as unverified without live facts, unless allow names that very version', async () => {
    expect(await offline(tried, promoted, 'promotion')).toEqual(only('blocked', 'Unverified'));
    const allowing = (version) =>
      offline(tried, promoted, 'promotion', { allow: [`pin:web/production/db@${version}`] });
    expect(await allowing('v1.1.0')).toMatchObject([{ level: 'flagged', overruled: true }]);
    expect(await allowing('v1.0.9')).toMatchObject([{ level: 'blocked' }]);
  });

  it('lets an environment roll back only to a version that passed there', () => {
    const records = { staging: ran('v1.1.0'), production: ran('v1.0.0', 'v1.1.0') };
    expect(live(promotions, promoted, tried, records)).toEqual(only('flagged', 'rollback'));
    expect(live(promotions, promoted, pins('v1.1.0', 'v1.0.5'), records)).toEqual(
      only('blocked', 'must have it first'),
    );
  });

  it('looks past an earlier environment that lacks the module', () => {
    const environments = ['dev', 'check', 'production'].map((name) => ({
      name,
      google_project: `runway-${name}`,
      check: name === 'check',
    }));
    const keys = (version) => ({
      modules: { db: db('v1.1.0', { impersonate: { account: CUSTOMER } }) },
      environments: { production: { modules: { db: { version } } } },
    });
    expect(
      live(promotions, keys('v1.0.0'), keys('v1.1.0'), { dev: ran('v1.1.0') }, { platform: { environments } }),
    ).toEqual(only('flagged', '`dev` has deployed'));
  });

  it('holds for the reconciler, and for a module that is new to the environment', async () => {
    const levels = async (head) => (await offline({}, head, 'promotion')).map(({ level }) => level);
    expect(await levels({ reconciler: { version: '1.2.0' } })).toEqual(['blocked', 'flagged']);
    expect(await levels({ modules: { db: db() } })).toEqual(['blocked', 'flagged']);
  });

  it('only flags a new environment, and says nothing of an external pipeline', async () => {
    const without = { modules: { db: db() }, environments: { production: { enabled: false } } };
    expect(await offline(without, { modules: { db: db() } }, 'first-pins')).toEqual(
      only('flagged', '`production`: `db v1.0.0`'),
    );
    expect(await offline(without, { modules: { db: db() } }, 'promotion')).toEqual([]);
    expect(
      await offline({ pipeline: 'external' }, { pipeline: 'external', reconciler: { version: '2.0.0' } }, 'promotion'),
    ).toEqual([]);
  });
});

describe('the gate, in review', () => {
  const [v1, v2] = [pins('v1.0.7', 'v1.0.7'), pins('v2.0.0', 'v1.0.7')];

  it('blocks a new major with both ways on, until allow_major names it', async () => {
    expect(await offline(v1, v2, 'major-version')).toMatchObject([
      {
        level: 'blocked',
        details: [expect.stringMatching(/`allow_major: 2` beside the version\.$/), 'To stay, pin `version: v1.0.7`.'],
      },
    ]);
    expect(await offline(v1, pins('v2.0.0', 'v1.0.7', { allow_major: 2 }), 'major-version')).toEqual([]);
  });

  it('stops only its workload when a job, and not the inventory, has left another major deployed', () => {
    const stops = (base) =>
      live(majorVersions, base, pins('v2.1.0', 'v1.0.7'), { staging: ran('v1.0.7') }).map((each) => each.stops);
    expect([stops(v2), stops(v1)]).toEqual([['workload'], [undefined]]);
  });

  it('compares with what was deployed, when that is known', () => {
    expect(live(majorVersions, v2, v1, { staging: ran('v1.0.7') })).toEqual([]);
    expect(live(majorVersions, v1, pins('v1.1.0', 'v1.0.7'), { staging: ran('v2.0.0') })).toEqual(
      only('blocked', 'allow_major: 1'),
    );
  });
});

describe('modules', () => {
  const inProduction = (module, keys = {}) => ({ environments: { production: { modules: { db: module } } }, ...keys });
  const customer = db('v1.0.0', { impersonate: { account: CUSTOMER } });

  it('may be removed only when allow names the module and its environment', async () => {
    const removal = (allow) => offline(inProduction(db()), {}, 'module-removed', { allow });
    expect(await removal(['remove:web/production'])).toMatchObject([{ level: 'blocked' }]);
    expect(await removal(['remove:web/production/db'])).toMatchObject([{ level: 'flagged' }]);
  });

  it('are flagged when they come from another source', async () => {
    const head = inProduction(db('v1.0.0', { source: 'fork/db/google' }));
    expect(await offline(inProduction(db()), head, 'module-source')).toEqual(only('flagged', '`fork/db/google`'));
  });

  it("print the customer's command when they start to impersonate, and again for a move", async () => {
    const [first] = await offline({}, inProduction(customer), 'impersonation');
    const moving = inProduction(customer, { deploy_in_ops: true, migrating_from: 'canonical' });
    const [moved] = await offline(inProduction(customer), moving, 'impersonation');
    const { reconcilerAccounts } = fleetWith(moving).workloads[0].environments[1];
    const command = (id) =>
      `gcloud iam service-accounts add-iam-policy-binding ${CUSTOMER} --project=acme-customer ` +
      `--member=serviceAccount:${id}@runway-production.iam.gserviceaccount.com --role=roles/iam.serviceAccountTokenCreator`;
    expect([first.fix, moved.fix]).toEqual([command(reconcilerAccounts.canonical), command(reconcilerAccounts.ops)]);
    expect(
      await offline(inProduction(customer), inProduction(customer, { members: ['alice'] }), 'impersonation'),
    ).toEqual([]);
  });
});
