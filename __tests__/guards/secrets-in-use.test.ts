import { parse } from 'yaml';
import { environmentFile } from '../../lib/generated/environment-file';
import { reviewCommit } from '../../lib/guards/review-change';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { serveRevision } from '../secrets/support';
import { fleetOf } from '../support/inventory';
import { serviceInventory, withService } from '../support/service-fleet';
import { resourcesOf, synthesize } from '../support/synth';
import { contextWith, planningEnv, seedProject } from './support';

const regions = ['us-east1', 'europe-west1'];
const allow = ['delete-secret:web/staging/API_KEY'];
const fleetWith = (keys: object, more = {}) =>
  fleetOf(serviceInventory([withService('web', { regions, ...keys })], more));
const using = fleetWith({ service: { secrets: ['API_KEY'] } });
const keeping = fleetWith({ service: { kept_secrets: ['API_KEY'] } });

let sandbox: Sandbox;
beforeEach(async () => {
  sandbox = await startSandbox(using);
  seedProject(sandbox, 'canonical');
  for (const region of regions) serveRevision(sandbox, { region, secrets: { API_KEY: 1 } });
});
afterEach(() => sandbox.stop());

async function blocks(base, head) {
  const { verdicts } = await reviewCommit({ base, head }, contextWith(planningEnv(sandbox)));
  return verdicts.filter(({ level }) => level === 'blocked');
}

it.each([{}, { approval: true }, { change_lock: 'Sale' }])(
  'no `allow` entry deletes a secret that the serving release needs, with %j',
  async (keys) => {
    const found = await blocks(using, fleetWith(keys, { allow }));
    expect(found).toMatchObject([{ rule: 'secret-in-use', stops: 'workload' }]);
    expect(found[0].allow).toBeUndefined();
  },
);

it('prints a fix that takes the secret from the next release, and keeps it with its grants', async () => {
  const [{ fix }] = await blocks(using, fleetWith({}));
  const fixed = fleetWith(parse(fix!));
  expect(await blocks(using, fixed)).toEqual([]);
  const addresses = (fleet) => Object.keys(resourcesOf(synthesize(fleet).canonical));
  expect(addresses(fixed)).toEqual(addresses(using));
  const fileOf = ({ workloads: [web] }) => environmentFile(web, web.environments[0], 'canonical');
  expect(fileOf(fixed as any)).toBe(fileOf(fleetWith({}) as any));
});

it('deletes a kept secret, with its entry, once no revision with any traffic in any region uses it', async () => {
  const rules = async (more = { allow }) => (await blocks(keeping, fleetWith({}, more))).map(({ rule }) => rule);
  serveRevision(sandbox, { region: 'us-east1' });
  expect(await rules()).toEqual(['secret-in-use']);
  serveRevision(sandbox, { region: 'europe-west1', percent: 99 });
  expect(await rules()).toEqual(['secret-in-use']);
  serveRevision(sandbox, { region: 'europe-west1' });
  expect([await rules({ allow: [] }), await rules()]).toEqual([['secret-removed'], []]);
});

it('lets the secret go with the last service that uses it', async () => {
  serveRevision(sandbox, { region: 'us-east1' });
  const both = [...allow, 'delete-service:web/staging/europe-west1'];
  expect(await blocks(using, fleetWith({ regions: ['us-east1'] }, { allow: both }))).toEqual([]);
});

it('keeps the secret if Cloud Run does not say what serves', async () => {
  sandbox.traffic.inject({ service: 'google', path: '/services/' }, { reply: 403 });
  expect(await blocks(keeping, fleetWith({}, { allow }))).toMatchObject([
    { rule: 'secret-in-use', details: [expect.stringMatching(/^Unverified/), expect.anything()] },
  ]);
});
