import { mkdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import execa from 'execa';
import { deployingCommit } from '../../lib/guards/older-commit';
import { ModelProvisioner } from './model/provisioner';
import { fleetWith, membersOf } from './model/shorthand';
import { firstInventory } from './model/steps';

/* Commit 2 has a member, whom commit 3 removes. The model's folder is a real git repository. */

const THIRD = firstInventory(fleetWith({ web: 'canonical' }));
const SECOND = { ...THIRD, inventory: [{ ...THIRD.inventory[0], members: ['alice'] }] };

let model: ModelProvisioner;

function git(args: string[], minute = 0): void {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const env = { PATH: process.env.PATH, GIT_COMMITTER_DATE: `2025-01-01T00:0${minute}:00Z` };
  execa.sync('git', [...identity, ...args], { cwd: model.folder, env, extendEnv: false });
}

function commit(tag: string, minute: number): void {
  git(['commit', '--allow-empty', '-m', tag], minute);
  git(['branch', tag]);
}

/** Replaces the repository with a clone that has only what leads to that branch. */
function cloneOf(branch: string, ...flags: string[]): void {
  git(['clone', '--single-branch', '--branch', branch, ...flags, `file://${model.folder}`, '.clone']);
  rmSync(path.join(model.folder, '.git'), { recursive: true });
  renameSync(path.join(model.folder, '.clone', '.git'), path.join(model.folder, '.git'));
}

const COMMANDS = {
  async runway() {
    const { exitCode, report } = await model.deploy({ changed: true });
    return exitCode === 0
      ? []
      : report!.review.verdicts.flatMap(({ level, summary }) => (level === 'blocked' ? summary : []));
  },
  cdktf: () => model.bareErrors(),
};

afterEach(() => model.close());

describe.each(['runway', 'cdktf'] as const)('with %s', (command) => {
  const run = COMMANDS[command];

  async function deployBoth(minuteOfThird = 3): Promise<void> {
    model = await ModelProvisioner.start(SECOND);
    git(['init']);
    commit('first', 1);
    commit('second', 2);
    expect(await run()).toEqual([]);
    commit('third', minuteOfThird);
    await model.setInventory(THIRD);
    expect(await run()).toEqual([]);
    await model.setInventory(SECOND);
  }

  it.each([
    ['as an ancestor', 3, () => git(['checkout', 'second'])],
    ['as an ancestor, though the clock of commit 3 was behind', 0, () => git(['checkout', 'second'])],
    ['in a clone that lacks commit 3', 3, () => cloneOf('second')],
    ['in a shallow clone', 3, () => cloneOf('second', '--depth=1')],
  ])('commit 2 is blocked %s', async (_, minute, checkOut) => {
    await deployBoth(minute);
    checkOut();
    expect(await run()).toEqual([expect.stringContaining('last deployed from the newer')]);
    expect(membersOf(model, 'web')).toEqual([]);
  });

  it.each([
    ['', 4, () => {}],
    [' in a shallow clone', 4, () => cloneOf('revert', '--depth=1')],
    [' whose clock was behind', 0, () => {}],
  ])('a revert%s passes', async (_, minute, checkOut) => {
    await deployBoth();
    commit('revert', minute);
    checkOut();
    expect([await run(), membersOf(model, 'web')]).toEqual([[], ['alice']]);
  });

  it("a merge request's pipeline may be behind", async () => {
    await deployBoth();
    git(['checkout', 'second']);
    model.env = { CI_MERGE_REQUEST_IID: '7' };
    expect(await model.drift()).toContainEqual(expect.stringContaining('member-alice'));
  });
});

it("takes the commit of the inventory's repository, if that is another", async () => {
  model = await ModelProvisioner.start(SECOND);
  git(['init']);
  commit('app', 1);
  mkdirSync(path.join(model.folder, 'fleet'));
  git(['-C', 'fleet', 'init']);
  git(['-C', 'fleet', 'commit', '--allow-empty', '-m', 'fleet'], 2);
  for (const inventory of ['fleet', 'fleet/one.yaml']) {
    const context = { ...model.context, env: { ...model.context.env, RUNWAY_INVENTORY: inventory } };
    expect((await deployingCommit(context))?.time).toBe(Date.parse('2025-01-01T00:02:00Z') / 1000);
  }
});
