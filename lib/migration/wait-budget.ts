import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import { type Sleep, Wait } from '../support/wait';
import { waitLimit } from '../support/wait-limit';

const WAIT_VARIABLE = 'RUNWAY_MIGRATION_WAIT_SECONDS';
const DEFAULT_SECONDS = 600;
const POLL_SECONDS = 5;

/** Waits a little for `what`, or fails with `fix` once the time is used up. */
export type WaitBudget = (what: string, fix: string) => Promise<void>;

/** One time limit, shared by everything that a move waits for. */
export function waitBudget({ env, progress }: Pick<Context, 'env' | 'progress'>, sleep?: Sleep): WaitBudget {
  const limit = waitLimit(env, WAIT_VARIABLE, DEFAULT_SECONDS);
  const wait = new Wait({ limitSeconds: limit, firstPauseSeconds: POLL_SECONDS, countsOnlyPauses: true, sleep });
  let announced = '';
  return async (what, fix) => {
    const paused = await wait.pause(({ left }) => {
      if (what !== announced) progress(`waiting up to ${left} s for ${what}`);
      announced = what;
    });
    if (!paused) {
      throw new RunwayError(`Gave up after ${limit} s of waiting for ${what}. ${fix}, or raise ${WAIT_VARIABLE}.`);
    }
  };
}
