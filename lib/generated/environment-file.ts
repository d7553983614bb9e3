import { createHash } from 'node:crypto';
import { accountEmail } from '../fleet/accounts';
import type { Environment, Json, Module, ResolvedWorkload, RunwayInput } from '../fleet/fleet';
import { parseReference, type Reference, takesImage } from '../fleet/inputs';
import { storedPin } from '../fleet/pin';
import { exportsSecretId, secretName, SERVICE_MODULE } from '../fleet/service-names';
import { pinnedSource } from '../fleet/source';
import { escapeTemplate } from '../terraform/literal';
import { type Impersonation, type EnvironmentManifest, MANIFEST_FORMAT } from './manifest';
import { allProvidersOf, providerBlocks, providersArgument, providersOf } from './providers';
import { RELEASE_VARIABLE, SERVICE_SOURCE, serviceInputs, serviceManifest } from './service-module';

/** The name of both the variable that brings the reconciler's record in and the output that keeps it in the state. */
export const RECORD_NAME = 'runway';

/** The output that keeps the imported values in the state, for plans that can't or needn't read them again. */
export const IMPORTS_OUTPUT = 'runway_imports';

/** Each export is an output of its own, so that Terraform names the one that is sensitive. */
export const EXPORT_OUTPUT_PREFIX = 'runway_export_';

export function environmentFilePath(environment: string): string {
  return `${environment}/main.tf.json`;
}

/** The environment whose file is being written. */
interface Place {
  readonly workload: ResolvedWorkload;
  readonly environment: Environment;
}

function runwayInput(name: RunwayInput, { workload, environment }: Place): Json {
  const values: Record<RunwayInput, Json> = {
    image: '${var.image}',
    workload: workload.name,
    environment: environment.name,
    google_project: environment.googleProject,
    regions: environment.regions,
    runtime_account: accountEmail(environment.runtimeAccount, environment.googleProject),
  };
  return values[name];
}

function referenceExpression(reference: Reference, place: Place): Json {
  switch (reference.kind) {
    case 'output':
      return `\${module.${reference.module}${reference.traversal}}`;
    case 'runway':
      return runwayInput(reference.name, place);
    case 'import':
      return `\${var.imports["${reference.workload}"]["${reference.name}"]}`;
    case 'null':
      return null;
  }
}

/** An input as a Terraform expression: references become real ones, and all other text stays text. */
function expression(value: Json, place: Place): Json {
  if (typeof value === 'string') return escapeTemplate(value);
  if (value === null || typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map((item: Json) => expression(item, place));
  const reference = parseReference(value);
  if (reference?.kind === 'invalid') throw new Error('An inventory rule let an invalid reference through.');
  if (reference) return referenceExpression(reference, place);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [escapeTemplate(key), expression(item, place)]));
}

function moduleBlock(module: Module, place: Place, instance: string): Json {
  const providers = providersOf(module.name, module);
  return {
    ...pinnedSource(module.sources[instance] ?? '', module),
    ...(providers.length > 0 && { providers: providersArgument(providers) }),
    ...(expression(module.inputs, place) as Record<string, Json>),
  };
}

function moduleBlocks(place: Place, instance: string): Record<string, Json> {
  const { workload, environment } = place;
  const blocks = environment.modules.map((module) => [module.name, moduleBlock(module, place, instance)] as const);
  const service = serviceInputs(workload.name, environment);
  if (!service) return Object.fromEntries(blocks);
  const inputs = expression(service, place) as Record<string, Json>;
  const bundled = { source: SERVICE_SOURCE, ...inputs, release: `\${var.${RELEASE_VARIABLE}}` };
  return { ...Object.fromEntries(blocks), [SERVICE_MODULE]: bundled };
}

/** The grant is the provisioner's business, and changing it deploys nothing. */
function withoutGrant(impersonate: Impersonation | undefined): Impersonation | undefined {
  return impersonate && { account: impersonate.account, delegates: impersonate.delegates };
}

