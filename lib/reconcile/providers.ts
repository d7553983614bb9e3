import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { EnvironmentManifest } from '../generated/manifest';
import {
  allProvidersOf,
  GOOGLE_BETA,
  providerBlocks,
  providersArgument,
  providersBeyond,
  providersOf,
} from '../generated/providers';
import { lockedVersions } from '../terraform/lock-file';
import type { DeploymentRecord } from './record';

/**
 * Adds the providers that the environment's file can't know of, to a folder that has been initialized:
 *
 * - those that the file has lost, since Terraform destroys a resource with the provider that made it;
 * - a google-beta for each impersonating module, which would otherwise inherit the reconciler's. Only the modules'
 *   code says whether one is needed, and naming it always would have every job download it.
 */
export async function completeProviders(
  folder: string,
  manifest: EnvironmentManifest,
  record: DeploymentRecord,
): Promise<void> {
  const write = (name: string, content: object): Promise<void> =>
    writeFile(path.join(folder, name), JSON.stringify(content));
  const inFile = allProvidersOf(manifest.modules);
  const all = [...inFile, ...allProvidersOf(record.modules), ...(record.formerProviders ?? [])];
  const installed = Object.keys(lockedVersions(folder)).flatMap(
    (source) => /^[^/]+\/hashicorp\/(.+)/.exec(source)?.[1] ?? [],
  );

  const twins = all.map((provider) => ({ ...provider, type: GOOGLE_BETA }));
  const added = providersBeyond(inFile, [...all, ...twins]).filter(({ type }) => installed.includes(type));
  if (added.length > 0) await write('providers.tf.json', { provider: providerBlocks(added) });

  const overrides = Object.entries(manifest.modules).flatMap(([name, module]) => {
    if (!installed.includes(GOOGLE_BETA) || !module.impersonate) return [];
    const twin = { type: GOOGLE_BETA, alias: name, passedAs: GOOGLE_BETA };
    return [[name, { providers: providersArgument([...providersOf(name, module), twin]) }] as const];
  });
  if (overrides.length > 0) await write('providers_override.tf.json', { module: Object.fromEntries(overrides) });
}
