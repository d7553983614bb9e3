import { once } from 'node:events';
import { createServer } from 'node:http';
import { repositoryImage, repositoryName, serviceName } from '../../lib/fleet/service-names';
import { annotationsOf } from '../../lib/runtime/cloud-run/revisions';
import { CloudRunRuntime } from '../../lib/runtime/cloud-run/runtime';
import { finishRollout, rollOut } from '../../lib/runtime/rollout';
import { RunwayError } from '../../lib/support/errors';
import { REVISION } from '../../sandbox/google/run/settings';
import { useSandbox } from '../sandbox/calls';

/* The traffic steps on a bad day. Each test starts where Terraform's apply ends: the new revision has no traffic. */

const t = useSandbox();
const PROJECT = 'runway-staging';
const RUNTIME = `runtime@${PROJECT}.iam.gserviceaccount.com`;
const REGIONS = ['us-east1', 'europe-west1'];
const [US, EU] = REGIONS;

const serviceIn = (region) => t.sandbox.google.addService(serviceName(PROJECT, region, 'web'), RUNTIME);
const digestOf = (tag) => `sha256:${(tag === 'old' ? '1' : '2').repeat(64)}`;
const originOf = (tag) => ({
  image: `web:${tag}`,
  digest: digestOf(tag),
  by: 'alice',
  time: new Date(tag === 'old' ? 1 : 2).toISOString(),
});
const tagOf = (region, id) =>
  ['old', 'new'].find((tag) => digestOf(tag) === serviceIn(region).findRevision(id)!.digest);
const revisionOf = (region, tag) => serviceIn(region).revisions.find(({ digest }) => digest === digestOf(tag))!.id;
/** Each region's split, such as `old=75 new=25`. */
const serving = () =>
  REGIONS.map((region) =>
    Object.entries(serviceIn(region).serving)
      .map(([id, percent]) => `${tagOf(region, id)}=${percent}`)
      .join(' '),
  );
const ALL_OLD = ['old=100', 'old=100'];

async function makeRevision(region, tag, traffic?) {
  const { google } = t.sandbox;
  google.addRepository(repositoryName(PROJECT, region, 'web')).addImage({ path: 'app', digest: digestOf(tag), tag });
  const containers = [{ image: `${repositoryImage(PROJECT, region, 'web')}@${digestOf(tag)}` }];
  const template = { serviceAccount: RUNTIME, containers, annotations: annotationsOf(originOf(tag)) };
  await t.google(`PATCH /v2/${serviceIn(region).name}`, { template, traffic });
  google.settle();
}

