import { entryOf } from '../fleet/data';
import type { Environment, WorkloadImport } from '../fleet/fleet';
import { Google, GoogleError } from '../google/client';
import { isDenied, latestVersion } from '../google/secrets';
import type { DeploymentRecord } from '../reconcile/record';
import type { Env } from '../support/context';
import { RunwayError } from '../support/errors';

/** How an environment stands to one publisher. It is part of the JSON of `runway deployments`. */
export interface ImportStatus {
  readonly workload: string;
  /** The version of its exports that the latest apply read. */
  readonly deployed?: number;
  /** The version that the next deployment reads. */
  readonly published?: number;
  /** Absent if the published version could not be read. */
  readonly behind?: boolean;
  readonly problem?: string;
}

type Published = Pick<ImportStatus, 'published' | 'problem'>;

/** Asks once for each publisher's version number, and for no value. After an outage it asks no more. */
export class PublishedVersions {
  readonly #google: Google;
  readonly #known = new Map<string, Promise<Published>>();
  #outage?: Published;

  constructor(env: Env) {
    this.#google = new Google(env);
  }

  async compare({ imports }: Environment, record: DeploymentRecord | undefined): Promise<ImportStatus[] | undefined> {
    return imports && Promise.all(imports.map((wanted) => this.#status(wanted, record)));
  }

  async #status({ workload, secret }: WorkloadImport, record: DeploymentRecord | undefined): Promise<ImportStatus> {
    const asked = this.#known.get(secret) ?? this.#ask(secret);
    this.#known.set(secret, asked);
    const { published, problem } = await asked;
    const deployed = entryOf(record?.imports, workload);
    if (problem) return { workload, deployed, problem };
    // A secret that was made again counts from 1, so a lower number can be the newer one.
    const differs = published !== undefined && published !== deployed;
    return { workload, deployed, published, behind: differs && record?.reconciler !== undefined };
  }

  async #ask(secret: string): Promise<Published> {
    if (this.#outage) return this.#outage;
    try {
      return { published: (await latestVersion(this.#google, secret))?.number };
    } catch (error) {
      if (!(error instanceof RunwayError)) throw error;
      if (isDenied(error)) return { problem: `It takes roles/secretmanager.viewer on ${secret}.` };
      const failure = { problem: error.message };
      if (!(error instanceof GoogleError) || error.status !== 403) this.#outage = failure;
      return failure;
    }
  }
}
