import { serviceId, serviceName } from '../../lib/fleet/service-names';
import { orderDecision } from '../../lib/reconcile/order';
import { keptImage, knownDigest } from '../../lib/reconcile/service/digest';
import { servicesIn, withoutFormerServices } from '../../lib/runtime/cloud-run/forget';
import { samplesAt, servingRevision, stepsOf, trafficAt } from '../../lib/runtime/steps';
import { manifestWith } from '../reconcile/fixtures';

const reconciler = { version: '1.1.0' };
const withService = (keys = {}) => manifestWith({ reconciler, regions: ['us-east1'], service: {}, ...keys });

describe('the steps of a rollout', () => {
  const shift = (region, from = 'old') => ({ region, from, to: 'new' });
  const facts = { strategy: 'legacy', steps: [25, 100], shifts: [shift('us'), shift('eu')], firstIn: [] };

  it.each([
    ['move every region together', {}, '25 us+eu, 100 us+eu'],
    ['finish one region before the next', { strategy: 'regional_rollout' }, '25 us, 100 us, 25 eu, 100 eu'],
    ['leave out a region that has the revision', { shifts: [shift('us', 'new'), shift('eu')] }, '25 eu, 100 eu'],
    ['are none when nothing is new', { shifts: [shift('us', 'new')] }, ''],
    ['share no traffic with the placeholder', { firstIn: ['eu'] }, '100 eu, 25 us, 100 us'],
    ['are one for a rollback', { strategy: 'regional_rollout', rollback: true }, '100 us+eu'],
  ])('%s', (_, change, expected) => {
    const steps = stepsOf({ ...facts, rollback: false, ...change } as any);
    const text = steps.map(({ percent, shifts }) => `${percent} ${shifts.map(({ region }) => region).join('+')}`);
    expect(text.join(', ')).toBe(expected);
  });

  it('name only the revisions that get traffic', () => {
    expect([0, 25, 100].map((percent) => trafficAt(shift('us'), percent))).toEqual([
      { old: 100 },
      { old: 75, new: 25 },
      { new: 100 },
    ]);
  });

  it('start from the revision with the most traffic', () => {
    expect(servingRevision({ a: 10, b: 60, c: 30 })).toBe('b');
  });

  it('sample a URL more often the less traffic the new revision has', () => {
    expect([5, 25, 75, 100].map(samplesAt)).toEqual([90, 17, 4, 1]);
  });
});

describe('the digest to deploy', () => {
  const pipeline = (id) => ({ instance: 'canonical', id });
  const digests = { 'web:1': 'one', 'web:2': 'two' };
  const record = (digest) => ({
    image: 'web:2',
    imageFrom: pipeline(7),
    service: { digest, digests, serving: 'web:1' },
  });

  it.each([
    ['is the one that serves when a job brings no image', {}, false, 'failed', 'one'],
    ['is the one that passed, for a rollback', { image: 'web:1', rollback: true }, true, 'two', 'one'],
    ['is the one that passed, when a later build of the tag has failed', { image: 'web:2' }, false, 'failed', 'two'],
    ['is looked up for a new image', { image: 'web:3' }, false, 'two', undefined],
    ['is looked up when a new trigger brings the same tag', { image: 'web:2' }, true, 'two', undefined],
    [
      "stays when a trigger's job has passed and is run again",
      { image: 'web:2', pipeline: pipeline(7) },
      true,
      'two',
      'two',
    ],
    [
      "is looked up when a trigger's job has failed",
      { image: 'web:2', pipeline: pipeline(7) },
      true,
      'failed',
      undefined,
    ],
  ])('%s', (_, request, triggered, latest, expected) => {
    expect(knownDigest({ pipeline: pipeline(8), ...request } as any, triggered, record(latest) as any)).toBe(expected);
  });
});

it.each([
  ['the one that serves, and not a release that failed', withService(), { serving: 'web:1' }, 'web:1'],
  ['the latest, while none has passed', withService(), {}, 'web:2'],
  ['the latest, once the service is removed', manifestWith({}), { serving: 'web:1' }, 'web:2'],
])('the image of a job that brings none is %s', (_, manifest, service, expected) => {
  expect(keptImage(manifest, { image: 'web:2', service } as any)).toBe(expected);
});

describe('forgetting a service', () => {
  const name = (region) => serviceName(withService().googleProject, region, serviceId('web', 'staging'));
  const regions = ['asia-east1', 'europe-west1', 'us-east1'];
  const resource = (resourceName) => ({
    module: 'module.service',
    type: 'google_cloud_run_v2_service',
    name: resourceName,
    instances: regions.map((region) => ({ index_key: region, attributes: { id: name(region) } })),
  });
  const resources = [resource('of_a_user'), resource('runway_service')];
  const state = JSON.stringify({ large: 0, resources }, null, 2).replace('0', '12345678901234567891');

  it.each([
    ['no region that is still there', withService({ regions }), regions],
    ['each region that was removed', withService({ regions: ['europe-west1'] }), ['europe-west1']],
    ['all of it when the setting is removed', manifestWith(), undefined],
    ['all of it when the workload retires', withService({ regions, retiring: true }), undefined],
    ['the services in a former Google project', withService({ regions, google_project: 'another-one' }), undefined],
  ])('takes %s, and nothing else', (_, manifest, kept) => {
    const text = withoutFormerServices(state, manifest);
    expect(servicesIn(JSON.parse(text))).toEqual(kept?.map(name));
    expect(JSON.parse(text).resources[0]).toEqual(resources[0]);
    expect(text).toContain('12345678901234567891');
  });
});

it('makes a new revision of the file when a setting of the service changes', () => {
  const changes = [{}, { env: { A: 'b' } }, { secrets: ['KEY'] }, { container_port: 80 }];
  expect(new Set(changes.map((service) => withService({ service }).revision)).size).toBe(changes.length);
  expect(withService({ service: { public: true } }).revision).toBe(withService().revision);
});

it('does not wait for an earlier environment that only plans', () => {
  const record: any = { image: 'web:1', revision: 'older', status: 'passed' };
  const dry = withService({ service: { deployment: { strategy: 'dryrun' } } });
  expect([dry, withService()].map((earlier) => orderDecision(withService(), earlier, record))).toEqual(['go', 'wait']);
});
