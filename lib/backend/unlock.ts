import { readFile } from 'node:fs/promises';
import path from 'node:path';
import type { Platform } from '../fleet/fleet';
import type { Context } from '../support/context';
import { messageOf, RunwayError, UsageError } from '../support/errors';
import type { Backend } from './backend';
import { openBackend } from './open';
import { decodeStackState } from './stack-state';

export interface UnlockOptions {
  readonly stack: string;
  readonly lockId: string;
  /** A state that the deploy which holds the lock could not store. */
  readonly file?: string;
}

async function storeKept(backend: Backend, { stack, lockId }: UnlockOptions, file: string): Promise<void> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new UsageError(`Cannot read the state to store: ${messageOf(error)}.`);
  });
  const current = await backend.readState(stack);
  if (current?.equals(bytes)) return;
  const [kept, stored] = [decodeStackState(bytes, stack), decodeStackState(current, stack)];
  if ((stored.lineage ?? kept.lineage) !== kept.lineage || kept.serial <= stored.serial) {
    throw new RunwayError(
      `${file} is not the next version of the state of stack ${stack}: it is another stack's, or a deploy has run ` +
        'since. Nothing was changed.',
    );
  }
  await backend.writeState(stack, bytes, lockId);
}

/** Frees one lock, which Terraform or `runway deploy` took. Unlike `terraform force-unlock`, it never frees another. */
export async function unlockStack(platform: Platform, options: UnlockOptions, context: Context): Promise<void> {
  const { stack, lockId, file } = options;
  if (!platform.instances.some(({ name }) => name === stack)) {
    const stacks = platform.instances.map(({ name }) => name).join(', ');
    throw new UsageError(`There is no stack "${stack}". The stacks are ${stacks}.`);
  }
  const backend = openBackend(platform, context);
  if (file) await storeKept(backend, options, path.resolve(context.cwd, file));
  if (!lockId || !(await backend.unlockState(stack, lockId))) {
    throw new RunwayError(
      `The state of stack ${stack} has no lock with the ID ${lockId}. Deploy again: if it is locked, the error gives the ID.`,
    );
  }
}
