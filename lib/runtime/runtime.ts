import type { ServiceManifest } from '../generated/manifest';
import type { LiveService, Revision, Traffic } from '../google/cloud-run';

export interface LiveRegion extends LiveService {
  readonly region: string;
}

/** Where an environment's service runs. The rollout and its checks are written above this. */
export interface Runtime {
  readonly service: ServiceManifest;
  read(region: string): Promise<LiveRegion>;
  readAll(): Promise<LiveRegion[]>;
  findRevision(region: string, revision: string): Promise<Revision | undefined>;
  setTraffic(region: string, traffic: Traffic): Promise<void>;
  /** What a person runs to give one revision all of a region's traffic. */
  trafficCommand(region: string, revision: string): string;
}
