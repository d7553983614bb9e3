import { serviceName } from '../../fleet/service-names';
import type { EnvironmentManifest, ServiceManifest } from '../../generated/manifest';
import { GoogleError } from '../../google/client';
import { CloudRun, type Revision, type Traffic } from '../../google/cloud-run';
import { mapConcurrently } from '../../support/concurrency';
import type { Env } from '../../support/context';
import { GoogleRefusal } from '../../google/refusal';
import type { LiveRegion, Runtime } from '../runtime';

/** An environment's service in each of its regions. */
export class CloudRunRuntime implements Runtime {
  readonly #cloudRun: CloudRun;

  constructor(
    private readonly project: EnvironmentManifest['googleProject'],
    readonly service: ServiceManifest,
    env: Env,
  ) {
    this.#cloudRun = new CloudRun(env);
  }

  #name(region: string): string {
    return serviceName(this.project, region, this.service.id);
  }

  /** A job can start before the provisioner has made the service, or before its grant works. */
  async read(region: string): Promise<LiveRegion> {
    const live = await this.#cloudRun.findService(this.#name(region)).catch((error: unknown) => {
      if (error instanceof GoogleError && error.status === 403 && !error.disabledService) return undefined;
      throw error;
    });
    if (live) return { ...live, region };
    throw new GoogleRefusal(
      `${this.#name(region)} does not exist, or this job may not read it. If it is not new, restore it and its ` +
        'grants with `runway deploy`.',
    );
  }

  readAll(): Promise<LiveRegion[]> {
    return mapConcurrently(this.service.regions, (region) => this.read(region));
  }

  findRevision(region: string, revision: string): Promise<Revision | undefined> {
    return this.#cloudRun.findRevision(this.#name(region), revision);
  }

  setTraffic(region: string, traffic: Traffic): Promise<void> {
    return this.#cloudRun.setTraffic(this.#name(region), traffic);
  }

  /** What a person runs to give one revision all of a region's traffic. */
  trafficCommand(region: string, revision: string): string {
    return `gcloud run services update-traffic ${this.service.id} --project=${this.project} --region=${region} --to-revisions=${revision}=100`;
  }
}
