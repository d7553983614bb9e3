import { randomUUID } from 'node:crypto';
import path from 'node:path';
import type { Backend, StateLock } from '../backend/backend';
import { keepState } from '../backend/kept-state';
import { lockedError } from '../backend/lock-info';
import { encodeStackState, type StackState } from '../backend/stack-state';
import type { Context } from '../support/context';
import { messageOf, RunwayError } from '../support/errors';

interface Held {
  readonly id: string;
  /** The highest serial that was sent. A write that seemed to fail may have used its serial up. */
  serial: number;
  readonly lineage: string;
  /** The last version that was stored, and those since whose writes seemed to fail. */
  sent: StackState[];
}

/** The locks that a deploy holds on its stacks' states, and the writes that it makes under them. */
export class StateLocks {
  readonly #held = new Map<string, Held>();

  constructor(
    private readonly backend: Backend,
    private readonly context: Context,
  ) {}

  /** Takes all of them or fails. The error names every lock that is in the way, as a killed deploy leaves several. */
  async take(stacks: readonly string[]): Promise<void> {
    const others: [string, StateLock][] = [];
    for (const stack of stacks) {
      const { taken, ...lock } = await this.backend.lockState(stack);
      if (taken) this.#held.set(stack, { id: lock.id, serial: 0, lineage: randomUUID(), sent: [] });
      else others.push([stack, lock]);
      // Two deploys that start together must not each end up with a part, and both fail.
      if (others.length > 0) await this.release();
    }
    if (others.length > 0) throw lockedError(others);
  }

  holds(stack: string): boolean {
    return this.#held.has(stack);
  }

  /** Stores the next version of a state, and gives it with its serial and lineage. */
  async store(stack: string, state: StackState): Promise<StackState> {
    const [held, next] = [this.#lockOn(stack), this.#next(stack, state)];
    held.sent.push(next);
    await this.backend.writeState(stack, encodeStackState(next), held.id);
    held.sent = [next];
    return next;
  }

  /** Keeps a state that cannot be stored in a file, and leaves the stack locked. `before` is what it was made from. */
  async keep(stack: string, state: StackState, before: StackState): Promise<string> {
    const [{ id, sent }, next] = [this.#lockOn(stack), this.#next(stack, state)];
    this.#held.delete(stack);
    const file = path.join('.runway', 'unsaved', `${stack}-${id}.tfstate`);
    await keepState(path.resolve(this.context.cwd, file), next, [before, ...sent]);
    return (
      `The state is kept in ${file}, which a pipeline has as an artifact. ` +
      `Store it and free the stack's lock with:\n  runway unlock ${stack} ${id} --state ${file}`
    );
  }

  /** Frees the locks, but for those of the stacks in `except`. */
  async release(except: readonly string[] = []): Promise<void> {
    for (const [stack, { id }] of [...this.#held].filter(([name]) => !except.includes(name))) {
      this.#held.delete(stack);
      await this.backend.unlockState(stack, id).catch((error: unknown) => {
        if (!(error instanceof RunwayError)) throw error;
        this.context.warn(
          `${messageOf(error)}\nThe state is stored, but its lock stops the next deploy. Free it with:\n  runway unlock ${stack} ${id}`,
        );
      });
    }
  }

  #next(stack: string, state: StackState): StackState {
    const held = this.#lockOn(stack);
    held.serial = Math.max(held.serial, state.serial) + 1;
    return { ...state, serial: held.serial, lineage: state.lineage ?? held.lineage };
  }

  #lockOn(stack: string): Held {
    const held = this.#held.get(stack);
    if (held) return held;
    throw new TypeError(`The state of stack ${stack} is not locked.`);
  }
}
