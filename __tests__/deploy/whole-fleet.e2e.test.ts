import { setTimeout } from 'node:timers/promises';
import { inventoryData } from '../support/inventory';
import { serviceInventory, withService } from '../support/service-fleet';
import { createWorld, type World } from '../support/world';

/* Two deploys in one folder, and `cdktf destroy`, on a fleet with two instances. */

const fleet = (more = {}, allow: string[] = []) =>
  serviceInventory(
    [withService('web', { project_ids: { ops: 7 }, deploy_from: 'ops', service: { secrets: ['API_KEY'] }, ...more })],
    {
      allow,
    },
  );

let world: World;
const project = () => world.gitlab('ops').project('platform/runway/deployments/web');
const destroy = (...stacks: string[]) => world.cdktf(['destroy', ...stacks, '--auto-approve']);

beforeAll(async () => {
  world = await createWorld(fleet());
  await world.runway(['deploy']).ok();
  for (const secret of world.sandbox.google.secrets.values()) secret.addVersion('a value');
});
beforeEach(() => world.sandbox.traffic.reset());
afterAll(() => world.close());

it('has each of two deploys that start together in one folder apply its own inventory, or fail', async () => {
  const written: unknown[] = [];
  world.sandbox.traffic.after(({ method, path, service }) => {
    if (service === 'ops' && method !== 'GET' && path.includes('/variables'))
      written.push(project().variable('BY')?.value);
  });
  const names = ['first', 'second'];
  const results = await Promise.all(
    names.map(async (BY, index) => {
      world.write(`../${BY}.json`, JSON.stringify(inventoryData(fleet({ variables: { BY } }))));
      await setTimeout(index * 500);
      return world.runway(['deploy', '--changed', '--inventory', `../${BY}.json`]);
    }),
  );
  const done = names.filter((_, index) => results[index].exitCode === 0);
  expect(done).not.toEqual([]);
  expect(written.sort()).toEqual(done);
  for (const { exitCode, stderr } of results) if (exitCode !== 0) expect(stderr).toContain('has been locked by');
});

it.each([
  ['canonical', ['canonical', '--ignore-missing-stack-dependencies'], 'destroy:ops'],
  ['ops', ['*'], 'destroy:canonical'],
])('refuses to destroy %s before anything changes, and gives the allow entry', async (stack, args, allowed) => {
  await world.setInventory(fleet({}, [allowed]));
  const { exitCode, output } = await destroy(...args);
  expect(exitCode).toBe(1);
  expect(output.replace(/[\s│]+/g, ' ')).toMatch(new RegExp(`allow list has (${stack} )*destroy:${stack}`));
  const writes = world.sandbox.traffic.log.filter(
    ({ method, path }) => !['GET', 'CONNECT'].includes(method) && !/\/lock$|:getIamPolicy$|\/graphql$/.test(path),
  );
  expect(writes).toEqual([]);
});

it('destroys the stacks that allow names', async () => {
  await world.setInventory(fleet({}, ['destroy:canonical', 'destroy:ops']));
  await destroy('*').ok();
  const { services, secrets } = world.sandbox.google;
  expect([services.size, secrets.size, project().archived]).toEqual([0, 0, true]);
});
