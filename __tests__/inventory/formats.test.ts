import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inventoryPath, loadInventory } from '../../lib/inventory/load';
import { fleetOf, inventoryData, problemsIn, readFiles } from '../support/inventory';

const { inventory: _, ...platform } = inventoryData();
const fleetWith = (files: Record<string, unknown>) => readFiles({ 'platform.json': platform, ...files }).fleet;
const problemsWith = (files: Record<string, unknown>) => problemsIn({ 'platform.json': platform, ...files });

const web = { name: 'web', project_id: 101, variables: { NOTE: 'é\nline two\n' } };
const api = { ...web, name: 'api' };
const yaml = `inventory:
  - name: web
    project_id: 101
    variables:
      NOTE: |
        é
        line two
  - { name: api, project_id: 101, variables: { NOTE: "é\\nline two\\n" } }
`;
const json = JSON.stringify({ inventory: [web, api] }, null, 2);
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

describe('an inventory as people save it gives the same fleet as a clean one', () => {
  const clean = fleetOf({ inventory: [web, api] });

  describe.each([
    ['w.yaml', yaml],
    ['w.json', json],
  ])('%s', (name, text) => {
    test.each([
      ['as it is', text],
      ['with a byte order mark', `\uFEFF${text}`],
      ['with CRLF', text.replaceAll('\n', '\r\n')],
      ['with CR', text.replaceAll('\n', '\r')],
      ['in UTF-16 LE', utf16(`\uFEFF${text.replaceAll('\n', '\r\n')}`)],
      ['in UTF-16 BE', utf16(`\uFEFF${text}`).swap16()],
      ['with ids in quotes', text.replaceAll('101', '"101"')],
    ])('%s', (_how, content) => expect(fleetWith({ [name]: content })).toEqual(clean));
  });

  test.each([
    ['comments and trailing commas', { 'w.json': `// fleet\n${json.replace(/(["}\]])\n/g, '$1, /* x */\n')}` }],
    [
      '$schema in every file',
      { 'a.json': { $schema: 'x', inventory: [web] }, 'b.json': { $schema: 'x', inventory: [api] } },
    ],
    [
      'several documents',
      { 'w.yml': `---\ninventory: [${JSON.stringify(web)}]\n---\n---\ninventory: [${JSON.stringify(api)}]\n...\n` },
    ],
    [
      'empty files beside real ones',
      { 'w.json': json, 'a.json': '', 'b.yml': '# later\n', 'c.json': '{}', 'd.yaml': '\uFEFF\n' },
    ],
    [
      'anchors and merge keys',
      { 'w.yaml': `x-base: &base ${JSON.stringify(web)}\ninventory:\n  - *base\n  - name: api\n    <<: [*base]\n` },
    ],
  ])('%s', (_how, files) => expect(fleetWith(files)).toEqual(clean));
});

describe('text stays text', () => {
  const variablesIn = (files: Record<string, unknown>) =>
    Object.fromEntries(fleetWith(files).workloads[0].variables.map(({ key, value }) => [key, value]));
  const typed = ['1.10', '0', '-0', '1e3', '8486823339612136543', 'false'];

  test('in JSON', () => {
    const variables = typed.map((text, index) => `"V${index}": ${text}`).join();
    const file = `{"inventory": [{"name": "web", "project_id": 1, "variables": {${variables}, "W": "", "X": "false"}}]}`;
    expect(Object.values(variablesIn({ 'w.json': file }))).toEqual([...typed, '', 'false']);
  });

  test.each([...typed, '007', '0x1F', '1_000', 'True', 'no', '.inf', '2026-01-02', '12:30', 'C:\\new', '${CI_JOB_ID}'])(
    '%s in YAML 1.2 and 1.1',
    (text) => {
      const file = `inventory:\n- name: web\n  project_id: 1\n  variables:\n    V: ${text}\n`;
      expect(variablesIn({ 'w.yaml': file })).toEqual({ V: text });
      expect(variablesIn({ 'w.yaml': `%YAML 1.1\n---\n${file}` })).toEqual({ V: text });
    },
  );

  test('a name that looks like a number keeps its digits', () => {
    expect(fleetWith({ 'w.yaml': 'inventory: [{ name: 007, project_id: 1 }]' }).workloads[0].name).toBe('007');
  });
});