/** A retiring workload publishes nothing more. */
function exportsOf({ workload, environment }: Place): EnvironmentManifest['exports'] {
  const { name, googleProject, exports: outputs } = environment;
  if (!outputs || workload.retiring) return undefined;
  return { secret: secretName(googleProject, exportsSecretId(workload.name, name)), outputs };
}

/** Their values are JSON text, which keeps nulls and large numbers as they are. */
function sharedOutputs({ exports: published, imports }: EnvironmentManifest): Record<string, Json> {
  const asJson = (value: string): Json => ({ value: `\${jsonencode(${value})}` });
  const exported = Object.entries(published?.outputs ?? {}).map(([name, output]) => {
    const reference = parseReference({ $output: output });
    if (reference?.kind !== 'output') throw new Error('An inventory rule let an invalid export through.');
    return [EXPORT_OUTPUT_PREFIX + name, asJson(`module.${reference.module}${reference.traversal}`)] as const;
  });
  return { ...Object.fromEntries(exported), ...(imports && { [IMPORTS_OUTPUT]: asJson('var.imports') }) };
}

/** Everything about an environment that should cause a deployment when it changes. */
export function manifestOf(
  workload: ResolvedWorkload,
  environment: Environment,
  instance: string,
): EnvironmentManifest {
  const { googleProject, regions, reconciler, modules, checks } = environment;
  const service = serviceInputs(workload.name, environment);
  const allInputs = [...modules.map((module) => module.inputs), ...(service ? [service] : [])];
  const inputs = JSON.stringify(expression(allInputs, { workload, environment }));
  const content = {
    googleProject,
    region: regions[0],
    reconciler: { image: reconciler.image, version: reconciler.version, allowMajor: reconciler.allowMajor },
    modules: Object.fromEntries(
      modules.map(({ name, version, ref, allowMajor, impersonate, providers, movedFrom }) => [
        name,
        {
          ...storedPin({ version, ref }),
          allowMajor,
          impersonate: withoutGrant(impersonate),
          providers: providers?.map((provider) => ({ ...provider, impersonate: withoutGrant(provider.impersonate) })),
          movedFrom,
        },
      ]),
    ),
    checks,
    needsImage: service !== undefined || modules.some((module) => takesImage(module.inputs)),
    retiring: workload.retiring,
    service: serviceManifest(workload.name, environment),
    googleProvider: environment.googleProvider,
    exports: exportsOf({ workload, environment }),
    imports: environment.imports,
  };
  const position = workload.environments.findIndex(({ name }) => name === environment.name);
  return {
    format: MANIFEST_FORMAT,
    workload: workload.name,
    environment: environment.name,
    instance,
    revision: createHash('sha256').update(JSON.stringify(content)).update(inputs).digest('hex').slice(0, 12),
    follows: workload.environments[position - 1]?.name,
    ...content,
  };
}

/** An environment's `main.tf.json` on one instance: a root module that calls the workload's modules. */
export function environmentFile(workload: ResolvedWorkload, environment: Environment, instance: string): string {
  const { modules } = environment;
  const manifest = manifestOf(workload, environment, instance);
  const providers = allProvidersOf(manifest.modules);
  const moved = modules.flatMap(({ name, movedFrom }) =>
    movedFrom ? [{ from: `module.${movedFrom}`, to: `module.${name}` }] : [],
  );
  const blocks = moduleBlocks({ workload, environment }, instance);
  const file = {
    '//': { note: 'Written by the Runway provisioner. To change it, change the inventory.', runway: manifest },
    terraform: { backend: { http: {} } },
    variable: {
      [RECORD_NAME]: {},
      ...(manifest.needsImage && { image: {} }),
      ...(manifest.imports && { imports: {} }),
      ...(manifest.service && { [RELEASE_VARIABLE]: {} }),
    },
    output: { [RECORD_NAME]: { value: `\${var.${RECORD_NAME}}` }, ...sharedOutputs(manifest) },
    ...(providers.length > 0 && { provider: providerBlocks(providers) }),
    ...(Object.keys(blocks).length > 0 && { module: blocks }),
    ...(moved.length > 0 && { moved }),
  };
  return `${JSON.stringify(file, null, 2)}\n`;
}
