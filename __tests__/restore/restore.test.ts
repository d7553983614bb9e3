import { readStates } from '../../lib/backend/stack-state';
import { applyAllow } from '../../lib/guards/allow/overrule';
import { existingResources } from '../../lib/guards/rules/existing';
import { lookUpExisting, importsOf } from '../../lib/restore/restore';
import { revive } from '../../lib/restore/revive';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { fleetOf } from '../support/inventory';
import { synthesize } from '../support/synth';

const PATH = 'platform/runway/deployments/web';
const OURS = 'Managed by Runway. It deploys web.';
const stateAt = (serial: number) => JSON.stringify({ version: 4, serial, lineage: 'one' });

let sandbox: Sandbox;
const context = (env = {}) => ({ env: { ...sandbox.env, ...env }, cwd: '.', progress: () => {}, warn: () => {} });
beforeEach(async () => (sandbox = await startSandbox(fleetOf())));
afterEach(() => sandbox.stop());

function addProject(on: string, description?: string, branch = 'main') {
  const project = sandbox.gitlab(on).addProject(PATH);
  project.settings.description = description;
  project.commit({ 'README.md': '' }, { branch });
  return project;
}

/** `held` is the id of canonical's project, if the state has it. */
async function lookUp({ allow, ...entry }: any = {}, held?: number, ...others: object[]) {
  const fleet = fleetOf({ inventory: [{ name: 'web', project_id: 101, ...entry }], allow });
  const configs = synthesize(fleet);
  const project = {
    mode: 'managed',
    type: 'gitlab_project',
    name: 'web__project',
    instances: [{ attributes: { id: `${held}` } }],
  };
  const stacks = ['canonical', 'ops'].map((instance): any => ({
    instance,
    config: configs[instance],
    holds: () => true,
    state: { outputs: {}, resources: held && instance === 'canonical' ? [project, ...others] : [] },
  }));
  const existing = await lookUpExisting(fleet, stacks, context());
  const { verdicts } = applyAllow({ verdicts: existingResources(fleet, existing) } as any, fleet.allow);
  const rules = verdicts.map(({ level, rule }) => `${level} ${rule}`);
  const imports = (stack: string, revived = false) => importsOf(existing, stack, { revived }).map(({ id }) => id);
  const details = verdicts.flatMap((verdict) => verdict.details);
  return {
    rules,
    details,
    verdicts,
    imports,
    errors: existing.errors,
    revive: () => revive(fleet.platform.instances[0], stacks[0], existing, context()),
  };
}

