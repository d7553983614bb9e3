import { FleetHistory } from '../../lib/backend/history';
import { differenceFromBase, differenceFromRecord, selectionOf } from '../../lib/deploy/selection';
import { PLATFORM } from '../../lib/fleet/record';
import { fleetOf } from '../support/inventory';

const [api, web] = ['api', 'web'].map((name, index) => ({ name, project_id: index + 1 }));
const headWith = (overrides: object) => fleetOf({ inventory: [api, web], ...overrides });
const base = headWith({});

const sinceBase = (overrides: object, files: string[] = []) =>
  selectionOf(differenceFromBase(base, headWith(overrides), files));

/** `begun` are versions of the platform that a deploy began after the one that it finished. */
function sinceRecord(overrides: object, files: string[] = [], ...begun: object[]) {
  const { platform, clusters, workloads } = base;
  const entries = new Map<string, any>([
    [PLATFORM, [{ revision: 1, value: { platform, clusters }, code: 'deployed' }, ...begun]],
    ...workloads.map((value): [string, any] => [
      value.name,
      [{ revision: 1, value: JSON.parse(JSON.stringify(value)) }],
    ]),
  ]);
  const applied = new Map([...entries.keys()].map((subject) => [subject, 1]));
  const stack = { entries, applied, allowUses: new Map(), applying: new Map(), incomplete: new Set<string>() };
  const history = new FleetHistory(new Map([['canonical', stack]]), files.join() || 'deployed');
  return selectionOf(differenceFromRecord(history, headWith(overrides), ['canonical']));
}

describe.each([
  ['diff --base', sinceBase],
  ['deploy --changed', sinceRecord],
])('%s', (_, select) => {
  it.each([
    [
      'are added, edited or removed',
      {
        inventory: [
          { ...web, variables: { A: 'b' } },
          { name: 'fresh', project_id: 3 },
        ],
      },
      ['api', 'fresh', 'web'],
    ],
    [
      'a changed tenant has',
      { tenants: { cells: { regions: ['europe-west1'] } }, inventory: [api, { ...web, tenant: 'cells' }] },
      ['web'],
    ],
    ['differ, and so none that only change places', { inventory: [web, api] }, []],
    ['differ, and so none for a new cluster', { clusters: { gke: { instance: 'ops', management: 'manual' } } }, []],
  ])('selects the workloads that %s', (_, overrides, workloads) => {
    expect(select(overrides)).toEqual({ kind: 'changed', workloads });
  });

  it.each([
    ['code changes', {}, ['main.ts'], 'changed outside the inventory'],
    ['the platform changes', { platform: { runs_on: 'ops' } }, [], 'The platform changed.'],
    ['a deleted home may be made again', { allow: ['recreate:web'] }, [], '`recreate:web`'],
  ])('selects everything when %s', (_, overrides, files, reason) => {
    expect(select(overrides, files)).toEqual({ kind: 'full', reason: expect.stringContaining(reason) });
  });
});

it('selects everything when the base has no inventory', () => {
  expect(selectionOf(differenceFromBase(undefined, base, [])).kind).toBe('full');
});

it('selects everything after code that was half deployed, and then reverted', () => {
  const { platform, clusters } = base;
  expect(sinceRecord({}, [], { revision: 2, value: { platform, clusters }, code: 'reverted' }).kind).toBe('full');
});
