import { execSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeDigest } from '../../lib/cdktf/code-digest';
import { scratchFolder } from '../support/world';

describe('the digest of the code', () => {
  const cwd = scratchFolder();
  afterAll(() => rmSync(cwd, { recursive: true }));

  it.each([
    ['main.ts', true],
    ['package-lock.json', true],
    ['owners.yaml', true],
    ['inventory/workloads.yaml', false],
    ['README.md', false],
    ['test/__snapshots__/ops.tf', false],
  ])('after %s is committed, has changed: %s', async (file, changes) => {
    const before = await codeDigest({ cwd, env: process.env });
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), 'text');
    execSync('git init -q && git add .', { cwd });
    expect((await codeDigest({ cwd, env: process.env })) !== before).toBe(changes);
  });
});
