import type { Context } from '../support/context';
import { Wait } from '../support/wait';
import { waitLimit } from '../support/wait-limit';

export const GOOGLE_WAIT_VARIABLE = 'RUNWAY_GOOGLE_WAIT_SECONDS';
/** Google says that a grant usually takes two minutes, and sometimes seven or more. */
const DEFAULT_SECONDS = 600;

/** Pauses before another attempt, and says why. It gives false at once when the limit is used up. */
export type Pause = (reason: string) => Promise<boolean>;

/** The wait for new accounts and grants to take effect. Its pauses grow, and together they keep to the limit. */
export function propagationWait({
  env,
  progress,
  signal,
}: Pick<Context, 'env' | 'progress'> & { readonly signal?: AbortSignal }): Pause {
  const limit = waitLimit(env, GOOGLE_WAIT_VARIABLE, DEFAULT_SECONDS);
  const wait = new Wait({
    limitSeconds: limit,
    firstPauseSeconds: 5,
    longestPauseSeconds: 60,
    countsOnlyPauses: true,
    signal,
  });
  let announced = '';
  return (reason) =>
    wait.pause(({ pause, left }) => {
      if (reason !== announced) progress((announced = reason));
      progress(
        `New accounts and grants take minutes to work in Google. Trying again in ${pause} s ` +
          `(waited ${limit - left} of the ${limit} s that ${GOOGLE_WAIT_VARIABLE} allows)`,
      );
    });
}