/** Stands for the services' URLs: /REGION/health answers as the revision that the split picks. */
let broken: string[];
const urls = createServer((request, response) => {
  const region = /^\/(.*)\/health$/.exec(request.url!)![1];
  const answering = `${tagOf(region, serviceIn(region).route()!.id)} in ${region}`;
  response.writeHead(broken.includes(answering) ? 500 : 200).end();
});
const urlOf = (region) => `http://127.0.0.1:${urls.address().port}/${region}`;
beforeAll(() => once(urls.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void urls.close());

let said: string[];
let stored;
let stop: AbortController;
beforeEach(async () => {
  [said, broken, stored, stop] = [[], [], undefined, new AbortController()];
  for (const region of REGIONS) {
    jest.spyOn(serviceIn(region), 'uri', 'get').mockReturnValue(urlOf(region));
    await makeRevision(region, 'old');
    await makeRevision(region, 'new', [{ type: REVISION, revision: revisionOf(region, 'old'), percent: 100 }]);
  }
  t.sandbox.google.trafficLog.length = 0;
});

async function setUp({ strategy = 'legacy', onLine = jest.fn() } = {}) {
  const checks = [{ url: '/health', status: 200 }];
  const say = (line) => (said.push(line), onLine(line));
  const actor = { signal: stop.signal, print: say, warn: say };
  const service: any = { id: 'web', regions: REGIONS, strategy, steps: [25, 100] };
  const runtime = new CloudRunRuntime(PROJECT, service, t.sandbox.env);
  const rollout = {
    runtime,
    before: await runtime.read(),
    origins: Object.fromEntries(REGIONS.map((region) => [region, originOf('new')])),
    checks,
    checkOptions: { cwd: '.', env: {}, sleep: async () => {}, onLine: say },
    beforeMoving: async (shifts) => void (stored = shifts),
    afterReturning: () => (stored = undefined),
  };
  return { actor, runtime, rollout };
}

async function release(options?, changes = {}) {
  const { actor, rollout } = await setUp(options);
  return rollOut(actor, { ...rollout, ...changes });
}

async function nextJob() {
  const { actor, rollout } = await setUp();
  return finishRollout(actor, rollout, stored);
}

it('finds a broken revision through a URL while it has a quarter of the traffic', async () => {
  broken = [`new in ${EU}`];
  await expect(release()).rejects.toThrow(/failed its checks at 25%[^]*answered 500/);
  expect([serving(), stored]).toEqual([ALL_OLD, undefined]);
});

it('takes the traffic back without waiting for the checks of other regions', async () => {
  broken = [`new in ${US}`];
  await expect(release()).rejects.toThrow(`${urlOf(US)}/health answered 500`);
  expect(said.join()).not.toContain('Check passed');
});

it('takes back a region that had passed when a later one fails', async () => {
  broken = [`new in ${EU}`];
  await expect(release({ strategy: 'regional_rollout' })).rejects.toThrow(`at 25% in ${EU}`);
  expect(said).toContain(`Moved 100% of the traffic in ${US} to ${revisionOf(US, 'new')}`);
  expect(serving()).toEqual(ALL_OLD);
});

it('checks each region after its own steps, and all of them after the last', async () => {
  await release({ strategy: 'regional_rollout' });
  const checked = said.filter((line) => line.startsWith('Check passed'));
  expect(checked).toEqual([US, US, EU, US, EU].map((region) => `Check passed: ${urlOf(region)}/health`));
});

it('lets a release repair a revision that fails the checks', async () => {
  broken = [`old in ${US}`];
  await release();
  expect(said[0]).toContain('fails its check already');
  expect(serving()).toEqual(['new=100', 'new=100']);
});

it('does not pass a release that fails them too', async () => {
  broken = [`old in ${US}`, `new in ${US}`];
  await expect(release()).rejects.toThrow('failed its checks at 100%');
  expect(serving()).toEqual(ALL_OLD);
});

it('returns the traffic when the job is canceled', async () => {
  const onLine = (line) => line.startsWith('Check passed') && stop.abort(new RunwayError('Canceled.'));
  await expect(release({ onLine })).rejects.toThrow('Canceled.\nAll traffic is on the previous revision');
  expect([t.sandbox.google.trafficLog.length, serving()]).toEqual([4, ALL_OLD]);
});

it('moves nothing if it cannot first record that it will', async () => {
  const beforeMoving = () => Promise.reject(new RunwayError('GitLab is down.'));
  await expect(release({}, { beforeMoving })).rejects.toThrow('GitLab is down.');
  expect(t.sandbox.google.trafficLog).toEqual([]);
});

it('goes on after a lost reply', async () => {
  t.sandbox.traffic.inject({ method: 'PATCH' }, { reply: 'drop', takeEffect: true }, 1);
  await release();
  expect(serving()).toEqual(['new=100', 'new=100']);
});

describe('traffic that could not be returned in one region', () => {
  beforeEach(async () => {
    broken = [`new in ${EU}`];
    const onLine = (line) =>
      line.startsWith('Check passed') && t.sandbox.traffic.inject({ method: 'PATCH', path: EU }, { reply: 400 }, 1);
    await release({ onLine }).catch(({ message }) => said.push(message));
  });

  it('is returned in the other, and the error has the command to run', () => {
    expect(serving()).toEqual(['old=100', 'old=75 new=25']);
    expect(said.at(-1)).toContain(`--region=${EU} --to-revisions=${revisionOf(EU, 'old')}=100`);
    expect(said.at(-1)).not.toContain('All traffic is on the previous revision');
  });

  it('is returned by the next job, which leaves the other region alone', async () => {
    t.sandbox.traffic.reset();
    await nextJob();
    expect(serving()).toEqual(ALL_OLD);
    expect(t.sandbox.traffic.find({ method: 'PATCH' })).toHaveLength(1);
  });

  it('stays where it is, with a warning, if the previous revision has been deleted', async () => {
    const [service, old] = [serviceIn(EU), revisionOf(EU, 'old')];
    const { runtime } = await setUp();
    await runtime.setTraffic(EU, service.serving, { [revisionOf(EU, 'new')]: 100 });
    service.revisions = service.revisions.filter(({ id }) => id !== old);
    await nextJob();
    expect(said.at(-1)).toBe(`${old} has been deleted, so that traffic can't go back.`);
    expect(serving()).toEqual(['old=100', 'new=100']);
  });
});
