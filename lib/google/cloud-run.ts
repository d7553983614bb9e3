import { isDeepStrictEqual } from 'node:util';
import type { Env } from '../support/context';
import { RunwayError } from '../support/errors';
import { Wait } from '../support/wait';
import { Google } from './client';

const SUCCEEDED = 'CONDITION_SUCCEEDED';
const OPERATION_LIMIT_MINUTES = 10;
/** An access token lasts an hour, and a rollout may take longer. */
const SIGN_IN_EVERY_MS = 30 * 60_000;

/** Each revision's percentage of the requests, by its short name. */
export type Traffic = Readonly<Record<string, number>>;

/** A service as it is now. */
export interface LiveService {
  readonly url: string;
  /** What really serves, which after a failed update is not what was asked for. */
  readonly traffic: Traffic;
  /** The revision of the stored template. */
  readonly latest: string;
  /** Why that revision can't serve, if it can't. */
  readonly problem?: string;
}

export interface Revision {
  readonly image: string;
  readonly ready: boolean;
}

interface Condition {
  readonly type?: string;
  readonly state?: string;
  readonly message?: string;
}

interface ServiceReply {
  readonly uri?: string;
  readonly terminalCondition?: Condition;
  readonly latestCreatedRevision?: string;
  readonly latestReadyRevision?: string;
  readonly trafficStatuses?: readonly { readonly revision?: string; readonly percent?: number }[];
}

interface Operation {
  readonly name: string;
  readonly done?: boolean;
  readonly error?: { readonly message?: string };
}

const shortName = (name = ''): string => name.slice(name.lastIndexOf('/') + 1);

/** Cloud Run's services. A `service` is a full resource name. */
export class CloudRun {
  readonly #env: Env;
  #client?: { readonly google: Google; readonly since: number };

  constructor(env: Env) {
    this.#env = env;
  }

  get #google(): Google {
    if (!this.#client || Date.now() - this.#client.since > SIGN_IN_EVERY_MS) {
      this.#client = { google: new Google(this.#env), since: Date.now() };
    }
    return this.#client.google;
  }

  async findService(service: string): Promise<LiveService | undefined> {
    const found = await this.#google.find<ServiceReply>('run', service);
    if (!found) return undefined;
    const [latest, latestReady] = [shortName(found.latestCreatedRevision), shortName(found.latestReadyRevision)];
    const traffic: Record<string, number> = {};
    for (const { revision, percent } of found.trafficStatuses ?? []) {
      // A target that follows the latest revision may not name it.
      const name = shortName(revision) || latestReady;
      if (percent) traffic[name] = (traffic[name] ?? 0) + percent;
    }
    const { state, message } = found.terminalCondition ?? {};
    const ready = state === SUCCEEDED && (latest === latestReady || (await this.findRevision(service, latest))?.ready);
    return { url: found.uri ?? '', traffic, latest, problem: ready ? undefined : message || 'It is not ready.' };
  }

  async findRevision(service: string, revision: string): Promise<Revision | undefined> {
    const found = await this.#google.find<{ containers?: { image?: string }[]; conditions?: Condition[] }>(
      'run',
      `${service}/revisions/${revision}`,
    );
    const ready = found?.conditions?.some(({ type, state }) => type === 'Ready' && state === SUCCEEDED) ?? false;
    return found && { image: found.containers?.[0]?.image ?? '', ready };
  }

  /** Changes the traffic and nothing else, and waits until that is in effect. */
  async setTraffic(service: string, traffic: Traffic): Promise<void> {
    const targets = Object.entries(traffic).map(([revision, percent]) => {
      return { type: 'TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION', revision, percent };
    });
    let operation = await this.#google.patch<Operation>('run', `${service}?updateMask=traffic`, { traffic: targets });
    const wait = new Wait({
      limitSeconds: OPERATION_LIMIT_MINUTES * 60,
      firstPauseSeconds: 0.25,
      longestPauseSeconds: 5,
    });
    while (!operation.done) {
      if (!(await wait.pause())) {
        throw new RunwayError(
          `Cloud Run has not moved the traffic of ${service} in ${OPERATION_LIMIT_MINUTES} minutes.`,
        );
      }
      // A new operation may not be found at first.
      operation = (await this.#google.find<Operation>('run', operation.name)) ?? operation;
    }
    // While the latest revision is broken, the operation can report that although the traffic has moved.
    if (isDeepStrictEqual((await this.findService(service))?.traffic, traffic)) return;
    const cause = operation.error?.message ?? 'Somebody else may have changed it at the same time.';
    throw new RunwayError(`Cloud Run did not move the traffic of ${service}: ${cause}`);
  }
}
