import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { credentialsFor } from '../../sandbox/proxy';
import { createWorld, type World } from '../support/world';
import { deploymentByHand } from './deployment';
import { appIn, moduleRepository } from './repository';

/* What a release of modules is made of: the image's digest, the file and the providers. */

const { folder, pin } = moduleRepository();
const IMAGE = { $runway: 'image' };
let world: World;

beforeAll(async () => {
  world = await createWorld();
});
afterAll(async () => {
  await world.close();
  rmSync(folder, { recursive: true });
});

describe('modules that take the image', () => {
  const keys = (tier: string) => ({
    modules: { app: pin('app', { settings: { image: IMAGE, tier } }), bundle: pin('bundle') },
  });
  let web: ReturnType<typeof deploymentByHand>;
  let main: string, first: string;

  it('get its digest, and a module that keeps its own path is not replaced by the next release', async () => {
    web = deploymentByHand(world, 'web', keys('passed'));
    main = web.image('main');
    first = await world.sandbox.registry.push(main);
    await web.job(`apply staging --image ${main}`).ok();
    const second = await world.sandbox.registry.push(main);
    const { stdout } = await web.job(`apply staging --image ${main}`).ok();
    expect(stdout).toContain('Deployed staging: 0 added, 1 changed, 0 destroyed');
    expect(appIn(web.project).settings.image).toBe(`${main}@${second}`);
  });

  it('go back to the earlier build with the file that passed, and not the one that is pending', async () => {
    web.provision(keys('pending'));
    await web.job('apply staging', { RUNWAY_ROLLBACK: 'true' }).ok();
    expect(appIn(web.project).settings).toEqual({ image: `${main}@${first}`, tier: 'passed' });
  });
});

it('gives production the provider that passed in staging, and takes a newer one only with a new pin', async () => {
  const keys = (version: string) => ({ modules: { any: pin('provider', {}, { version, allow_major: 2 }) } });
  const { job, provision } = deploymentByHand(world, 'providers', keys('v1.0.0'));
  const chosen = async (args: string) => /^Provider \S+\/google (.*)$/m.exec((await job(args).ok()).stdout)?.[1];

  const tried = await chosen('apply staging');
  expect(tried).toMatch(/^6\./);
  world.sandboxEnv.servePins({ google: '7.0.0' });
  expect(await chosen('plan production')).toBe(tried);
  provision(keys('v2.0.0'));
  expect(await chosen('plan staging')).toBe(`7.0.0, in place of ${tried}`);
});

it("has Terraform, git and crane trust the runner's private certificate authority", async () => {
  const gitlab = world.gitlab('canonical');
  const front = createServer(credentialsFor('localhost'), (socket) =>
    pipeline(socket, connect(Number(new URL(gitlab.address).port), '127.0.0.1'), socket, () => {}),
  );
  await once(front.listen(0, '127.0.0.1'), 'listening');
  const url = `https://localhost:${(front.address() as AddressInfo).port}`;

  const modules = gitlab.addProject('tools/modules');
  modules.commit({ 'app/main.tf': 'variable "image" {}\nresource "terraform_data" "app" { input = [var.image] }' });
  modules.tag('v1.0.0');
  const app = { source: `git::${url}/tools/modules.git//app`, version: 'v1.0.0', inputs: { image: IMAGE } };
  const { project, job, image } = deploymentByHand(world, 'private', { modules: { app } });
  modules.allowList.add(project);
  const digest = await world.sandbox.registry.push(image('1'));

  await job(`apply staging --image ${image('1')}`, {
    CI_API_V4_URL: `${url}/api/v4`,
    // The sandbox's authority has signed the registry's certificate too.
    CI_SERVER_TLS_CA_FILE: world.env.SSL_CERT_FILE,
    SSL_CERT_FILE: undefined,
    NODE_EXTRA_CA_CERTS: undefined,
  })
    .ok()
    .finally(() => front.close());
  expect(appIn(project)).toEqual([`${image('1')}@${digest}`]);
});
