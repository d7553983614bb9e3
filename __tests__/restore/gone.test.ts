import { gitlabClients } from '../../lib/gitlab/client';
import { Google } from '../../lib/google/client';
import { runInventoryRules } from '../../lib/guards/review';
import { goneResources } from '../../lib/guards/rules/gone';
import { positionOfSetting } from '../../lib/inventory/positions';
import { assess } from '../../lib/migration/phase';
import { findGone } from '../../lib/restore/gone';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { contextWith, ON_OPS, seedMoved, seedProject, TO_OPS, web } from '../guards/support';
import { fleetOf, inventoryData, readFiles } from '../support/inventory';

const fleet = fleetOf({ inventory: [web(ON_OPS)] });
const CUSTOMER = 'deployer@acme-prod.iam.gserviceaccount.com';

let sandbox: Sandbox;
beforeEach(async () => (sandbox = await startSandbox(fleet)));
afterEach(() => sandbox.stop());

const resource = (type: string, name: string, attributes: object) => ({
  mode: 'managed',
  type,
  name,
  instances: [{ attributes }],
});
const held = ({ id, name }: any) => resource('gitlab_project', `${name}__project`, { id: String(id) });

async function verdicts(instance: string, resources: any[], { env = {}, workloads = ['web'], config = {} } = {}) {
  const all = { ...sandbox.env, ...env };
  const stack = { instance, config, state: { outputs: {}, resources }, workloads: new Set(workloads) };
  const gone = await findGone(
    fleet,
    [stack],
    gitlabClients(fleet.platform.instances, { env: all }),
    new Google(all),
    (_instance, _workload, work) => work(),
  );
  const verdicts = goneResources(fleet, { gone } as any);
  for (const { level, stops } of verdicts) expect(stops).toBe(level === 'blocked' ? 'workload' : undefined);
  return verdicts.map(({ level, rule, allow }) => [level, rule, allow].join(' ').trim());
}

/** The environment with a token for ops that is a member of nothing. */
function asOutsider() {
  const { deployer } = sandbox.gitlab('ops');
  const variable = Object.keys(sandbox.env).find((name) => sandbox.env[name] === deployer.secret)!;
  return { [variable]: sandbox.gitlab('ops').addToken().secret };
}

describe('a deployment project in the state', () => {
  it.each([
    ['ops', 'deleteProject', 'blocked home-deleted recreate:web'],
    ['ops', 'markForDeletion', 'blocked home-deleted recreate:web'],
    ['canonical', 'deleteProject', 'flagged standby-deleted'],
  ] as const)('on %s, after %s: %s', async (instance, how, verdict) => {
    const project = seedProject(sandbox, instance);
    const resources = [held(project)];
    sandbox.gitlab(instance)[how](project);
    expect(await verdicts(instance, resources)).toEqual([verdict]);
  });

  it('is not deleted when it is renamed or archived', async () => {
    const project = seedProject(sandbox, 'ops');
    project.archived = true;
    sandbox.gitlab('ops').renameProject(project, `${project.path}-old`);
    expect(await verdicts('ops', [held(project)])).toEqual([]);
  });

  it('is not taken for deleted by a token that lost its access', async () => {
    expect(await verdicts('ops', [held(seedProject(sandbox, 'ops'))], { env: asOutsider() })).toEqual([
      'blocked project-hidden',
    ]);
  });

  it('costs one request for a hundred, and none out of scope', async () => {
    const workloads = Array.from({ length: 250 }, (_, index) => `w${index}`);
    const projects = workloads.map((workload) => seedProject(sandbox, 'ops', { workload }));
    await verdicts('ops', projects.map(held), { workloads });
    expect(sandbox.traffic.log).toHaveLength(3);
    sandbox.gitlab('ops').deleteProject(projects[0]!);
    await verdicts('ops', projects.map(held), { workloads: ['w1'] });
    expect(sandbox.traffic.log).toHaveLength(4);
  });
});

describe('what a workload leaves in Google', () => {
  const attributes = { project: 'runway-staging' };
  const account = resource('google_service_account', 'web__runtime', attributes);
  const grant = resource('google_service_account_iam_member', 'web__grant', {
    service_account_id: `projects/-/serviceAccounts/${CUSTOMER}`,
  });

  it('is forgotten unasked only while Google says that the project was deleted', async () => {
    const project = sandbox.google.project('runway-staging');
    expect(await verdicts('ops', [account])).toEqual([]);
    project.deleteRequested = true;
    expect(await verdicts('ops', [account])).toEqual(['flagged parent-deleted']);
    sandbox.google.purgeProject(project);
    expect(await verdicts('ops', [account])).toEqual(['blocked parent-unreadable forget:web/runway-staging']);
  });

  it('is not asked about while the workload keeps something there', async () => {
    const config = { resource: { google_service_account: { web__runtime: attributes } } };
    expect([await verdicts('ops', [account], { config }), sandbox.traffic.log]).toEqual([[], []]);
  });

  it("needs an entry when a customer's account answers 403", async () => {
    const customer = sandbox.google.addAccount(CUSTOMER);
    expect(await verdicts('ops', [grant])).toEqual([]);
    sandbox.google.deleteAccount(customer);
    expect(await verdicts('ops', [grant])).toEqual([`blocked parent-unreadable forget:web/${CUSTOMER}`]);
  });
});

describe('removing a workload', () => {
  const isBlocked = async (base = fleet, env = {}) =>
    (await runInventoryRules({ base, head: fleetOf({ inventory: [] }) }, contextWith({ ...sandbox.env, ...env })))
      .blocked;

  it('passes if its project was never made, or was deleted', async () => {
    expect(await isBlocked()).toBe(false);
    const home = seedMoved(sandbox);
    expect(await isBlocked()).toBe(true);
    sandbox.gitlab('ops').markForDeletion(home);
    expect(await isBlocked()).toBe(false);
  });

  it('is blocked if the project is only hidden or renamed', async () => {
    const home = seedMoved(sandbox);
    expect(await isBlocked(fleet, asOutsider())).toBe(true);
    sandbox.gitlab('ops').renameProject(home, `${home.path}-old`);
    expect(await isBlocked()).toBe(true);
  });

  it('is blocked if only the source of its move is gone', async () => {
    seedMoved(sandbox);
    sandbox.gitlab('canonical').deleteProject(sandbox.gitlab('canonical').project('platform/runway/deployments/web'));
    expect(await isBlocked(fleetOf({ inventory: [web(TO_OPS)] }))).toBe(true);
  });
});

it('finds the line of a member who comes from the defaults', () => {
  const data = inventoryData({ defaults: { members: ['bob', 'Alice'] } });
  const line =
    JSON.stringify(data, null, 2)
      .split('\n')
      .findIndex((text) => text.includes('Alice')) + 1;
  const position = positionOfSetting(readFiles({ 'inventory.json': data }), 'web', {
    keys: ['members'],
    value: 'alice',
  });
  expect(position).toContain(`inventory.json:${line}:`);
});

it('does not advise a move from a home variable that was edited by hand', () => {
  const project: any = {
    instance: 'canonical',
    role: 'home',
    found: 'active',
    names: 'paused',
    states: [],
    backups: [],
  };
  const { next } = assess({ name: 'web', home: 'canonical' }, [project]);
  expect(next).toContain('set it back to `canonical`');
  expect(next).not.toContain('migrating_from: paused');
});
