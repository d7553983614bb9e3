import { setTimeout } from 'node:timers/promises';
import type { Instance } from '../fleet/fleet';
import { httpTransport } from '../http/transport';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import { waitLimit } from '../support/wait-limit';
import { type ClientContext, gitlabFor } from './client';

/** A hanging instance costs this once, where any other request would wait for a minute, four times over. */
const USUAL_SECONDS = 15;

/** Asks each instance one question, and gives those that cannot be used, each with the cause. */
export async function findUnreachable(
  instances: readonly Instance[],
  { env, progress, leftOut }: ClientContext,
): Promise<Map<string, string>> {
  const silenceMs = waitLimit(env, 'RUNWAY_INSTANCE_WAIT_SECONDS', USUAL_SECONDS) * 1000;
  const unreachable = new Map<string, string>();
  await Promise.all(
    instances.map(async (instance) => {
      const transport = httpTransport(env, silenceMs);
      const first = gitlabFor(instance, { env, progress, leftOut }, { transport });
      // A maintenance page may ask for minutes in `Retry-After`, and nobody waits for that here.
      const sleep = (ms: number): Promise<void> => setTimeout(Math.min(ms, 1000));
      const again = gitlabFor(instance, { env, leftOut }, { transport, sleep });
      const ask = (repeatable: boolean): Promise<unknown> =>
        (repeatable ? again : first).json({ path: '/version', action: 'reach the API', repeatable });
      const started = Date.now();
      try {
        // A quick failure may be a blip, and is worth the usual retries.
        await ask(false).catch((error: unknown) => {
          if (Date.now() - started >= silenceMs / 2) throw error;
          return ask(true);
        });
      } catch (error) {
        if (!(error instanceof RunwayError)) throw error;
        unreachable.set(instance.name, error.message);
      }
    }),
  );
  return unreachable;
}

/** A context in which every request to these instances fails at once. The provisioner's own states stay reachable. */
export function withoutInstances(context: Context, names: Iterable<string>): Context {
  return { ...context, leftOut: new Set(names) };
}
