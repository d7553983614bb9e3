import path from 'node:path';
import type { Platform } from '../fleet/fleet';
import type { Context } from '../support/context';
import { RunwayError, UsageError } from '../support/errors';
import type { Backend } from './backend';
import { storeKept } from './kept-state';
import { lockedError } from './lock-info';
import { openBackend } from './open';

export interface UnlockOptions {
  readonly stack: string;
  readonly lockId: string;
  /** A state that the deploy which holds the lock could not store. */
  readonly file?: string;
}

/** If someone has freed the deploy's lock, the state is stored under a new one. */
async function storeAndUnlock(backend: Backend, { stack, lockId }: UnlockOptions, file: string): Promise<void> {
  const lock = await backend.lockState(stack);
  if (!lock.taken && lock.id !== lockId) throw lockedError([[stack, lock]]);
  let isStored = false;
  try {
    isStored = await storeKept(backend, stack, lock.id, file);
  } finally {
    if (isStored || lock.taken) await backend.unlockState(stack, lock.id);
  }
  if (isStored) return;
  throw new RunwayError(
    `${file} does not follow the stored state of stack ${stack}: it is another stack's, or someone has written that ` +
      `state since. Nothing was changed. Deploy again without the file: that finds what the stopped deploy made.` +
      (lock.taken ? '' : ` First free the lock with:\n  runway unlock ${stack} ${lockId}`),
  );
}

/** Frees one lock, which Terraform or `runway deploy` took. Unlike `terraform force-unlock`, it never frees another. */
export async function unlockStack(platform: Platform, options: UnlockOptions, context: Context): Promise<void> {
  const { stack, lockId, file } = options;
  if (!platform.instances.some(({ name }) => name === stack)) {
    const stacks = platform.instances.map(({ name }) => name).join(', ');
    throw new UsageError(`There is no stack "${stack}". The stacks are ${stacks}.`);
  }
  const backend = openBackend(platform, context);
  if (file) return storeAndUnlock(backend, options, path.resolve(context.cwd, file));
  if (!lockId || !(await backend.unlockState(stack, lockId))) {
    throw new RunwayError(
      `The state of stack ${stack} has no lock with the ID ${lockId}. Deploy again: if it is locked, the error gives the ID.`,
    );
  }
}
