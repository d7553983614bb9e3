import { cp, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { repositoryImage, SERVICE_MODULE, serviceName } from '../../fleet/service-names';
import type { ServiceManifest } from '../../generated/manifest';
import { RELEASE_VARIABLE, SERVICE_SOURCE } from '../../generated/service-module';
import { templatePath } from '../../support/package';
import type { Runtime } from '../runtime';
import type { Target } from './traffic';

/** The bundled module's one resource. States store its name, which no module of a user's is likely to have. */
export const SERVICE_RESOURCE = {
  module: `module.${SERVICE_MODULE}`,
  type: 'google_cloud_run_v2_service',
  name: 'runway_service',
} as const;

const addressIn = (region: string): string => `${Object.values(SERVICE_RESOURCE).join('.')}["${region}"]`;

/** What the apply is to keep in one region, or to give a new revision. */
export interface RegionInputs {
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly traffic: readonly Target[];
}

interface ModuleInputs {
  readonly digest?: string;
  readonly secrets?: Readonly<Record<string, string>>;
  readonly regions: Readonly<Record<string, RegionInputs>>;
  /** A plan that can't ask Cloud Run can't import either. */
  readonly imports?: boolean;
  /** Whether the apply is only for the other modules. */
  readonly frozen?: boolean;
}

/** Stands for what a merge request's plan can't know, and what a destroy has no use for. */
const UNKNOWN = 'known-at-deployment';

/** Adds the bundled module to a root module's folder, with the values that only a job knows. */
export async function addServiceModule(
  folder: string,
  project: string,
  service: ServiceManifest,
  inputs: ModuleInputs,
): Promise<void> {
  const write = (name: string, content: object): Promise<void> =>
    writeFile(path.join(folder, name), JSON.stringify(content));
  await cp(templatePath('modules', 'service'), path.join(folder, SERVICE_SOURCE), { recursive: true });
  const regions = service.regions.map((region) => {
    const image = `${repositoryImage(project, region, service.id)}@${inputs.digest ?? UNKNOWN}`;
    return [region, { image, ...inputs.regions[region] }] as const;
  });
  const versions = service.secrets.map((name) => [name, inputs.secrets?.[name] ?? UNKNOWN] as const);
  const release = { regions: Object.fromEntries(regions), secret_versions: Object.fromEntries(versions) };
  await write('service.auto.tfvars.json', { [RELEASE_VARIABLE]: release });

  const imports = Object.keys(inputs.regions).map((region) => ({
    to: addressIn(region),
    id: serviceName(project, region, service.id),
  }));
  if (inputs.imports && imports.length > 0) await write('service.tf.json', { import: imports });
  if (!inputs.frozen) return;
  const { type, name } = SERVICE_RESOURCE;
  await write(`${SERVICE_SOURCE}/override.tf.json`, {
    resource: { [type]: { [name]: { lifecycle: { ignore_changes: 'all' } } } },
  });
}

export const regionsChangedBy: Runtime['regionsChangedBy'] = (changes) =>
  changes.flatMap(({ address, attributes }) => {
    const region = /\["(.+)"\]$/.exec(address)?.[1];
    return region && address === addressIn(region) && attributes.includes('template') ? region : [];
  });

const texts = z.record(z.string(), z.string()).nullish();
const stored = z.object({
  module: z.literal(SERVICE_RESOURCE.module),
  name: z.literal(SERVICE_RESOURCE.name),
  instances: z.array(
    z.object({
      index_key: z.string(),
      attributes: z.object({ template: z.tuple([z.object({ labels: texts, annotations: texts })]) }),
    }),
  ),
});

/** What the latest apply gave each region's revision. With no traffic given, the provider keeps the state's. */
export function regionsInState(state: Buffer | undefined): Record<string, RegionInputs> {
  const { resources = [] } = state ? (JSON.parse(state.toString()) as { resources?: unknown[] }) : {};
  const instances = resources.flatMap((resource) => stored.safeParse(resource).data?.instances ?? []);
  return Object.fromEntries(
    instances.map(({ index_key: region, attributes: { template } }) => [
      region,
      { labels: template[0].labels ?? {}, annotations: template[0].annotations ?? {}, traffic: [] },
    ]),
  );
}
