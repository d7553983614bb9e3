import { RunwayError } from './errors';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/**
 * Runs `work` to its end even after SIGINT, SIGTERM or SIGHUP, which only abort `signal`. They are not passed on to a child:
 * terminals and runners signal it themselves, and a second signal makes Terraform quit without saving its state.
 */
export async function deferringSignals<T>(
  warn: (message: string) => void,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const stop = (name: NodeJS.Signals): void => {
    warn(`Got ${name}. Stopping once the running step has ended and nothing is left half done.`);
    controller.abort(new RunwayError(`The run was stopped by ${name}. Run it again to finish.`));
  };
  for (const name of SIGNALS) process.on(name, stop);
  try {
    return await work(controller.signal);
  } catch (error) {
    // Node's timers wrap the reason.
    throw controller.signal.aborted && (error as Error).name === 'AbortError' ? controller.signal.reason : error;
  } finally {
    for (const name of SIGNALS) process.off(name, stop);
  }
}
