import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { openBackend } from '../../lib/backend/open';
import { decodeStackState, encodeStackState, type StackState } from '../../lib/backend/stack-state';
import { unlockStack } from '../../lib/backend/unlock';
import { StateLocks } from '../../lib/deploy/locks';
import type { Platform } from '../../lib/fleet/fleet';
import type { Context } from '../../lib/support/context';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { startBucket } from '../support/bucket';
import { fleetOf } from '../support/inventory';
import { scratchFolder } from '../support/world';

const STATES = {
  GitLab: { type: 'gitlab', instance: 'ops', project: 'platform/runway/provisioner' },
  bucket: { type: 'gcs', bucket: 'runway-states' },
  local: { type: 'local', folder: 'states' },
};

let sandbox: Sandbox;
let bucket: Awaited<ReturnType<typeof startBucket>>;
let platform: Platform;
let context: Context;

function useBackend(name: keyof typeof STATES): void {
  beforeEach(async () => {
    const fleet = fleetOf({ platform: { state: STATES[name] } });
    platform = fleet.platform;
    sandbox = await startSandbox(fleet);
    bucket = await startBucket('runway-states', { writer: sandbox.google.deployerToken });
    const env = { ...sandbox.env, GOOGLE_STORAGE_CUSTOM_ENDPOINT: bucket.endpoint };
    context = { env, cwd: scratchFolder(), progress: jest.fn(), warn: jest.fn() };
  });
  afterEach(async () => {
    bucket.stop();
    await sandbox.stop();
    rmSync(context.cwd, { recursive: true });
  });
}

const read = async (backend = openBackend(platform, context)) =>
  decodeStackState(await backend.readState('canonical'), 'canonical');
const marked = (state: StackState, value: string): StackState => ({ ...state, outputs: { mark: { value } } });
const storedMark = async () => (await read()).outputs.mark?.value;
const failureOf = (work: Promise<unknown>): Promise<string> =>
  work.then(
    () => Promise.reject(new Error('It did not fail.')),
    (error) => error.message,
  );

/** A deploy that holds the lock, and has read the state. */
async function begin(stacks = ['canonical']) {
  const backend = openBackend(platform, context);
  const locks = new StateLocks(backend, context);
  await locks.take(stacks);
  const state = await read(backend);
  return {
    locks,
    store: (mark: string) => locks.store('canonical', marked(state, mark)),
    keep: (mark: string) => locks.keep('canonical', marked(state, mark), state),
  };
}

async function deployWhole(mark: string): Promise<void> {
  const { locks, store } = await begin();
  await store(mark);
  await locks.release();
}

/** Runs the commands in a message. */
async function follow(message: string): Promise<void> {
  const commands = [...message.matchAll(/^ {2}runway unlock (\S+) (\S+)(?: --state (\S+))?$/gm)];
  expect(commands).not.toEqual([]);
  for (const [, stack, lockId, file] of commands) await unlockStack(platform, { stack, lockId, file }, context);
}
const freeByHand = async () => follow(await failureOf(begin()));

describe.each(['GitLab', 'bucket', 'local'] as const)('on the %s backend', (name) => {
  useBackend(name);

  it('stores each version with the next serial and the same lineage', async () => {
    await deployWhole('first');
    const { lineage } = await read();
    await deployWhole('second');
    expect(await read()).toMatchObject({ serial: 2, lineage: expect.stringMatching(`^${lineage}$`) });
    expect([lineage?.length, await storedMark()]).toEqual([36, 'second']);
  });

  it('names every lock of a killed deploy, with the commands that free them', async () => {
    await begin(['canonical', 'ops']);
    await follow(await failureOf(begin(['canonical', 'ops'])));
    expect((await begin(['canonical', 'ops'])).locks.holds('ops')).toBe(true);
  });

  it('keeps no lock if it cannot have them all', async () => {
    await begin(['ops']);
    expect(await failureOf(begin(['canonical', 'ops']))).not.toContain('unlock canonical');
    expect((await begin()).locks.holds('canonical')).toBe(true);
  });

  it("never frees another deploy's lock", async () => {
    const first = await begin();
    const stale = await failureOf(begin());
    await follow(stale);
    const second = await begin();
    await expect(follow(stale)).rejects.toThrow('has no lock with the ID');
    await expect(unlockStack(platform, { stack: 'canonical', lockId: '' }, context)).rejects.toThrow('has no lock');
    await first.locks.release();
    await second.store('second');
    expect(await storedMark()).toBe('second');
  });

  it('holds the lock for a kept state, until its command has stored it', async () => {
    await deployWhole('first');
    const { locks, store, keep } = await begin();
    await store('checkpoint');
    const advice = await keep('kept');
    await locks.release();
    await expect(begin()).rejects.toThrow('has been locked by');
    expect(statSync(path.join(context.cwd, /--state (\S+)/.exec(advice)![1])).mode & 0o777).toBe(0o600);

    await follow(advice);
    await follow(advice);
    expect([await storedMark(), await read()]).toEqual([
      'kept',
      expect.not.objectContaining({ runway_replaces: expect.anything() }),
    ]);
    await deployWhole('next');
    await expect(follow(advice)).rejects.toThrow('someone has written that state since');
    expect(await storedMark()).toBe('next');
  });

  it('writes nothing once its lock was freed, and can still store what it kept', async () => {
    const { store, keep } = await begin();
    await freeByHand();
    await expect(store('late')).rejects.toThrow('someone has freed or taken');
    expect(await storedMark()).toBeUndefined();
    await follow(await keep('kept'));
    expect(await storedMark()).toBe('kept');
    await begin();
  });

  it("does not put a kept state over another deploy's, although its serial is higher", async () => {
    await deployWhole('first');
    const { store, keep } = await begin();
    await freeByHand();
    const other = await begin();
    await other.store('other');
    await expect(store('late')).rejects.toThrow('someone has freed or taken');
    const advice = await keep('kept');
    await expect(follow(advice)).rejects.toThrow('has been locked by');
    await other.locks.release();
    await expect(follow(advice)).rejects.toThrow('someone has written that state since');
    expect(await storedMark()).toBe('other');
    await begin();
  });

  it("refuses another stack's kept state, a file that is none, and an unknown stack", async () => {
    await deployWhole('first');
    const advice = await (await begin()).keep('kept');
    await expect(follow(advice.replace('unlock canonical', 'unlock ops'))).rejects.toThrow("another stack's");
    await expect(follow(advice.replace('unlock canonical', 'unlock opz'))).rejects.toThrow('are canonical, ops');
    writeFileSync(path.join(context.cwd, 'plain'), encodeStackState({ ...(await read()), serial: 9 }));
    await expect(follow(advice.replace(/\S+$/, 'plain'))).rejects.toThrow('is not a state that');
    await expect(follow(advice.replace(/\S+$/, 'missing'))).rejects.toThrow('Cannot read the state to store');
    await expect(begin()).rejects.toThrow('has been locked by');
  });
});

