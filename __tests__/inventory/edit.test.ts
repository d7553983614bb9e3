import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { editWorkload } from '../../lib/inventory/edit';
import { loadInventory } from '../../lib/inventory/load';
import { inventoryData } from '../support/inventory';

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'runway-'));
  writeFileSync(join(folder, 'platform.json'), JSON.stringify(inventoryData({ inventory: [] })));
});
afterEach(() => rmSync(folder, { recursive: true }));

function edited(file: string, content: string | Buffer, changes: Record<string, unknown>) {
  writeFileSync(join(folder, file), content);
  const edits = Object.entries<any>(changes).map(([path, value]) => ({ path: path.split('.'), value }));
  return readFileSync(editWorkload(loadInventory(folder), 'web', edits));
}

const start = { deploy_in_ops: true, migrating_from: 'canonical' };
const undo = { deploy_in_ops: undefined, migrating_from: undefined };

test.each([
  [
    'w.yaml',
    '# team\ninventory:\n-   name: web   # the site\n    project_id: 1 # id\n\n# next\n-   {name: api,  project_id: 2}',
    '# team\ninventory:\n-   name: web   # the site\n    project_id: 1 # id\n    deploy_in_ops: true\n    migrating_from: canonical\n\n# next\n-   {name: api,  project_id: 2}',
  ],
  [
    'w.yaml',
    'inventory:\n  - name: web\n    project_id: 1\n    variables:\n      A: |\n        x\n  # next\n  - name: api\n    project_id: 1\n',
    'inventory:\n  - name: web\n    project_id: 1\n    variables:\n      A: |\n        x\n    deploy_in_ops: true\n    migrating_from: canonical\n  # next\n  - name: api\n    project_id: 1\n',
  ],
  [
    'w.yaml',
    'inventory: []\n---\ninventory:\n  - { name: web, project_id: 1 } # site\n',
    'inventory: []\n---\ninventory:\n  - { name: web, project_id: 1, deploy_in_ops: true, migrating_from: canonical } # site\n',
  ],
  [
    'w.json',
    '{"inventory": [{"name": "web", "project_id": 1}]}',
    '{"inventory": [{"name": "web", "project_id": 1, "deploy_in_ops": true, "migrating_from": "canonical"}]}',
  ],
  [
    'w.json',
    '{"inventory": [{\n\t"name": "web",\n\t"project_id": 1 // id\n}]}',
    '{"inventory": [{\n\t"name": "web",\n\t"project_id": 1, // id\n\t"deploy_in_ops": true,\n\t"migrating_from": "canonical"\n}]}',
  ],
  [
    'w.json',
    '{"inventory": [{\n  "name": "web",\n  "project_id": 1,\n}]}',
    '{"inventory": [{\n  "name": "web",\n  "project_id": 1,\n  "deploy_in_ops": true,\n  "migrating_from": "canonical",\n}]}',
  ],
])('%s, layout %#: keys are added in its style, and removing them gives the same bytes back', (file, before, after) => {
  expect(edited(file, before, start).toString()).toBe(after);
  expect(edited(file, after, undo).toString()).toBe(before);
});

test('a value is replaced in place, the maps to a new one are added, and a first key can go', () => {
  const before =
    'inventory:\n  - retiring: false\n    name: web\n    reconciler: { version: "1.1.0" } # pin\n    regions:\n    project_id: 1\n';
  const changes = {
    retiring: undefined,
    'reconciler.version': '1.2.0',
    regions: ['us-east1'],
    'environments.staging.variables.A': '1.10',
  };
  expect(edited('w.yaml', before, changes).toString()).toBe(
    'inventory:\n  - name: web\n    reconciler: { version: "1.2.0" } # pin\n    regions: [ us-east1 ]\n    project_id: 1\n' +
      '    environments:\n      staging:\n        variables:\n          A: "1.10"\n',
  );
});

test('the encoding and the line ends stay', () => {
  const saved = (text: string) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  const text = 'inventory:\n  - name: web\n    project_id: 1\n';
  expect(edited('w.yaml', saved(text), { retiring: true })).toEqual(saved(`${text}    retiring: true\n`));
});

test('a key that comes through a merge is overridden, and the anchor is left alone', () => {
  const text = 'x-base: &base { project_id: 1, retiring: false }\ninventory:\n  - <<: *base\n    name: web\n';
  expect(edited('w.yaml', text, { retiring: true }).toString()).toBe(`${text}    retiring: true\n`);
});

test.each([
  [
    'would reach another workload through an anchor',
    { 'variables.A': 2 },
    /w.yaml:2:5: workload web: variables.A cannot be edited safely/,
  ],
  ['would make the inventory invalid', { retiring: true, migrating_from: 'canonical' }, /which is the home/],
])('an edit that %s writes nothing', (_why, changes, message) => {
  const text =
    'inventory:\n  - { name: web, project_id: 1, variables: &v { A: 1 } }\n  - { name: api, project_id: 1, variables: *v }\n';
  expect(() => edited('w.yaml', text, changes)).toThrow(message);
  expect(readFileSync(join(folder, 'w.yaml'), 'utf8')).toBe(text);
  expect(readdirSync(folder)).toEqual(['platform.json', 'w.yaml']);
});