describe('a file that cannot be read', () => {
  const bomb = [...'abcdefghi'].map(
    (name, n, all) => `x-${name}: &${name} [${Array(10).fill(n ? `*${all[n - 1]}` : 'x')}]`,
  );

  test.each([
    ['w.json', '{\n  "inventory": [\n    {"name": "web" "project_id": 1}]}', 3, /comma expected/, /comma/],
    ['w.json', '{"inventory": [{"name": "C:\\work"}]}', 1, /escape/, /backslash/],
    ['w.json', '{\n“inventory”: []}', 2, /invalid symbol/, /straight double quotes/],
    ['w.json', '[{"name": "web"}]', 1, /must be a map/, /under "inventory:"/],
    ['w.yaml', 'inventory:\n\t- name: web', 2, /Tabs/, /spaces/],
    ['w.yaml', 'inventory:\n- name: web\n  project_id:\u00A01\n  tenant: a', 3, /not valid YAML/, /no-break space/],
    ['w.yaml', 'inventory:\n- name: *web', 2, /alias \*web/, /Define &web/],
    ['w.yaml', 'inventory: &all\n- *all', 2, /alias \*all/, /Define &all/],
    ['w.yaml', 'inventory:\n- name: !ref web', 2, /tag/, /quotes/],
    ['w.yaml', 'inventory:\n', 1, /must be a list/, /write \[\]/],
    ['w.yaml', 'inventory:\n<<<<<<< HEAD\n- a\n=======\n', 2, /merge conflict/, /Resolve/],
    ['w.yaml', Buffer.from('inventory: []\n# café', 'latin1'), 2, /not UTF-8/, /Save it as UTF-8/],
    ['w.yaml', utf16('inventory: []'), 1, /UTF-16 with a byte order mark/, /Save it as UTF-8/],
    ['w.yaml', utf16('\uFEFFinventory: []\n#').subarray(0, -1), 2, /not UTF-8/, /Save it as UTF-8/],
    ['w.json', '['.repeat(1_000_000), 1, /more than 64 levels/, /Flatten/],
    ['w.yaml', '['.repeat(1_000_000), 1, /more than 64 levels/, /Flatten/],
    ['w.yaml', '- '.repeat(1_000_000), 1, /more than 64 levels/, /Flatten/],
    ['w.yaml', bomb.join('\n'), 7, /aliases expanded/, /defaults or a tenant/],
  ])('%s, case %#, is reported with its line, cause and fix', (file, content, line, cause, fix) => {
    expect(problemsWith({ [file]: content })).toContainEqual(
      expect.objectContaining({ file, line, cause: expect.stringMatching(cause), fix: expect.stringMatching(fix) }),
    );
  });

  test('causes no complaints about what it may define, and hides none in other files', () => {
    const problems = problemsWith({
      'tenants.yaml': 'tenants: {',
      'w.yaml': 'inventory: [{ name: web, project_id: 1, tenant: a, x: 1 }]',
    });
    expect(problems.map(({ file, cause }) => [file, cause.slice(0, 17)])).toEqual([
      ['tenants.yaml', 'This is not valid'],
      ['w.yaml', '"x" is not a key '],
    ]);
  });
});

describe('on disk', () => {
  let folder: string;
  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'runway-'))));
  afterEach(() => rmSync(folder, { recursive: true }));

  test('every inventory file counts once, at any depth, and nothing else does', () => {
    mkdirSync(join(folder, 'a/b'), { recursive: true });
    writeFileSync(join(folder, 'a/b/w.YML'), yaml);
    writeFileSync(join(folder, 'platform.json'), JSON.stringify(platform));
    for (const name of ['README.md', '._platform.json', 'w.yaml.bak']) writeFileSync(join(folder, name), '\0{');
    symlinkSync(folder, join(folder, 'a/loop'));
    expect(loadInventory(folder).fleet).toEqual(fleetOf({ inventory: [web, api] }));
  });

  test('an empty folder, a missing one and a dangling link are refused, never taken for a smaller fleet', () => {
    expect(() => loadInventory(folder)).toThrow(/not treated as an empty fleet/);
    expect(() => loadInventory(join(folder, 'absent'))).toThrow(/absent cannot be read/);
    writeFileSync(join(folder, 'all.json'), JSON.stringify(inventoryData()));
    symlinkSync(join(folder, 'gone'), join(folder, 'team.yaml'));
    expect(() => loadInventory(folder)).toThrow(/cannot be read.*(team\.yaml|gone)/);
  });

  test('a file of several gigabytes is refused without being read', () => {
    writeFileSync(join(folder, 'huge.json'), '');
    truncateSync(join(folder, 'huge.json'), 8 * 2 ** 30);
    expect(() => loadInventory(folder)).toThrow(/huge.json:1:1: The file is over 32 MB/);
  });

  test('--inventory beats RUNWAY_INVENTORY, which beats inventory/', () => {
    const where = (option: string | undefined, env: any) => inventoryPath(option, { env, cwd: process.cwd() });
    const env = { RUNWAY_INVENTORY: 'b' };
    expect([where('a', env), where(undefined, env), where(undefined, {})]).toEqual(['a', 'b', 'inventory']);
  });
});
