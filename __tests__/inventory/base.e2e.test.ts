import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import execa from 'execa';
import { loadBase } from '../../lib/inventory/base';
import { cliPath } from '../../lib/support/package';
import { inventoryData } from '../support/inventory';

const root = mkdtempSync(path.join(tmpdir(), 'runway-base-'));
afterAll(() => rmSync(root, { recursive: true }));

const env = { PATH: process.env.PATH, HOME: root, GIT_CEILING_DIRECTORIES: root };
const entry = (name: string) => ({ name, project_id: name.length });
const fleetFile = (...names: string[]) => JSON.stringify(inventoryData({ inventory: names.map(entry) }));

function folder(files: Record<string, string | Buffer> = {}, cwd = mkdtempSync(path.join(root, 'folder-'))) {
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(cwd, file)), { recursive: true });
    writeFileSync(path.join(cwd, file), content);
  }
  return cwd;
}

function git(cwd: string, ...args: string[]) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  return execa.sync('git', [...identity, ...args], { cwd, env, extendEnv: false }).stdout;
}

function commit(files: Record<string, string | Buffer>, cwd?: string) {
  const repository = folder(files, cwd);
  git(repository, 'init', '-q', '-b', 'main');
  git(repository, 'add', '-A');
  git(repository, 'commit', '-qm', 'Change');
  return repository;
}

const base = (name: string, cwd: string, inventory = 'inventory') =>
  loadBase(name, path.join(cwd, inventory), { cwd, env, progress() {}, warn() {} });
const namesIn = async (...args: Parameters<typeof base>) =>
  (await base(...args)).fleet?.workloads.map(({ name }) => name);
const check = (cwd: string, ...args: string[]) =>
  execa('node', [cliPath, 'check', ...args], { cwd, env, extendEnv: false, reject: false });

describe('a git ref', () => {
  it('gives the inventory as it was, at any depth and in any encoding, from a subfolder of the repository', async () => {
    const repository = commit({
      'fleet/inventory/main.json': fleetFile('web'),
      'fleet/inventory/é [x]/more.yml': Buffer.from('\ufeffinventory: [{ name: api, project_id: 2 }]', 'utf16le'),
      'fleet/inventory/README.md': 'Not inventory.',
    });
    const cwd = path.join(repository, 'fleet');
    rmSync(path.join(cwd, 'inventory/é [x]'), { recursive: true });
    expect(await namesIn('HEAD', cwd)).toEqual(['api', 'web']);
    expect(await namesIn('main', cwd, 'inventory/main.json')).toEqual(['web']);
  });

  it('follows a link to a file, and refuses a link to a folder rather than miss its workloads', async () => {
    const cwd = folder({
      'inventory/main.json': fleetFile('web'),
      'teams/a.yml': 'inventory: [{ name: a, project_id: 2 }]',
    });
    symlinkSync('../teams/a.yml', path.join(cwd, 'inventory/a.yml'));
    commit({}, cwd);
    expect(await namesIn('HEAD', cwd)).toEqual(['a', 'web']);
    symlinkSync('../teams', path.join(cwd, 'inventory/teams'));
    commit({}, cwd);
    await expect(base('HEAD', cwd)).rejects.toThrow('inventory/teams links to no file');
  });

  it('lists what differs outside the inventory, committed or not', async () => {
    const files = { 'fleet/inventory/a.json': fleetFile('web'), 'fleet/main.ts': '', 'fleet/.gitignore': 'out' };
    const repository = commit({ ...files, 'package.json': '{}' });
    const cwd = folder({ 'inventory/a.json': fleetFile('api'), out: '' }, path.join(repository, 'fleet'));
    expect(await (await base('HEAD', cwd)).otherChanges()).toEqual([]);
    folder({ 'main.ts': '1', 'inventory.ts': '', '../package.json': '', 'test/__snapshots__/ops/a.tf': '' }, cwd);
    expect(await (await base('HEAD', cwd)).otherChanges()).toEqual(['main.ts', '../package.json', 'inventory.ts']);
  });

  it('says that it is the base whose inventory is invalid', async () => {
    await expect(base('HEAD', commit({ 'inventory/a.json': '{' }))).rejects.toThrow(
      /inventory of the base, HEAD, is invalid[^]*inventory\/a.json:1/,
    );
  });

  it('says what to do about a ref that is unknown, empty or an option, and outside a repository', async () => {
    const cwd = commit({ 'inventory/a.json': fleetFile('web') });
    await expect(base('mian', cwd)).rejects.toThrow('git knows no such commit');
    await expect(base('--all', cwd)).rejects.toThrow('git knows no such commit');
    await expect(base('', cwd)).rejects.toThrow('--base is empty');
    await expect(base('main', folder())).rejects.toThrow('is not a folder, and git cannot read');
    await expect(base('HEAD', cwd, '../elsewhere')).rejects.toThrow('not entirely in this git repository');
  });
});

