import { diffLayout } from '../../lib/diff/note/render';
import type { Review } from '../../lib/fleet/verdict';
import { reviewLayout } from '../../lib/guards/render';
import { reviewCommit as review } from '../../lib/guards/review-change';
import { renderMarkdown } from '../../lib/report/markdown';
import { renderText } from '../../lib/report/text';
import { db, fleetWith } from '../reconcile/fixtures';
import { fleetOf } from '../support/inventory';

const noteOf = (found: Review) =>
  renderMarkdown(
    diffLayout({
      review: found,
      selection: { kind: 'full', reason: '' },
      stacks: [],
      migrations: [],
      deployments: [],
      events: [],
    }),
  );
const everyForm = (found: Review) => [
  renderText(reviewLayout(found)),
  renderMarkdown(reviewLayout(found)),
  noteOf(found),
];
const edit = (before: object, after: object) => review({ base: fleetWith(before), head: fleetWith(after) });

describe('inventory values', () => {
  it('show dropped regions before and after', async () => {
    const inProduction = (...regions: string[]) => ({ environments: { production: { regions } } });
    const found = await edit(inProduction('us-east1', 'us-west1', 'asia-east1'), inProduction('us-east1'));
    expect(found.verdicts).toMatchObject([{ level: 'flagged', rule: 'regions-changed' }]);
    for (const output of everyForm(found)) {
      expect(output.replaceAll('`', '')).toContain(
        'environments.production.regions: ["us-east1","us-west1","asia-east1"] → ["us-east1"]',
      );
    }
  });

  it('go down to the input that changed, and tell false from not set', async () => {
    const withInputs = (inputs: object) => ({
      environments: { staging: { modules: { db: db('v1.0.0', { inputs }) } } },
    });
    const { values } = await edit(
      withInputs({ size: 1, disk: { gb: 5 } }),
      withInputs({ size: 1, disk: { gb: 9, 'a.b': false } }),
    );
    expect(values!.map(({ key, before, after }) => [key, before, after]).sort()).toEqual([
      ['environments.staging.modules.db.inputs.disk."a.b"', undefined, false],
      ['environments.staging.modules.db.inputs.disk.gb', 5, 9],
    ]);
  });

  it('never show the password in an address', async () => {
    const base = JSON.stringify(fleetWith({ modules: { db: db() } })).replaceAll('git::https://', '$&deploy:hunter2@');
    const head = fleetWith({
      modules: { db: db() },
      variables: { HTTPS_PROXY: 'http://me:hunter2@proxy.example.com' },
    });
    const found = await review({ base: JSON.parse(base), head });
    expect(found.verdicts.map(({ rule }) => rule)).toEqual(['module-source', 'module-source', 'job-variable']);
    for (const output of [...everyForm(found), JSON.stringify(found)]) expect(output).not.toContain('hunter2');
  });

  it('stay text in the note', async () => {
    const note = noteOf(await edit({}, { variables: { MOTD: '`\n/merge @all' } }));
    expect(note).toContain('- `variables.MOTD`: not set → `` "`\\n/merge @all" ``');
  });
});

describe('a module raised in defaults, for 30 workloads,', () => {
  const inventory = Array.from({ length: 30 }, (_, index) => ({ name: `w${index}`, project_id: index + 1 }));
  const at = (version: string, allow: string[] = []) =>
    fleetOf({ inventory, allow, defaults: { modules: { db: db(version) } } });
  const raise = (...allow: string[]) => review({ base: at('v1.0.0'), head: at('v1.1.0', allow) });
  const blockedIn = ({ verdicts }: Review) =>
    verdicts.filter(({ level }) => level === 'blocked').map(({ subject }) => subject);

  it('is one verdict for each environment, with every name, while the JSON keeps them all', async () => {
    const found = await raise();
    expect(blockedIn(found)).toHaveLength(30);
    expect(found.verdicts[0]).toMatchObject({ subject: 'w0', allow: 'pin:w0/production/db@v1.1.0' });
    for (const output of everyForm(found)) {
      expect(output.match(/For 30 workloads, module `db`/g)).toHaveLength(2);
      expect(output.match(/modules\.db\.version/g)).toHaveLength(2);
      expect(output).toContain('1 block, 1 flag.');
      for (const { name } of inventory) expect(output).toContain(`\`${name}\``);
    }
  });

  it('is overruled by the one entry that it prints', async () => {
    const entry = /allow: \["(.+?)"\]/.exec(renderText(reviewLayout(await raise())))![1]!;
    const found = await raise(entry);
    expect([entry, found.blocked]).toEqual(['pin:*/production/db@v1.1.0', false]);
    expect(found.verdicts.filter(({ overruledBy }) => overruledBy === entry)).toHaveLength(30);
    expect(found.verdicts.map(({ rule }) => rule)).not.toContain('allow-spent');
  });

  it('is overruled only for the workloads and the version that an entry names', async () => {
    expect(blockedIn(await raise('pin:*/production/db@v1.2.0', 'pin:*/staging/db@v1.1.0', 'pin:*'))).toHaveLength(30);
    const found = await raise('pin:w1,w2/production/db@v1.1.0', 'pin:w3/production/db@v1.1.0');
    expect(found.verdicts.flatMap(({ subject, overruledBy }) => (overruledBy ? [[subject, overruledBy]] : []))).toEqual(
      [
        ['w1', 'pin:w1,w2/production/db@v1.1.0'],
        ['w2', 'pin:w1,w2/production/db@v1.1.0'],
        ['w3', 'pin:w3/production/db@v1.1.0'],
      ],
    );
  });
});

it('overrules several removals by their names, and never by `*`', async () => {
  const base = fleetOf({ inventory: ['api', 'web'].map((name, index) => ({ name, project_id: index + 1 })) });
  const remove = (...allow: string[]) => review({ base, head: fleetOf({ inventory: [], allow }) });
  expect(renderText(reviewLayout(await remove()))).toContain('allow: ["remove:api,web"]');
  expect([(await remove('remove:api,web')).blocked, (await remove('remove:*')).blocked]).toEqual([false, true]);
});
