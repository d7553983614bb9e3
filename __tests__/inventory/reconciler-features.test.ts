import { reviewCommit } from '../../lib/guards/review-change';
import { reconcilerIsNewEnough } from '../../lib/inventory/rules/reconciler-features';
import { baseOf, fleetOf, inventoryData, readFiles } from '../support/inventory';
import { errors, pinned, web } from './support';

function problems(key: string, keys: any, values?: any) {
  const [workload] = readFiles({ 'i.json': inventoryData(web(keys)) }).draft.workloads;
  return [...reconcilerIsNewEnough(workload, { where: (path) => path.join('.') }, [{ key, since: '1.2.0', values }])];
}

test('a key that the pinned reconciler lacks is reported where it stands, with the version and the pin', () => {
  expect(problems('approval', { environments: { production: { approval: true } } })).toEqual([
    {
      path: ['inventory', 0, 'environments', 'production', 'approval'],
      atKey: true,
      cause: 'approval needs reconciler 1.2.0 or later, but production pins 1.1.0.',
      fix: 'Raise reconciler.version at defaults.reconciler.version to 1.2.0, or remove approval.',
    },
  ]);
});

test.each([
  ['retiring', { retiring: true }, 'retiring'],
  ['modules.*.allow_major', { modules: { a: pinned({ allow_major: 2 }) } }, 'modules.a.allow_major'],
  [
    'modules.*.inputs.**.$runway',
    { modules: { a: pinned({ inputs: { list: [{ $runway: 'image' }] } }) } },
    'modules.a.inputs.list.0.$runway',
  ],
])('%s is found in each environment', (key, keys, path) => {
  expect(problems(key, keys).map((each) => each.path.join('.'))).toEqual(Array(2).fill(`inventory.0.${path}`));
});

test.each([
  { reconciler: { version: 'v1.2.0' } },
  { reconciler: { version: '1.2.0-rc.1' } },
  { reconciler: { version: '1.10.0' } },
  { pipeline: 'external' },
  { environments: { staging: { enabled: false }, production: { approval: null } } },
])('nothing is reported with %j', (keys) => {
  expect(problems('approval', { approval: true, ...keys })).toEqual([]);
});

test('of a key with some new values, only those are reported', () => {
  const values = { name: 'the second major', test: (value) => value === 2 };
  const causes = (major: number) =>
    problems('modules.*.allow_major', { modules: { a: pinned({ allow_major: major }) } }, values).map(
      ({ cause }) => cause,
    );
  expect(causes(1)).toEqual([]);
  expect(causes(2)[0]).toContain('In allow_major, the second major needs reconciler 1.2.0');
});

describe('a reconciler that can lose a state', () => {
  const pinning = (version: string, more = {}) => web({ reconciler: { version }, ...more });

  test.each(['1.0.0', 'v1.0.7', '0.9.0'])('%s is refused, except in a base or where no pipeline runs it', (version) => {
    expect(errors(pinning(version))).toEqual([expect.stringMatching(/can lose a Terraform state.*Pin 1.1.0 or later/)]);
    expect(baseOf(pinning(version)).workloads[0].environments[0].reconciler.version).toBe(version);
    expect(fleetOf(pinning(version, { pipeline: 'external' })).workloads).toHaveLength(1);
  });

  test("can be left in one change, with the error's allow entries", async () => {
    const allow = [...errors(pinning('1.0.0'))[0].matchAll(/'(pin:.*?)'/g)].map(([, entry]) => entry);
    const blocks = async (head) =>
      (await reviewCommit({ base: baseOf(pinning('1.0.0')), head: fleetOf(head) })).verdicts.filter(
        ({ level }) => level === 'blocked',
      );
    expect(await blocks(pinning('1.1.0'))).toHaveLength(1);
    expect(await blocks({ ...pinning('1.1.0'), allow })).toEqual([]);
  });
});