describe('an inventory that git does not list', () => {
  function withSubmodule() {
    const data = commit({ 'inventory/a.json': fleetFile('web', 'queue') });
    const cwd = commit({ 'cdktf.json': '{}' });
    git(cwd, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', `file://${data}`, 'config/fleet');
    commit({}, cwd);
    return { data, cwd };
  }

  it('is read from its submodule, at the commit that the base records', async () => {
    const { cwd } = withSubmodule();
    commit({ 'inventory/a.json': fleetFile('web') }, path.join(cwd, 'config/fleet'));
    for (const inventory of ['config/fleet', 'config/fleet/inventory', 'config/fleet/inventory/a.json']) {
      expect(await namesIn('main', cwd, inventory)).toEqual(['queue', 'web']);
    }
    const { exitCode, stdout } = await check(cwd, '--base', 'main', '--inventory', 'config/fleet/inventory');
    expect([exitCode, stdout]).toEqual([3, expect.stringContaining('`queue` is removed')]);
  });

  it('says what to fetch when the submodule lacks that commit, and works once that is done', async () => {
    const { data, cwd } = withSubmodule();
    commit({ 'inventory/a.json': fleetFile('web') }, data);
    rmSync(path.join(cwd, 'config/fleet'), { recursive: true });
    git(cwd, 'clone', '-q', '--depth=1', `file://${data}`, 'config/fleet');
    const refused = await check(cwd, '--base', 'main', '--inventory', 'config/fleet/inventory');
    expect(refused.exitCode).toBe(2);
    git(cwd, .../`git ([^`]+)`/.exec(refused.stderr)![1]!.split(' '));
    expect(await namesIn('main', cwd, 'config/fleet/inventory')).toEqual(['queue', 'web']);
  });

  it('is refused in a checkout whose submodule is empty, and behind a linked folder', async () => {
    const { cwd } = withSubmodule();
    const checkout = folder();
    git(checkout, 'clone', '-q', cwd, '.');
    await expect(base(checkout, cwd, 'config/fleet/inventory')).rejects.toThrow('git submodule update --init');
    symlinkSync('config/fleet', path.join(cwd, 'linked'));
    commit({}, cwd);
    await expect(base('main', cwd, 'linked/inventory')).rejects.toThrow('behind the symbolic link linked');
  });
});

describe('a folder', () => {
  it('may be an inventory by itself, or another checkout, whose code is compared too', async () => {
    const cwd = folder({ 'inventory/a.json': fleetFile('web'), 'cdktf.json': '{}', 'main.ts': '' });
    const checkout = folder();
    cpSync(cwd, checkout, { recursive: true });
    folder({ 'inventory/a.json': fleetFile('api'), 'main.ts': '1', 'node_modules/a/index.js': '' }, cwd);

    for (const name of [checkout, `${checkout}/inventory`, `${checkout}/inventory/a.json`]) {
      expect(await namesIn(name, cwd)).toEqual(['web']);
    }
    expect(await (await base(checkout, cwd)).otherChanges()).toEqual(['main.ts']);
    expect(await (await base(`${checkout}/inventory`, cwd)).otherChanges()).toEqual([]);
  });

  it('has no inventory yet if it is empty, or a checkout without one', async () => {
    const cwd = folder();
    expect(await namesIn(folder(), cwd)).toBeUndefined();
    expect(await namesIn(folder({ 'cdktf.json': '{}' }), cwd)).toBeUndefined();
  });
});

describe('runway check', () => {
  it('takes every workload as new when the base has no inventory yet, and says so', async () => {
    const cwd = folder({ 'inventory/a.json': fleetFile('web') }, commit({ 'README.md': '' }));
    const { exitCode, stdout } = await check(cwd, '--base', 'HEAD');
    expect(stdout).toContain('There is no earlier inventory');
    expect(stdout).toContain('Workloads: 1 added.');
    expect(exitCode).toBe(0);
  });

  it('says what to fetch in a shallow clone, and works once that is done', async () => {
    const origin = commit({ 'inventory/a.json': fleetFile('web', 'queue') });
    const first = git(origin, 'rev-parse', 'HEAD');
    commit({ 'inventory/a.json': fleetFile('web') }, origin);
    const cwd = folder();
    git(cwd, 'clone', '-q', '--depth=1', `file://${origin}`, '.');

    const refused = await check(cwd, '--base', first);
    expect(refused.exitCode).toBe(2);
    const [fetch, option] = [...refused.stderr.matchAll(/`(?:git )?([^`]+)`/g)].map((found) => found[1]!.split(' '));
    git(cwd, ...fetch!);

    const { exitCode, stdout } = await check(cwd, ...option!);
    expect(stdout).toContain('Blocked: `queue` is removed');
    expect(exitCode).toBe(3);
  });
});
