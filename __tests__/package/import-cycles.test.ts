import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { parseCircular, parseDependencyTree } from 'dpdm';

const ROOT = path.join(__dirname, '../..');

/** What each file loads at run time. `transform` drops the imports of types alone. */
const importsIn = (root: string) =>
  parseDependencyTree(path.join(path.relative('.', root), '{lib,cli,sandbox}/**/*.ts'), {
    context: root,
    transform: true,
  });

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
