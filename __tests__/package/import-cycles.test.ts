import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { type DependencyTree, parseCircular } from 'dpdm';
import execa from 'execa';

const ROOT = path.join(__dirname, '../..');

/** What each file loads at run time. `transform` drops the imports of types alone. */
async function importsIn(root: string): Promise<DependencyTree> {
  // dpdm finds nothing outside its working directory if the way there leads through the file system's root.
  const script = `require(process.argv[1])
    .parseDependencyTree('{lib,cli,sandbox}/**/*.ts', { transform: true })
    .then((tree) => console.log(JSON.stringify(tree)))`;
  const { stdout } = await execa(process.execPath, ['-e', script, require.resolve('dpdm')], { cwd: root });
  return JSON.parse(stdout);
}

test('no files of lib/, cli/ and sandbox/ import values from each other in a cycle', async () => {
  const imports = await importsIn(ROOT);
  expect(imports['cli/main.ts']?.map(({ id }) => id)).toContain('cli/program.ts');
  expect(parseCircular(imports)).toEqual([]);
});

describe('a chain of three files, whose last refers to the first', () => {
  async function cyclesWith(last: string) {
    const root = mkdtempSync(path.join(tmpdir(), 'runway-cycle-'));
    const files = { 'lib/a.ts': "export * from './b';", 'lib/b/index.ts': "import '../../cli/c';", 'cli/c.ts': last };
    for (const [file, source] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
      writeFileSync(path.join(root, file), source);
    }
    const imports = await importsIn(root).finally(() => rmSync(root, { recursive: true }));
    return parseCircular(imports).map((cycle) => cycle.toSorted());
  }

  test.each(["import { a, type A } from '../lib/a'; a();", "export { a } from '../lib/a';"])(
    'is a cycle with %s',
    async (last) => expect(await cyclesWith(last)).toEqual([['cli/c.ts', 'lib/a.ts', 'lib/b/index.ts']]),
  );

  test.each(["import { type A } from '../lib/a';", "export type { A } from '../lib/a';"])(
    'is no cycle with %s',
    async (last) => expect(await cyclesWith(last)).toEqual([]),
  );
});
