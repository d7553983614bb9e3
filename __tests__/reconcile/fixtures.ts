import { manifestOf } from '../../lib/generated/environment-file';
import { passedRecord, startedRecord } from '../../lib/reconcile/record';
import { recordWithRelease } from '../../lib/reconcile/releases';
import { fleetOf } from '../support/inventory';

const SOURCE = 'git::https://gitlab.example.com/platform/modules.git//db';
export const CUSTOMER = 'solution@acme-customer.iam.gserviceaccount.com';

export const db = (version = 'v1.0.0', more = {}) => ({ source: SOURCE, version, ...more });

/** A fleet whose one workload, web, has these keys. */
export const fleetWith = (keys = {}, overrides = {}) =>
  fleetOf({ inventory: [{ name: 'web', project_id: 101, project_ids: { ops: 7 }, ...keys }], ...overrides });

export function manifestWith(keys = {}, environment = 'staging') {
  const [web] = fleetWith(keys).workloads;
  return manifestOf(
    web,
    web.environments.find(({ name }) => name === environment)!,
    web.home,
  );
}

/** The record once a job has seen its modules pass with the image that it started with. */
export function passedWithImage(started, manifest, { rollback }, now?: Date) {
  const { image } = started;
  const released = recordWithRelease(started, { id: image, image, result: 'passed', rollback: rollback || undefined });
  return passedRecord(released, manifest, {}, now);
}

/** The record after each of these manifests in turn has deployed and passed. */
export function recordAfter(...manifests) {
  return manifests.reduce(
    (record, manifest) => passedRecord(startedRecord(manifest, undefined, record, []), manifest),
    undefined,
  );
}