describe('in GitLab', () => {
  useBackend('GitLab');
  const state = () => sandbox.gitlab('ops').project(STATES.GitLab.project).state('canonical');
  const lost = { reply: 'drop', takeEffect: true } as const;

  it('goes on after a lost reply to the lock, a write and the release', async () => {
    sandbox.traffic.inject({ method: 'POST', path: '/lock' }, lost, 1);
    sandbox.traffic.inject({ method: 'POST', path: /canonical$/ }, lost, 1);
    sandbox.traffic.inject({ method: 'DELETE' }, lost, 1);
    await deployWhole('first');
    expect([await storedMark(), state().versions.size, state().lock]).toEqual(['first', 1, undefined]);
    expect(context.warn).not.toHaveBeenCalled();
  });

  it('says how to free a lock that it may have taken unawares', async () => {
    const restore = sandbox.traffic.inject({}, lost);
    const message = await failureOf(begin());
    restore();
    await follow(message);
    expect(state().lock).toBeUndefined();
  });

  it('stores a kept state over a write that only seemed to fail', async () => {
    const { store, keep } = await begin();
    const restore = sandbox.traffic.inject({}, lost);
    await failureOf(store('unconfirmed'));
    restore();
    expect(await storedMark()).toBe('unconfirmed');
    await follow(await keep('kept'));
    expect([await storedMark(), state().lock]).toEqual(['kept', undefined]);
  });

  it('says how to free a lock that it cannot release', async () => {
    sandbox.traffic.inject({ method: 'DELETE' }, { reply: 403 }, 1);
    await deployWhole('first');
    await follow(jest.mocked(context.warn).mock.calls[0][0]);
    expect(state().lock).toBeUndefined();
  });
});

describe('in a bucket', () => {
  useBackend('bucket');

  it('goes on after a lost reply to the lock and a write', async () => {
    bucket.loseReply();
    const { locks, store } = await begin();
    bucket.loseReply();
    await store('first');
    await locks.release();
    expect([await storedMark(), [...bucket.objects.keys()]]).toEqual(['first', ['runway/canonical/default.tfstate']]);
  });
});

describe('in a folder', () => {
  useBackend('local');
  const file = (name = '') => path.join(context.cwd, 'states', name);
  const TERRAFORM_LOCK = '.canonical.tfstate.lock.info';
  const askGuards = () => openBackend(platform, context).lockUnseenByTerraform!('canonical');
  function lockAsTerraform(): void {
    mkdirSync(file(), { recursive: true });
    writeFileSync(file(TERRAFORM_LOCK), JSON.stringify({ ID: 'terraform-id', Who: 'sam@laptop' }));
  }

  it("respects Terraform's lock file, and frees it by its ID", async () => {
    lockAsTerraform();
    const message = await failureOf(begin());
    expect([message, readdirSync(file())]).toEqual([expect.stringContaining('sam@laptop'), [TERRAFORM_LOCK]]);
    await follow(message);
    expect(existsSync(file(TERRAFORM_LOCK))).toBe(false);
  });

  it('never overwrites a state that has changed meanwhile, not with a kept state either', async () => {
    await deployWhole('first');
    const { store, keep } = await begin();
    const byHand = encodeStackState({ ...marked(await read(), 'by hand'), serial: 2 });
    writeFileSync(file('canonical.tfstate'), byHand);
    await expect(store('late')).rejects.toThrow('has changed meanwhile');
    await follow(await failureOf(follow(await keep('kept'))));
    expect(readFileSync(file('canonical.tfstate'))).toEqual(byHand);
    await begin();
  });

  it('stops a Terraform that started during a deploy, even if that has ended since', async () => {
    const { locks, store } = await begin();
    lockAsTerraform();
    utimesSync(file(TERRAFORM_LOCK), new Date(), new Date(Date.now() - 1000));
    expect(await askGuards()).toMatchObject({ id: expect.stringMatching(/^runway-deploy-/) });
    await store('first');
    await locks.release();
    await expect(askGuards()).rejects.toThrow('since Terraform locked it');

    lockAsTerraform();
    expect(await askGuards()).toBeUndefined();
  });
});
