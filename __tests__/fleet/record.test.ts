import { readFileSync } from 'node:fs';
import path from 'node:path';
import { decodeFleet, encodeRecord, PLATFORM, readRecord, subjectsOf } from '../../lib/fleet/record';
import { loadBaseInventory } from '../../lib/inventory/load';
import { fleetOf, instance } from '../support/inventory';

const fixture = (name) => path.join(__dirname, '../fixtures', name);
/** What release 1.0.0 stored for fleet.yaml. */
const RELEASED = readFileSync(fixture('fleet-record-v1.txt'), 'utf8');
const read = (value) => readRecord('canonical', { runway_fleet: { value } });
const recordOf = (fleet) =>
  encodeRecord({
    entries: new Map([...subjectsOf(fleet)].map(([subject, value]) => [subject, [{ revision: 1, value }]])),
    allowUses: new Map([['remove:old', { blocks: ['remove:old'], revisions: { old: 2 } }]]),
    applying: new Map([['web', [{ type: 'gitlab_project_membership', on: 'group/web', to: 'alice' }]]]),
    commit: { id: 'a'.repeat(40), time: 1 },
  });

const { fleet } = loadBaseInventory(fixture('fleet.yaml'));
const withOptionalFields = fleetOf({
  platform: {
    state: { type: 'gcs', bucket: 'states' },
    instances: { canonical: instance('gitlab'), ops: { ...instance('ops'), lifecycle_handler: { project: 'a/b' } } },
  },
  clusters: {
    gke: {
      instance: 'canonical',
      management: 'runway',
      apps: { app: { chart: 'runway-app', version: '1.0.0', values: { constructor: [null, { z: 1, a: 1.5 }] } } },
    },
  },
  inventory: [
    {
      name: 'web',
      project_id: 1,
      project_ids: { ops: 2 },
      deploy_in_ops: true,
      migrating_from: 'canonical',
      checks: [{ url: 'https://web.example.com' }, { command: ['true'] }],
    },
  ],
});

it('reads the record of release 1.0.0 as the fleet that the same inventory gives as a base', () => {
  const values = [...read(RELEASED).entries].map(([subject, [{ value }]]) => [subject, value] as const);
  expect(new Map(values)).toEqual(subjectsOf(fleet));
});

it('reads the record of release 1.1.0 whole, with no apply left unfinished', () => {
  const stored = readFileSync(fixture('fleet-record-v2.txt'), 'utf8');
  expect(JSON.parse(encodeRecord(read(stored)))).toEqual({ ...JSON.parse(stored), version: 3, applying: {} });
});

it('masks the credentials that release 1.0.0 accepted in an address', () => {
  const text = encodeRecord(read(RELEASED.replaceAll('//git.example.com', '//me:hunter2@git.example.com')));
  expect(text).toContain('//***@git.example.com');
  expect(text).not.toContain('hunter2');
});

it.each([[fleet], [withOptionalFields]])('drops no field of a resolved fleet, and keeps the text (%#)', (one) => {
  expect(encodeRecord(read(recordOf(one)))).toBe(recordOf(one));
  expect(decodeFleet(JSON.stringify(one))).toEqual(one);
});

it('keeps the fields that a later release has added, at any depth', () => {
  const later = recordOf(fleet).replace(/"(runsOn|home|googleProject|projectPath|grant)":/g, '"later":[1],$&');
  expect(encodeRecord(read(later))).toBe(later);
});

it.each([
  ['a later version', recordOf(fleet).replace('"version":3', '"version":4')],
  ['a missing field', recordOf(fleet).replace('"googleProject"', '"other"')],
  ['a field of the wrong type', RELEASED.replace('"retiring":false', '"retiring":"no"')],
  ['a platform that is no object', `{"version":2,"entries":{"${PLATFORM}":[{"revision":1,"value":1}]},"allowUses":{}}`],
  ['null', 'null'],
  ['half its text', RELEASED.slice(0, 100)],
])('refuses a record with %s', (_, text) => {
  expect(() => read(text)).toThrow('stack canonical records its fleet in a format that this release cannot read');
});
