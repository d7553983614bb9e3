import { cp, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { repositoryImage, SERVICE_MODULE, serviceName } from '../../fleet/service-names';
import { RELEASE_VARIABLE, SERVICE_SOURCE } from '../../generated/service-module';
import type { EnvironmentManifest } from '../../generated/manifest';
import { templatePath } from '../../support/package';

/** The bundled module's one resource. States store its name, which no module of a user's is likely to have. */
export const SERVICE_RESOURCE = {
  module: `module.${SERVICE_MODULE}`,
  type: 'google_cloud_run_v2_service',
  name: 'runway_service',
} as const;

/** By region, the revision that keeps all traffic during an apply. */
export type Serving = Readonly<Record<string, string>>;

/** Stands for what a merge request's plan can't know, and what a destroy has no use for. */
const UNKNOWN = 'known-at-deployment';

/**
 * Adds the bundled module to a root module's folder, with the values that only a job knows. Only the regions in
 * `serving` are imported, since a plan that can't ask Cloud Run can't import either.
 */
export async function addServiceModule(
  folder: string,
  { googleProject, service }: EnvironmentManifest,
  record: { digest: string; secrets: Record<string, string>; attempt: number } | undefined,
  serving: Serving = {},
): Promise<void> {
  if (!service) return;
  const write = (name: string, content: object): Promise<void> =>
    writeFile(path.join(folder, name), JSON.stringify(content));
  await cp(templatePath('modules', 'service'), path.join(folder, SERVICE_SOURCE), { recursive: true });

  const imageIn = (region: string): string =>
    `${repositoryImage(googleProject, region, service.id)}@${record?.digest ?? UNKNOWN}`;
  const release = {
    images: Object.fromEntries(service.regions.map((region) => [region, imageIn(region)])),
    secret_versions: Object.fromEntries(service.secrets.map((name) => [name, record?.secrets[name] ?? UNKNOWN])),
    attempt: record?.attempt ?? 1,
    serving,
  };
  await write('service.auto.tfvars.json', { [RELEASE_VARIABLE]: release });

  const { module, type, name } = SERVICE_RESOURCE;
  const imports = Object.keys(serving).map((region) => ({
    to: `${module}.${type}.${name}["${region}"]`,
    id: serviceName(googleProject, region, service.id),
  }));
  if (imports.length > 0) await write('service.tf.json', { import: imports });
}
