import { describeGrant } from '../../lib/access/grants';
import { findUndeclared } from '../../lib/access/undeclared';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { contextWith, planningEnv } from '../guards/support';
import { fleetOf } from '../support/inventory';
import { network, serviceInventory } from '../support/service-fleet';
import { apply, EVERYTHING, fleetWith, stackOf, WEB } from './support';

const fleet = fleetWith(EVERYTHING);
let sandbox: Sandbox;
let state: any;
beforeEach(async () => {
  sandbox = await startSandbox(fleet);
  state = apply(sandbox, stackOf(fleet).config);
});
afterEach(() => sandbox.stop());

const gitlab = () => sandbox.gitlab('canonical');
const web = () => gitlab().project(WEB);

async function undeclared(declared = fleet) {
  const found = await findUndeclared(stackOf(declared, state), fleet.platform, contextWith(planningEnv(sandbox)));
  return found.map(({ workload, grant }) => `${workload}: ${describeGrant(grant)}`);
}

it('finds nothing in a fresh fleet, with four requests for a project and one for a policy', async () => {
  expect(await undeclared()).toEqual([]);
  const { accounts, services, repositories, secrets } = sandbox.google;
  expect(sandbox.traffic.count({ service: 'canonical' })).toBe(8);
  expect(sandbox.traffic.count({ service: 'google' })).toBe(
    accounts.size + services.size + repositories.size + secrets.size,
  );
});

it('names a member, a share and allow-list entries that were added by hand', async () => {
  const group = gitlab().addGroup('others');
  web().members.set(gitlab().addUser('carol'), 30);
  web().shares.set(group, 30);
  web().allowList.add(gitlab().project(102));
  web().groupAllowList.add(group);
  expect(await undeclared()).toEqual([
    `web: the member \`carol\` of \`${WEB}\``,
    `web: the share of \`${WEB}\` with the group \`others\``,
    `web: the project \`102\` on the job token allow-list of \`${WEB}\``,
    `web: the group \`${group.id}\` on the job token allow-list of \`${WEB}\``,
  ]);
  expect(await undeclared(fleetOf(serviceInventory([network])))).toEqual([]);
});

it.each(['accounts', 'services', 'repositories', 'secrets'] as const)('names public access to %s', async (kind) => {
  const [name, { policy }] = [...sandbox.google[kind]].find(([each]) => each.includes('web'))!;
  for (const member of ['allUsers', 'allAuthenticatedUsers', 'user:carol@example.com'])
    policy.grant('roles/viewer', member);
  expect(await undeclared()).toEqual(
    ['allUsers', 'allAuthenticatedUsers'].map((member) =>
      expect.stringMatching(`^web: .*\`${member}\` on .*${name}\`$`),
    ),
  );
});

it.each([
  ['services', 'roles/run.developer', 1],
  ['repositories', 'roles/artifactregistry.writer', 1],
  ['services', 'roles/run.invoker', 0],
  ['secrets', 'roles/secretmanager.secretVersionAdder', 0],
] as const)('of a person who is no operator, on %s with %s, names %i', async (kind, role, found) => {
  [...sandbox.google[kind]].find(([each]) => each.includes('web'))![1].policy.grant(role, 'user:carol@example.com');
  expect(await undeclared()).toEqual(Array(found).fill(expect.stringContaining(`\`${role}\` of \`user:carol@`)));
});

it('leaves to the plan what the state holds, also after a rename', async () => {
  Object.assign(gitlab().addUser('alice'), { username: 'alice2' });
  gitlab().renameProject(web(), `${WEB}-old`);
  expect(await undeclared(fleetWith())).toEqual([]);
});

it("passes over the project's bots, and its creator while that is an Owner of the group", async () => {
  const creator = gitlab().addToken({ username: 'creator', role: 'owner' }).user;
  web().settings.creator_id = creator.id;
  web()
    .members.set(creator, 50)
    .set(gitlab().addUser(`project_${web().id}_bot_4ffca233`), 40);
  expect(await undeclared()).toEqual([]);
  creator.role = 0;
  expect(await undeclared()).toEqual([`web: the member \`creator\` of \`${WEB}\``]);
});

it('passes over what is deleted, and fails for what it cannot read', async () => {
  gitlab().deleteProject(web());
  sandbox.google.services.clear();
  expect(await undeclared()).toEqual([]);
  sandbox.traffic.inject({ path: ':getIamPolicy' }, { reply: 403 });
  await expect(undeclared()).rejects.toThrow('403');
});
