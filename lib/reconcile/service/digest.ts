import { entryOf } from '../../fleet/data';
import type { EnvironmentManifest } from '../../generated/manifest';
import { type DeployRequest, isSamePipeline } from '../pipeline';
import type { DeploymentRecord } from '../record';
import type { ServiceRecord } from './record';

/**
 * The image of a job that brings none. For a service it is the one that serves, so that a change of the inventory
 * neither tries a failed release again nor is held up by it.
 */
export function keptImage(
  { service }: EnvironmentManifest,
  previous: DeploymentRecord | undefined,
): string | undefined {
  return (service && previous?.service?.serving) ?? previous?.image;
}

/** The digest of that image. */
export function keptDigest({ serving = '', digests, digest }: ServiceRecord): string {
  return entryOf(digests, serving) ?? digest;
}

/**
 * The digest that a job must deploy, or nothing if it should look the image up. A tag can be moved and a registry can be
 * down, so an image keeps the digest that it passed with. Only a new trigger may bring another build under the same tag.
 */
export function knownDigest(
  { image, pipeline, rollback }: DeployRequest,
  triggered: boolean,
  previous: DeploymentRecord | undefined,
): string | undefined {
  const service = previous?.service;
  if (!image) return service && keptDigest(service);
  const passed = entryOf(service?.digests, image);
  if (rollback || !triggered) return passed;
  // A job of the same trigger is being run again. If its build has not passed, the tag may hold a repaired one by now.
  const repeated = image === previous?.image && isSamePipeline(pipeline, previous.imageFrom);
  return repeated && passed === service?.digest ? passed : undefined;
}
