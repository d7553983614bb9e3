import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { messageOf, RunwayError, UsageError } from '../support/errors';
import type { Backend } from './backend';
import { decodeStackState, encodeStackState, type StackState } from './stack-state';

/**
 * A state that a deploy could not store, with the digests of the versions that it may replace. Serials can't tell: a
 * failed write uses one up, so a kept state's may be higher than that of someone else's later version.
 */
interface KeptState extends StackState {
  readonly runway_replaces?: readonly string[];
}

const digestOf = (state: StackState): string => createHash('sha256').update(encodeStackState(state)).digest('hex');

export async function keepState(file: string, state: StackState, replaces: readonly StackState[]): Promise<void> {
  const kept: KeptState = { ...state, runway_replaces: replaces.map(digestOf) };
  await mkdir(path.dirname(file), { recursive: true });
  await writeFile(file, encodeStackState(kept), { mode: 0o600, flush: true });
}

/** Stores a kept state under the lock with that ID. False if someone else has written meanwhile. It is safe to repeat. */
export async function storeKept(backend: Backend, stack: string, lockId: string, file: string): Promise<boolean> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new UsageError(`Cannot read the state to store: ${messageOf(error)}.`);
  });
  const { runway_replaces: replaces, ...kept }: KeptState = decodeStackState(bytes, stack);
  if (!replaces) throw new RunwayError(`${file} is not a state that \`runway deploy\` has kept. Nothing was changed.`);
  const stored = digestOf(decodeStackState(await backend.readState(stack), stack));
  if (replaces.includes(stored)) await backend.writeState(stack, encodeStackState(kept), lockId);
  return replaces.includes(stored) || stored === digestOf(kept);
}
