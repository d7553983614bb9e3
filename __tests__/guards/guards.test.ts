import { HOME_VARIABLE } from '../../lib/fleet/fleet';
import { reviewCommit as review } from '../../lib/guards/review-change';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { fleetOf, instance } from '../support/inventory';
import { contextWith, ON_OPS, planningEnv, seedMoved, seedProject, stateWith, TO_OPS, web } from './support';

const platform = { instances: { canonical: instance('gitlab'), ops: instance('ops'), third: instance('third') } };
/** `null` is a fleet without `web`. */
const fleet = (entry: object | null, more: object = {}) =>
  fleetOf({ platform, inventory: entry ? [web(entry)] : [], ...more });

let sandbox: Sandbox;
let env: Record<string, string>;
beforeEach(async () => {
  sandbox = await startSandbox(fleet({}));
  env = planningEnv(sandbox);
});
afterEach(() => sandbox.stop());

async function judge(before: object | null, after: object | null, { live = true, allow = [] as string[] } = {}) {
  const result = await review(
    { base: fleet(before), head: fleet(after, { allow }) },
    live ? contextWith(env) : undefined,
  );
  const verdicts = result.verdicts.filter(({ rule }) => rule !== 'access-granted');
  const said = verdicts.flatMap(({ summary, details, fix = '' }) => [summary, ...details, fix]).join('\n');
  return { outcome: verdicts.map(({ level, rule }) => `${level} ${rule}`).join(', '), said, verdicts };
}

const full = { staging: stateWith(1) };
const BACK = { migrating_from: 'ops' };

