import { CloudRunV2Service } from '@cdktf/provider-google/lib/cloud-run-v2-service';
import { sliceOf } from '../../lib/cdktf/slice';
import { declaredIn } from '../../lib/terraform/config';
import { SERVICE_TYPES } from '../../lib/restore/service-types';
import { fleetOf } from '../support/inventory';
import { everyServicePart, network, serviceInventory, withService } from '../support/service-fleet';
import { expectHclSnapshot, resourcesOf, stacksOf, synthesize } from '../support/synth';

const fleet = fleetOf(everyServicePart);
const { canonical, ops } = synthesize(fleet);
const EXPORTS = 'google_secret_manager_secret.network__service-staging__exports';
const IMPORT = 'google_secret_manager_secret_iam_member.api__access-staging__import-network';

const partsIn = (stack: any) => Object.keys(resourcesOf(stack)).filter((each) => each.split('.')[0]! in SERVICE_TYPES);

it.each(['canonical', 'ops'])('the HCL of services and their grants in the %s stack is as reviewed', (name) => {
  const stack = stacksOf(fleet)[name]!;
  const blocks = stack.toHclTerraform().hcl.split(/^(?=resource )/m);
  const hcl = blocks.filter((block) => block.split('"')[1]! in SERVICE_TYPES).join('');
  expectHclSnapshot({ toHclTerraform: () => ({ hcl }) } as any, `services-${name}`);
});

it('writes no pipeline file before every service, secret and grant of its stack', () => {
  for (const stack of [canonical, ops]) {
    const own = partsIn(stack).filter((address) => address.includes('.web__'));
    expect(own.length).toBeGreaterThan(3);
    expect(stack.resource.gitlab_repository_file.web__pipeline__ci.depends_on).toEqual(expect.arrayContaining(own));
  }
});

it('ignores every argument of a service but those that say which one it is, and its deletion protection', () => {
  const setters = Object.entries(Object.getOwnPropertyDescriptors(CloudRunV2Service.prototype));
  const all = setters.flatMap(
    ([key]) => /^(.+)Input$/.exec(key)?.[1]?.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`) ?? [],
  );
  const ignored =
    canonical.resource.google_cloud_run_v2_service['web__service-staging__us-east1'].lifecycle.ignore_changes;
  expect(all.filter((key) => !ignored.includes(key)).sort()).toEqual([
    'deletion_protection',
    'id',
    'location',
    'name',
    'project',
    'timeouts',
  ]);
});

it('grants both ends of a move, no standby, and keeps everything while a workload retires', () => {
  const grantedOn = (entry: object) =>
    Object.entries(synthesize(fleetOf(serviceInventory([withService('web', entry)]))))
      .filter(([, stack]) => partsIn(stack).some((address) => address.includes('__access-')))
      .map(([name]) => name);
  expect(grantedOn({ standby: ['ops'] })).toEqual(['canonical']);
  expect(grantedOn({ deploy_from: 'ops' })).toEqual(['ops']);
  expect(grantedOn({ deploy_from: 'ops', migrating_from: 'canonical' })).toEqual(['canonical', 'ops']);
  const partsOf = (entry: object) =>
    partsIn(synthesize(fleetOf(serviceInventory([withService('web', entry)]))).canonical);
  expect(partsOf({ retiring: true })).toEqual(partsOf({}));
});

it('makes only a secret for a workload that has regions and exports, and no service', () => {
  const stack = synthesize(fleetOf(serviceInventory([{ ...network, regions: ['us-east1'] }]))).canonical;
  expect(partsIn(stack).filter((address) => !address.includes('_iam_member.'))).toEqual([EXPORTS]);
});

describe("a consumer's grant", () => {
  const waitsFor = (config: any) => declaredIn(config).get(IMPORT)!.depends_on ?? [];
  const state: any = { resources: [], outputs: {} };
  const slice = (...names: string[]) =>
    sliceOf({ instance: 'canonical', config: canonical, state }, { workloads: new Set(names), complete: false }).config;

  it("waits for the publisher's secret", () => {
    expect(waitsFor(canonical)).toEqual([EXPORTS]);
    expect(waitsFor(slice('api', 'network'))).toEqual([EXPORTS]);
  });

  it('brings along nothing of a publisher that is not being deployed', () => {
    expect(waitsFor(slice('api'))).toEqual([]);
    expect(waitsFor(synthesize(fleet, {}, { only: ['api'] }).canonical)).toEqual([]);
  });
});