describe('looking up what exists', () => {
  it('finds nothing for a new workload', async () => {
    const { rules, imports } = await lookUp();
    expect([rules, imports('canonical'), imports('ops')]).toEqual([[], [], []]);
  });

  it('leaves alone a project that once had the path', async () => {
    sandbox.gitlab('canonical').renameProject(addProject('canonical', OURS), `${PATH}-old`);
    expect((await lookUp()).imports('canonical')).toEqual([]);
  });

  it('takes in what a killed deploy made and never recorded', async () => {
    const project = addProject('canonical', OURS);
    project.setVariable('RUNWAY_REGIONS', 'x', { environment_scope: 'staging' });
    project.setVariable('SAME', '${x}');
    const email = `${fleetOf().workloads[0].environments[0].runtimeAccount}@runway-staging.iam.gserviceaccount.com`;
    sandbox.google.addAccount(email).description = OURS;

    const { rules, imports } = await lookUp({ variables: { SAME: '${x}' } }, project.id);
    expect(rules).toEqual(['flagged restored']);
    expect(imports('canonical').sort()).toEqual([
      `${project.id}:RUNWAY_REGIONS:staging`,
      `${project.id}:SAME:*`,
      `projects/runway-staging/serviceAccounts/${email}`,
    ]);
  });

  it('overwrites a variable that was set by hand only with adopt', async () => {
    const project = addProject('canonical', OURS);
    project.setVariable('KEY', 'the only copy');
    expect((await lookUp({ variables: { KEY: 'new' } }, project.id)).rules).toEqual(['blocked exists-unmanaged']);
    expect((await lookUp({ variables: { KEY: 'new' }, adopt: true }, project.id)).rules).toEqual(['flagged adopted']);
  });

  it('names an entry that takes over a hand-set variable, and no other', async () => {
    const project = addProject('canonical', OURS);
    for (const key of ['KEY', 'OTHER']) project.setVariable(key, 'the only copy');
    const { verdicts } = await lookUp({ variables: { KEY: 'new' } }, project.id);
    expect(verdicts).toEqual([expect.not.objectContaining({ fix: expect.anything() })]);
    const allow = [verdicts[0].allow];
    const taken = await lookUp({ variables: { KEY: 'new' }, allow }, project.id);
    expect(taken.verdicts).toMatchObject([{ level: 'flagged', overruledBy: 'variable:web/KEY' }]);
    expect(taken.imports('canonical')).toEqual([`${project.id}:KEY:*`]);
    expect((await lookUp({ variables: { KEY: 'new', OTHER: 'new' }, allow }, project.id)).rules).toContain(
      'blocked exists-unmanaged',
    );
  });

  it('keeps the managed pipeline in the fix for an account that was made by hand', async () => {
    const { id } = addProject('canonical', OURS);
    sandbox.google.addAccount(
      `${fleetOf().workloads[0].environments[0].runtimeAccount}@runway-staging.iam.gserviceaccount.com`,
    );
    expect((await lookUp({}, id)).verdicts[0].fix).toBe('- name: web\n  adopt: true\n  pipeline: managed');
    expect((await lookUp({ adopt: true, pipeline: 'managed' }, id)).rules).toEqual(['flagged adopted']);
  });

  it('refuses a rename that differs only by case, which would archive the project that it imports', async () => {
    const { id } = addProject('canonical', OURS);
    expect((await lookUp({ name: 'Web' }, id)).rules).toEqual(['blocked taken-while-removed']);
    expect((await lookUp({ name: 'Web' })).rules).toEqual(['flagged restored']);
  });

  it('refuses to adopt an account that any stack is about to delete, and says how to keep it', async () => {
    const email = 'kept-account@runway-staging.iam.gserviceaccount.com';
    sandbox.google.addAccount(email);
    const held = {
      mode: 'managed',
      type: 'google_service_account',
      name: 'web__runtime-staging',
      instances: [{ attributes: { id: `projects/runway-staging/serviceAccounts/${email}` } }],
    };
    const adopt = { accounts: { staging: { reconciler: { ops: 'kept-account' } } } };
    const { rules, details } = await lookUp({ name: 'site', deploy_in_ops: true, adopt }, 1, held);
    expect(rules).toEqual(['blocked taken-while-removed']);
    expect(details).toContainEqual(
      expect.stringContaining('`terraform state rm google_service_account.web__runtime-staging` in stack `canonical`'),
    );
  });

  it("does not take a project for the one that has its id in another instance's state", async () => {
    const { id } = addProject('ops', OURS);
    expect((await lookUp({ standby: ['ops'] }, id)).rules).toEqual(['flagged restored']);
  });

  it('refuses to adopt a project that has no branch main', async () => {
    addProject('canonical', undefined, 'master');
    expect((await lookUp({ adopt: true })).rules).toEqual(['blocked adoption-lacks-branch']);
  });

  it('refuses to adopt on canonical a workload whose states are on an instance that it does not declare', async () => {
    addProject('ops').state('staging').put(stateAt(3));
    expect((await lookUp({ adopt: true })).rules).toEqual(['blocked home-behind']);
    expect((await lookUp({ adopt: true, deploy_in_ops: true })).rules).toEqual(['flagged adopted']);
  });

  it('refuses a former home that is fenced, unless a move to it is declared', async () => {
    const former = addProject('ops', OURS);
    former.archived = true;
    former.state('staging').put(stateAt(42)).lockAs(sandbox.gitlab('ops').deployer.user, 'runway-fence:web');
    const { id } = addProject('canonical', OURS);
    expect((await lookUp({ deploy_in_ops: true }, id)).rules).toContain('blocked home-fenced');

    const { rules, imports } = await lookUp({ deploy_in_ops: true, migrating_from: 'canonical' }, id);
    expect([rules, imports('ops')]).toEqual([['flagged restored'], [`${former.id}`]]);
  });

  it('imports a deleted identity pool only once a deploy has undeleted it', async () => {
    const name = 'projects/runway-identity/locations/global/workloadIdentityPools/runway-canonical';
    const pool: any = { name, description: OURS, state: 'DELETED' };
    sandbox.google.project('runway-identity').identity.set('runway-canonical', pool);
    const found = await lookUp();
    expect([found.imports('canonical'), pool.state]).toEqual([[], 'DELETED']);
    await found.revive();
    expect([found.imports('canonical', true), pool.state]).toEqual([[name], 'ACTIVE']);
  });

  it('fails, rather than finds nothing, when Google refuses to say', async () => {
    sandbox.traffic.inject({ service: 'google', path: 'runway-canonical/providers' }, { reply: 403, delayMs: 300 });
    expect((await lookUp()).errors).toMatchObject([
      {
        instance: 'canonical',
        workload: undefined,
        error: { status: 403, message: expect.stringContaining('runway doctor') },
      },
    ]);
  });
});

describe("reading a stack's state", () => {
  const fleet = fleetOf();

  it('never takes a project that the token cannot see for a first deploy', async () => {
    const stranger = sandbox.gitlab('ops').addToken({ username: 'stranger' }).secret;
    expect((await readStates(fleet, context())).get('canonical')!.resources).toEqual([]);
    await expect(readStates(fleet, context({ TF_HTTP_PASSWORD: stranger }))).rejects.toThrow(/TF_HTTP_PASSWORD/);
  });

  it('refuses one that is encrypted', async () => {
    sandbox.gitlab('ops').project('platform/runway/provisioner').state('ops').put('{"serial":1,"encrypted_data":"x"}');
    await expect(readStates(fleet, context())).rejects.toThrow(/encrypted/);
  });
});