describe('a move', () => {
  it('shows its steps, and what the new home still lacks', async () => {
    const entry = { project_ids: {}, members: { canonical: ['alice'] } };
    const { said, verdicts } = await judge(entry, { ...entry, ...TO_OPS }, { live: false });
    expect(verdicts).toMatchObject([{ level: 'flagged', move: { from: 'canonical', to: 'ops' } }]);
    expect(said).toContain('freeze both projects, copy the states, verify them, and cut over');
    expect(said).toContain('Set `project_ids.ops`');
    expect(said).toContain('It has `members` on `canonical`, but none on `ops`');
    expect(said).toMatch(/from `rec-web-\w+@runway-staging\S+` to `rec-web-\w+@runway-staging/);
  });

  it('is flagged once, and not again while migrating_from stands', async () => {
    expect((await judge(TO_OPS, { ...TO_OPS, variables: { A: 'b' } })).outcome).toBe('');
  });

  it('may be turned around at any step', async () => {
    expect((await judge(TO_OPS, BACK, { live: false })).outcome).toBe('flagged home-changed');
  });

  it('may go on to a third instance only once it is complete', async () => {
    const onward = { deploy_from: 'third', migrating_from: 'ops' };
    seedProject(sandbox, 'canonical', { states: full });
    expect((await judge(TO_OPS, onward)).outcome).toBe('blocked marker-removed');
    seedMoved(sandbox);
    expect((await judge(TO_OPS, onward)).outcome).toBe('flagged home-changed');
  });

  it('is given the right migrating_from when it has a wrong one', async () => {
    const { outcome, said } = await judge({}, { ...ON_OPS, migrating_from: 'third' }, { live: false });
    expect(outcome).toBe('blocked marker-wrong');
    expect(said).toContain('# Set in the entry of web:\nmigrating_from: canonical');
  });

  it('needs no migrating_from against a base from before it, once it is complete', async () => {
    seedProject(sandbox, 'canonical', { states: full });
    expect((await judge({}, ON_OPS)).outcome).toBe('blocked marker-missing');
    seedMoved(sandbox);
    const { outcome, said } = await judge({}, ON_OPS);
    expect([outcome, said]).toEqual(['flagged home-changed', expect.stringContaining('its states are on `ops`')]);
  });

  it('cannot be overruled', async () => {
    const { outcome, verdicts } = await judge({}, ON_OPS, { live: false, allow: ['home:web', 'remove:web'] });
    expect(outcome).toBe('blocked marker-missing, flagged allow-spent, flagged allow-spent');
    expect(verdicts[0]!.allow).toBeUndefined();
  });
});

describe('reverting a move', () => {
  it('passes if the move never ran', async () => {
    seedProject(sandbox, 'canonical', { states: full });
    expect((await judge(TO_OPS, {})).outcome).toBe('flagged home-changed');
    expect((await judge(TO_OPS, {}, { live: false })).outcome).toBe('blocked marker-missing');
  });

  it('is blocked while a crashed move still fences the source, and names the way out', async () => {
    seedProject(sandbox, 'canonical', { states: full, fenced: true });
    seedProject(sandbox, 'ops', { names: 'canonical' });
    const { outcome, said } = await judge(TO_OPS, {});
    expect(outcome).toBe('blocked marker-missing');
    expect(said).toContain('runway migration abort web');
  });

  it('is blocked after the cutover, with migrating_from that moves it back', async () => {
    seedMoved(sandbox);
    const { outcome, said } = await judge(TO_OPS, {});
    expect(outcome).toBe('blocked marker-missing');
    expect(said).toContain('# Add to the entry of web:\nmigrating_from: ops');
  });
});

describe('a base that was merged although it was blocked', () => {
  it('can be fixed by adding migrating_from, or by going back', async () => {
    seedProject(sandbox, 'canonical', { states: full });
    expect((await judge(ON_OPS, TO_OPS)).outcome).toBe('flagged home-changed');
    expect((await judge(ON_OPS, {})).outcome).toBe('flagged home-changed');
    expect((await judge(BACK, {})).outcome).toBe('flagged marker-removed');
  });

  it('can drop migrating_from of a workload that never was deployed, unless the token would not see its project', async () => {
    expect((await judge(TO_OPS, ON_OPS)).outcome).toBe('flagged marker-removed');
    env.TF_VAR_gitlab_token_canonical = sandbox.gitlab('canonical').addToken().secret;
    expect((await judge(TO_OPS, ON_OPS)).outcome).toBe('blocked marker-removed');
  });
});

describe('a removed migrating_from', () => {
  it('is blocked as unverified offline, and when an instance cannot be read', async () => {
    seedMoved(sandbox);
    expect((await judge(TO_OPS, ON_OPS, { live: false })).said).toContain('Unverified: this takes live facts');
    delete env.TF_VAR_gitlab_token_ops;
    const { outcome, said } = await judge(TO_OPS, ON_OPS);
    expect(outcome).toBe('blocked marker-removed');
    expect(said).toContain('Unverified: TF_VAR_gitlab_token_ops is not set');
  });

  it('is blocked while the new home is locked, or a variable still names the old one', async () => {
    const home = seedMoved(sandbox);
    home.setVariable(HOME_VARIABLE, 'canonical');
    expect((await judge(TO_OPS, ON_OPS)).outcome).toBe('blocked marker-removed');
    seedProject(sandbox, 'ops', { states: full, fenced: true });
    expect((await judge(TO_OPS, ON_OPS)).outcome).toBe('blocked marker-removed');
  });

  it('says that the project left behind is archived, and still passes after a deploy that got halfway there', async () => {
    seedProject(sandbox, 'canonical', { states: full });
    const left = seedProject(sandbox, 'ops', { names: 'canonical', states: full, fenced: true });
    expect((await judge(BACK, {})).said).toContain('Its project on `ops`, if it was made, is archived');
    left.variables.length = 0;
    left.archived = true;
    expect((await judge(BACK, {})).outcome).toBe('flagged marker-removed');
  });
});

describe('a removal', () => {
  it('is checked on ops when that is the home, without asking canonical', async () => {
    seedMoved(sandbox, { onCanonical: 0, onOps: 3 });
    expect((await judge(ON_OPS, null)).said).toContain('holds 3 managed resources');
    expect(sandbox.traffic.count({ service: 'canonical' })).toBe(0);
  });

  it.each([[ON_OPS], [TO_OPS], [{}]])('does not count the fenced copies, when the base says %j', async (entry) => {
    seedMoved(sandbox, { onCanonical: 5, onOps: 0 });
    expect((await judge(entry, null)).outcome).toBe('flagged workload-removed');
  });

  it('is checked on the source while a move has not committed', async () => {
    seedProject(sandbox, 'canonical', { states: full });
    seedProject(sandbox, 'ops', { names: 'canonical' });
    expect((await judge(TO_OPS, null)).said).toContain('still has resources on `canonical`');
  });

  it('counts a state that no environment is named after, even past the first page', async () => {
    const project = seedProject(sandbox, 'canonical', { states: { zone: stateWith(1) } });
    for (let index = 0; index < 120; index++) project.state(`planned-${index}`);
    expect((await judge({}, null)).said).toContain('The state `zone` holds 1 managed resource.');
  });

  const damage: Record<string, (project: ReturnType<typeof seedProject>) => unknown> = {
    'is encrypted': (project) => project.state('staging').put('{"serial":8,"lineage":"l","encrypted_data":"x"}'),
    'is not a Terraform state': (project) => project.state('staging').put('state-secret', 8),
    'sent no content': (project) => (project.state('staging').latest!.bytes = undefined),
    'is locked': (project) => project.state('staging').lockAs(project.gitlab.addUser('alice'), 'job'),
    'answered 403': (project) => (project.settings.infrastructure_access_level = 'disabled'),
    'does not exist': (project) => project.gitlab.renameProject(project, `${project.path}-old`),
  };
  it.each(Object.keys(damage))('is blocked when what it finds "%s"', async (words) => {
    damage[words]!(seedProject(sandbox, 'canonical', { states: { staging: stateWith(0) } }));
    const { outcome, said } = await judge({}, null);
    expect(outcome).toBe('blocked workload-removed');
    expect(said).toContain(words);
    expect(said).not.toContain('state-secret');
  });

  it('is blocked when the token is shown an empty list because it may not read states', async () => {
    seedProject(sandbox, 'canonical', { states: full });
    env.TF_VAR_gitlab_token_canonical = sandbox.gitlab('canonical').addToken({ role: 'reporter' }).secret;
    expect((await judge({}, null)).outcome).toBe('blocked workload-removed');
  });

  it("of an environment minds only its state, or any stray one if the pipeline is someone else's", async () => {
    seedProject(sandbox, 'canonical', { states: { production: stateWith(1), 'stage-eu': stateWith(1) } });
    const without = { environments: { staging: { enabled: false } } };
    expect((await judge({}, without)).outcome).toBe('flagged environment-removed');
    const external = { pipeline: 'external' };
    const { said } = await judge(external, { ...external, ...without });
    expect(said).toContain('`stage-eu` holds');
    expect(said).not.toContain('`production`');
  });
});

describe.each([
  [{ adopt: { accounts: { production: { runtime: 'web-legacy' } } } }],
  [{ adopt: true, pipeline: 'managed' }],
  [{ pipeline: 'external' }],
])('the removal of %j, whose states may not be in GitLab,', (entry) => {
  const empty = stateWith(0);

  it('is blocked without a state, until allow names it', async () => {
    seedProject(sandbox, 'canonical').state('staging');
    const { outcome, said } = await judge(entry, null);
    expect(outcome).toBe('blocked workload-removed');
    expect(said).toMatch(/no state for `staging`.*`production`[^]*its service accounts are deleted/);
    expect((await judge(entry, null, { allow: ['remove:web'] })).outcome).toBe('flagged workload-removed');
  });

  it('is blocked when its project is gone', async () => {
    env = sandbox.env;
    expect((await judge({}, null)).outcome).toBe('flagged workload-removed');
    expect((await judge(entry, null)).outcome).toBe('blocked workload-removed');
  });

  it('passes only once each environment has an empty state', async () => {
    seedProject(sandbox, 'canonical', { states: { staging: empty } });
    expect((await judge(entry, null)).said).toContain('no state for `production`');
    seedProject(sandbox, 'canonical', { states: { production: empty } });
    expect((await judge(entry, null)).outcome).toBe('flagged workload-removed');
  });

  it('is judged so for one environment too', async () => {
    const without = { ...entry, environments: { staging: { enabled: false } } };
    seedProject(sandbox, 'canonical', { states: { production: empty } });
    expect((await judge(entry, without)).verdicts).toMatchObject([{ level: 'blocked', allow: 'remove:web/staging' }]);
    seedProject(sandbox, 'canonical', { states: { staging: empty } });
    expect((await judge(entry, without)).outcome).toBe('flagged environment-removed');
  });
});

it('lets an external pipeline go whose one state, of another name, is empty', async () => {
  seedProject(sandbox, 'canonical', { states: { default: stateWith(0) } });
  expect((await judge({ pipeline: 'external' }, null)).outcome).toBe('flagged workload-removed');
});

describe('an allow entry', () => {
  it('overrules the block that it names, and is shown as having done so', async () => {
    const { verdicts } = await judge({}, null, { live: false, allow: ['remove:web'] });
    expect(verdicts).toMatchObject([{ level: 'flagged', overruled: true, allow: 'remove:web' }]);
  });

  it('overrules nothing else, and is reported as spent', async () => {
    const { outcome, said } = await judge({}, null, { live: false, allow: ['remove:web/staging'] });
    expect(outcome).toBe('blocked workload-removed, flagged allow-spent');
    expect(said).toContain('`remove:web/staging` overrules nothing');
  });
});

describe('the rest', () => {
  const rulesFor = async (base: object, head: object) =>
    (await review({ base: fleetOf(base), head: fleetOf(head) })).verdicts.map(({ level, rule, allow }) => [
      level,
      rule,
      allow,
    ]);

  it('sees no change in a fleet that has been stored as JSON', async () => {
    const head = fleet(TO_OPS);
    const result = await review({ base: JSON.parse(JSON.stringify(head)), head });
    expect(result).toEqual({
      blocked: false,
      live: false,
      workloads: { added: [], edited: [], removed: [] },
      verdicts: [],
    });
  });

  it('lets three workloads go at once, even if they are the whole fleet', async () => {
    const inventory = ['a', 'b', 'c'].map((name) => ({ name, project_id: 1 }));
    expect((await rulesFor({ inventory }, { inventory: [] })).map(([, rule]) => rule)).toEqual(
      Array(3).fill('workload-removed'),
    );
  });

  it("blocks moving the provisioner's state or identity project, and flags another runs_on", async () => {
    const changed = {
      state: { type: 'gcs', bucket: 'states', prefix: 'runway' },
      identity_project: 'other-project',
      runs_on: 'ops',
    };
    expect(await rulesFor({}, { platform: changed })).toEqual([
      ['blocked', 'state-moved', 'platform:state'],
      ['blocked', 'google-project-changed', 'identity-project:runway-identity'],
      ['flagged', 'runs-on-changed', undefined],
    ]);
  });

  it('blocks a reconciler that is swapped for another, but not one that comes or goes with its instance', async () => {
    const named = (reconciler: object) => ({ adopt: { accounts: { staging: { reconciler } } } });
    const before = named({ canonical: 'old-deployer' });
    const withOps = { ...named({ canonical: 'old-deployer', ops: 'ops-deployer' }), standby: ['ops'] };
    expect((await judge(before, named({ canonical: 'new-deployer' }))).outcome).toBe('blocked account-replaced');
    expect([(await judge(before, withOps)).outcome, (await judge(withOps, before)).outcome]).toEqual([
      'flagged standby-added',
      '',
    ]);
  });

  it('flags only access that is gained, whichever layer gives it', async () => {
    const base = fleetOf({ defaults: { members: ['alice', 'bob'] } });
    const head = fleetOf({
      defaults: { members: ['alice', 'carol'], groups: ['sre'], reconciler_roles: ['roles/dns.admin'] },
    });
    expect((await review({ base, head })).verdicts.flatMap(({ details }) => details)).toEqual([
      'Maintainer on `canonical`: `carol`.',
      'Maintainer on `canonical`: the Maintainers and Owners of `sre`. Other members keep their lower role, and cannot deploy.',
      'Reconciler in `staging`, `production`: `roles/dns.admin`.',
    ]);
  });

  it('flags adoption, and the change that lets the provisioner overwrite a pipeline', async () => {
    expect((await judge(null, { adopt: true })).outcome).toBe('flagged adopted');
    expect((await judge({ adopt: true }, { adopt: true, pipeline: 'managed' })).outcome).toBe(
      'flagged pipeline-managed',
    );
  });
});
