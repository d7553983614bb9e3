import { repositoryImage } from '../../fleet/service-names';
import type { Env } from '../../support/context';
import { copyImage, resolveImage } from '../../runtime/images/copy';
import type { Job } from '../job';
import type { DeployRequest } from '../pipeline';
import type { DeploymentRecord } from '../record';
import { secretVersions } from '../../reconcile/secrets';
import type { Serving } from '../../runtime/cloud-run/module';
import { keptImage, knownDigest } from './digest';
import type { ServiceRecord } from './record';
import { CloudRunRuntime } from '../../runtime/cloud-run/runtime';
import { servingRevision } from '../../runtime/steps';

export interface PreparedService {
  readonly regions: CloudRunRuntime;
  readonly serving: Serving;
  readonly record: ServiceRecord;
}

/** Finds what the bundled module needs, and copies the image unless the job only plans. A destroy needs none of it. */
export async function prepareService(
  job: Job,
  request: DeployRequest,
  previous: DeploymentRecord | undefined,
  env: Env,
): Promise<PreparedService | undefined> {
  const { service, googleProject, retiring } = job.manifest;
  const image = request.image ?? keptImage(job.manifest, previous);
  if (!service || !image || retiring) return undefined;

  const regions = new CloudRunRuntime(googleProject, service, env);
  const live = await regions.readAll();
  const secrets = await secretVersions(job.manifest, service.secrets, env);
  const triggered = ['pipeline', 'trigger'].includes(job.env.CI_PIPELINE_SOURCE ?? '');
  const source = { image, digest: knownDigest(request, triggered, previous) };
  const targets = service.regions.map((region) => repositoryImage(googleProject, region, service.id));
  const signedIn = { ...job, env };
  const digest = await (job.state.lockId ? copyImage(source, targets, signedIn) : resolveImage(source, signedIn));

  // Cloud Run never starts a failed revision again, and makes no new one from the same template.
  const attempt = (previous?.service?.attempt ?? 1) + (live.some(({ problem }) => problem) ? 1 : 0);
  const urls = Object.fromEntries(live.map(({ region, url }) => [region, url]));
  return {
    regions,
    serving: Object.fromEntries(
      live.map(({ region, traffic, latest }) => [region, servingRevision(traffic) ?? latest]),
    ),
    record: { digests: {}, ...previous?.service, digest, secrets, attempt, urls },
  };
}
