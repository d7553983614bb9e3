import { randomUUID } from 'node:crypto';
import { link, mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Env } from '../support/context';
import { messageOf, RunwayError } from '../support/errors';
import { type Backend, LEDGER_NAME, type LedgerStore, type StateLock } from './backend';
import { lockIn, lockLost, newLockInfo } from './lock-info';

/** Files in a folder, which is absolute or relative to `cwd`. */
export function localBackend(folder: string, cwd: string, env: Env): Backend {
  const stateFile = (stack: string): string => `${folder}/${stack}.tfstate`;
  const lostInCi = `\`${folder}\` is lost when this job ends. Set \`platform.state\` to GitLab or a bucket.`;
  return {
    stateLocation: (stack) => ({ backend: 'local', path: stateFile(stack) }),
    ...lockableStates(path.resolve(cwd, folder), env),
    ledgerStore: () => ledgerStore(path.resolve(cwd, folder, LEDGER_NAME)),
    checkAccess: () =>
      Promise.resolve(
        env.CI_SERVER_URL
          ? { status: 'failed', message: lostInCi }
          : { status: 'ok', message: `It is kept in \`${folder}\`, on this machine only.` },
      ),
  };
}

/** Nothing if the work fails with that code. */
async function ignoringError<T>(code: string, work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === code) return undefined;
    throw error;
  }
}

type LockableStates = Pick<Backend, 'readState' | 'lockState' | 'writeState' | 'unlockState' | 'lockUnseenByTerraform'>;

/**
 * Terraform locks a local state with a system call that Node lacks, and says so in a file. So each side writes a file of
 * its own, and then looks for the other's: this code here, and Terraform through the guards.
 */
function lockableStates(folder: string, env: Env): LockableStates {
  const stateFile = (stack: string): string => path.join(folder, `${stack}.tfstate`);
  const ownLock = (stack: string): string => path.join(folder, `.${stack}.tfstate.runway-lock`);
  const terraformLock = (stack: string): string => path.join(folder, `.${stack}.tfstate.lock.info`);
  const read = (file: string): Promise<Buffer | undefined> => ignoringError('ENOENT', readFile(file));
  const holderOf = (file: string): Promise<StateLock | undefined> => read(file).then((bytes) => bytes && lockIn(bytes));
  const changedAt = async (file: string): Promise<number> =>
    (await ignoringError('ENOENT', stat(file)))?.mtimeMs ?? NaN;
  /** Each state as it was last read or written here. */
  const known = new Map<string, Buffer>();
  const explaining =
    <Rest extends unknown[], T>(work: (stack: string, ...rest: Rest) => Promise<T>) =>
    (stack: string, ...rest: Rest): Promise<T> =>
      work(stack, ...rest).catch((error: unknown) => {
        if (error instanceof RunwayError) throw error;
        throw new RunwayError(`Cannot use the state of stack ${stack} (${messageOf(error)}). Check ${folder}.`);
      });

  return {
    readState: explaining(async (stack) => {
      const bytes = await read(stateFile(stack));
      known.set(stack, bytes ?? Buffer.alloc(0));
      return bytes;
    }),
    lockState: explaining(async (stack) => {
      await mkdir(folder, { recursive: true });
      const own = newLockInfo(env);
      const created = writeFile(ownLock(stack), own, { flag: 'wx' }).then(() => true);
      if (!(await ignoringError('EEXIST', created))) return { ...lockIn(await read(ownLock(stack))), taken: false };
      const terraform = await holderOf(terraformLock(stack));
      if (terraform) await rm(ownLock(stack));
      return { ...(terraform ?? lockIn(own)), taken: !terraform };
    }),
    writeState: explaining(async (stack, bytes: Buffer, lockId: string) => {
      if ((await holderOf(ownLock(stack)))?.id !== lockId) throw lockLost(stack);
      if (!known.get(stack)?.equals((await read(stateFile(stack))) ?? Buffer.alloc(0))) {
        throw new RunwayError(`Cannot write the state of stack ${stack}: ${stateFile(stack)} has changed meanwhile.`);
      }
      const draft = `${stateFile(stack)}.draft`;
      await writeFile(draft, bytes, { flush: true, mode: 0o600 });
      await rename(draft, stateFile(stack));
      known.set(stack, bytes);
    }),
    unlockState: explaining(async (stack, lockId: string) => {
      for (const file of [ownLock(stack), terraformLock(stack)]) {
        if ((await holderOf(file))?.id === lockId) return rm(file).then(() => true);
      }
      return false;
    }),
    lockUnseenByTerraform: explaining(async (stack) => {
      const holder = await holderOf(ownLock(stack));
      // A deploy may have ended between Terraform's start and its guards. Terraform then holds the file that it replaced.
      if (holder || !((await changedAt(stateFile(stack))) > (await changedAt(terraformLock(stack))))) return holder;
      throw new RunwayError(
        `Another deploy has written the state of stack ${stack} since Terraform locked it. Run this again. ` +
          `If no Terraform is running, delete ${terraformLock(stack)} first.`,
      );
    }),
  };
}

/** The ledger as a file `<serial>.json`. Linking a file into place is atomic, and fails if the name is taken. */
function ledgerStore(folder: string): LedgerStore {
  const file = (serial: number): string => path.join(folder, `${serial}.json`);

  async function serials(): Promise<number[]> {
    const names = (await ignoringError('ENOENT', readdir(folder))) ?? [];
    const found = names.filter((name) => /^[1-9]\d*\.json$/.test(name));
    return found.map((name) => parseInt(name)).sort((a, b) => b - a);
  }

  async function read(): Promise<Buffer | undefined> {
    const [newest] = await serials();
    if (newest === undefined) return undefined;
    // A writer may have replaced it since it was listed.
    return readFile(file(newest)).catch(async (error: unknown) => {
      if ((await serials())[0] === newest) throw error;
      return read();
    });
  }

  async function write(bytes: Buffer, serial: number): Promise<boolean> {
    await mkdir(folder, { recursive: true });
    const draft = path.join(folder, `${randomUUID()}.draft`);
    try {
      await writeFile(draft, bytes, { flush: true });
      const linked = link(draft, file(serial)).then(() => true);
      if (!(await ignoringError('EEXIST', linked))) return false;
    } finally {
      await rm(draft, { force: true });
    }
    // The name may only have been free because a run that is further ahead had deleted that file.
    const [newest, ...older] = await serials();
    await Promise.all(older.map((old) => rm(file(old), { force: true })));
    return newest === serial;
  }

  const failWithAdvice = (error: unknown): never => {
    throw new RunwayError(`Cannot use the lifecycle ledger in ${folder} (${messageOf(error)}). Check the folder.`);
  };
  return {
    place: folder,
    read: () => read().catch(failWithAdvice),
    write: (...args) => write(...args).catch(failWithAdvice),
  };
}
