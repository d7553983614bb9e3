import type { Clients } from '../gitlab/client';
import { GitLabError } from '../gitlab/errors';
import { RunwayError } from '../support/errors';

/** Remembers which instances are down, so that a report on a whole fleet waits for each only once. */
export class OutageMemory {
  readonly #down: Map<string, string>;

  /** `known` has the cause of each outage that was found already, by instance. */
  constructor(known: ReadonlyMap<string, string> = new Map()) {
    this.#down = new Map(known);
  }

  /** The same clients, but asking for one whose instance is down throws the cause. */
  guard(clients: Clients): Clients {
    return (instance) => {
      const cause = this.#down.get(instance);
      if (cause) throw new RunwayError(cause);
      return clients(instance);
    };
  }

  /** The work's result, or its expected error. */
  async attempt<T>(work: () => Promise<T>): Promise<T | RunwayError> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof RunwayError)) throw error;
      if (error instanceof GitLabError && error.unavailable) this.#down.set(error.instance, error.message);
      return error;
    }
  }
}

export const DIRECT_ADVICE =
  'While GitLab is down, `runway rollback --direct` and `runway release --direct` can change a service: see "Repair a service" in docs/outage.md.';
