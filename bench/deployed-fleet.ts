import { createWorld, type World } from '../__tests__/support/world';
import { FleetHistory } from '../lib/backend/history';
import { addressOf } from '../lib/backend/stack-state';
import { codeDigest } from '../lib/cdktf/code-digest';
import { accountEmail } from '../lib/fleet/accounts';
import type { ResolvedWorkload } from '../lib/fleet/fleet';
import { encodeRecord, FLEET_OUTPUT } from '../lib/fleet/record';
import { GUARDS, workloadOfAddress } from '../lib/terraform/addresses';

export function entries(size: number) {
  return Array.from({ length: size }, (_, index) => ({
    name: `service-${String(index).padStart(4, '0')}`,
    project_id: 101,
    members: ['alice'],
    reconciler_roles: ['roles/run.developer'],
    variables: { LOG_LEVEL: 'info' },
  }));
}

function accountsOf({ environments }: ResolvedWorkload) {
  return environments.flatMap(({ runtimeAccount, reconcilerAccounts, googleProject }) =>
    [runtimeAccount, reconcilerAccounts.canonical!].map((id) => ({ id, email: accountEmail(id, googleProject) })),
  );
}

/** Copies a deployed workload in the stand-ins, and gives the function that renames any data in the same way. */
function copy(world: World, from: ResolvedWorkload, to: ResolvedWorkload): <T>(data: T) => T {
  const { google } = world.sandbox;
  const source = world.gitlab('canonical').project(from.placements[0]!.projectPath);
  const project = world.gitlab('canonical').addProject(to.placements[0]!.projectPath);
  const names = new Map([
    ...accountsOf(from).map(({ id }, index) => [id, accountsOf(to)[index]!.id] as const),
    [from.name, to.name],
    [String(source.id), String(project.id)],
  ]);
  const pattern = new RegExp(`(?<!\\d)(${[...names.keys()].join('|')})(?!\\d)`, 'g');
  const renamed = <T>(data: T): T => JSON.parse(JSON.stringify(data).replace(pattern, (name) => names.get(name)!));

  const files = [...source.repository.resolve('main')!.files].map(([path, bytes]) => [path, bytes.toString()]);
  project.commit(renamed(Object.fromEntries(files)));
  Object.assign(project.settings, renamed(source.settings));
  project.variables.push(...renamed(source.variables));
  source.members.forEach((role, user) => project.members.set(user, role));
  source.allowList.forEach((caller) => caller !== source && project.allowList.add(caller));

  for (const { email } of accountsOf(from)) {
    const { displayName, description, policy, project: owner } = google.account(email);
    const account = Object.assign(google.addAccount(renamed(email)), renamed({ displayName, description }));
    account.policy.bindings = renamed(policy.bindings);
    for (const role of owner.policy.rolesOf(`serviceAccount:${email}`))
      owner.policy.grant(role, `serviceAccount:${account.email}`);
  }
  return renamed;
}

/**
 * A world with `size` workloads on canonical, as a deploy would leave it. A real first deploy of that many takes far
 * longer than the measurements, so one is deployed and the rest are copies of it, in the stand-ins and in the state.
 * The caller proves them exact: a full plan must find nothing to change in them.
 */
export async function deployedFleet(size: number): Promise<{ world: World; resources: number }> {
  const world = await createWorld({ inventory: entries(1) }, { tuning: {} });
  try {
    await world.deploy().ok();
    await world.setInventory({ inventory: entries(size) });
    const { fleet } = world;
    const [first, ...rest] = fleet.workloads;

    const stored = world.gitlab('ops').project('platform/runway/provisioner').state('canonical');
    const state = JSON.parse(stored.latest!.bytes!.toString());
    const own = state.resources.filter(({ type, name }: any) => workloadOfAddress(`${type}.${name}`));
    for (const workload of rest) state.resources.push(...copy(world, first!, workload)(own));
    const empty = new FleetHistory(new Map(), await codeDigest({ cwd: world.folder, env: world.env }));
    state.outputs[FLEET_OUTPUT].value = encodeRecord(
      empty.nextRecord('canonical', empty.revisionsOf(fleet), new Map()),
    );
    // As after a real deploy, the data source has the fleet and the record too, and the platform's revision waits for all.
    const { attributes } = state.resources.find(({ name }: any) => name === GUARDS.name).instances[0];
    [attributes.query.fleet, attributes.result.record] = [JSON.stringify(fleet), state.outputs[FLEET_OUTPUT].value];
    const [platform] = state.resources.find(({ name }: any) => name === 'platform_runway-revision').instances;
    platform.dependencies = state.resources.map(addressOf).filter((address: string) => !address.includes('.platform_'));
    stored.put(JSON.stringify({ ...state, serial: state.serial + 1 }, null, 2));
    return { world, resources: own.length * size };
  } catch (error) {
    await world.close();
    throw error;
  }
}
