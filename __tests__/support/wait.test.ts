import { Wait, type WaitOptions } from '../../lib/support/wait';

afterEach(() => jest.useRealTimers());

/** The pauses, in seconds, between attempts that all fail and each take that long. */
async function pausesOf(options: WaitOptions, attemptSeconds: number) {
  jest.useFakeTimers();
  const pauses: number[] = [];
  const sleep = async (ms: number) => {
    pauses.push(ms / 1000);
    jest.advanceTimersByTime(ms);
  };
  const wait = new Wait({ ...options, sleep });
  do jest.advanceTimersByTime(attemptSeconds * 1000);
  while (await wait.pause());
  return pauses;
}

const growing = { limitSeconds: 20, firstPauseSeconds: 1, longestPauseSeconds: 5 };

test.each([
  ['the pauses double up to the longest, and the last ends at the limit', growing, 0, [1, 2, 4, 5, 5, 3]],
  ['slow attempts use up the limit', growing, 5, [1, 2, 2]],
  ['they do not if only the pauses count', { ...growing, countsOnlyPauses: true }, 60, [1, 2, 4, 5, 5, 3]],
  ['without a longest pause, all are the same', { limitSeconds: 6, firstPauseSeconds: 2 }, 0, [2, 2, 2]],
  ['a limit of zero allows one attempt', { ...growing, limitSeconds: 0 }, 0, []],
])('%s', async (_, options, attemptSeconds, pauses) => {
  expect(await pausesOf(options, attemptSeconds)).toEqual(pauses);
});

test('a signal ends a pause', async () => {
  const stop = new AbortController();
  const wait = new Wait({ limitSeconds: 600, firstPauseSeconds: 600, signal: stop.signal });
  const paused = wait.pause();
  stop.abort();
  await expect(paused).rejects.toThrow('aborted');
});
