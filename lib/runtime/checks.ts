import type { Check } from '../fleet/fleet';
import { httpTransport } from '../http/transport';
import { messageOf, RunwayError } from '../support/errors';
import { type ProgramOptions, runProgram } from '../support/program';
import { indent } from '../support/text';
import { type Sleep, Wait } from '../support/wait';

/** A service that has just been deployed gets half a minute to come up. */
const STARTUP = { limitSeconds: 30, firstPauseSeconds: 1, longestPauseSeconds: 15, countsOnlyPauses: true };
const IDLE_TIMEOUT_MS = 10_000;

export interface CheckOptions extends ProgramOptions {
  readonly sleep?: Sleep;
  /** How many answers in a row a URL must get right. @default 1 */
  readonly samples?: number;
}

type UrlCheck = Extract<Check, { url: string }>;

/** What is wrong with the first answer that is wrong. */
async function urlProblem(
  { url, status }: UrlCheck,
  { env, samples = 1, signal }: CheckOptions,
): Promise<string | undefined> {
  const transport = httpTransport(env, IDLE_TIMEOUT_MS);
  for (let sample = 0; sample < samples; sample++) {
    signal?.throwIfAborted();
    const problem = await transport({ method: 'GET', url: new URL(url), headers: {} }).then(
      (reply) => (reply.status === status ? undefined : `answered ${reply.status}, not ${status}`),
      (error: unknown) => `did not answer (${messageOf(error)})`,
    );
    if (problem) return problem;
  }
  return undefined;
}

async function checkUrl(check: UrlCheck, options: CheckOptions): Promise<void> {
  const wait = new Wait({ ...STARTUP, signal: options.signal, sleep: options.sleep });
  for (;;) {
    const problem = await urlProblem(check, options);
    if (!problem) return;
    if (!(await wait.pause())) throw new RunwayError(`${check.url} ${problem}.`);
  }
}

/** The URL checks that fail right now, twice in a row. */
export async function failingUrlChecks(checks: readonly Check[], options: CheckOptions): Promise<UrlCheck[]> {
  const failing: UrlCheck[] = [];
  for (const check of checks) {
    if ('url' in check && (await urlProblem(check, options)) && (await urlProblem(check, options))) failing.push(check);
  }
  return failing;
}

/** Runs a check, and gives an indented message if it fails. No shell reads a command. */
export async function checkFailure(check: Check, options: CheckOptions): Promise<string | undefined> {
  options.signal?.throwIfAborted();
  const label = 'url' in check ? check.url : check.command.join(' ');
  try {
    if ('url' in check) await checkUrl(check, options);
    else await runProgram(label, check.command as [string, ...string[]], options);
    options.onLine?.(`Check passed: ${label}`);
    return undefined;
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    return indent(error.message);
  }
}

/** Runs every check, and then throws one error that names those that failed. */
export async function runChecks(checks: readonly Check[], options: CheckOptions): Promise<void> {
  const failures: string[] = [];
  for (const check of checks) {
    const failure = await checkFailure(check, options);
    if (failure) failures.push(failure);
  }
  if (failures.length === 0) return;
  const advice = 'Nothing is rolled back, and these versions cannot be promoted. Fix the cause, and retry the job.';
  throw new RunwayError(['The deployment was applied, but failed its checks:', ...failures, advice].join('\n'));
}
