import { reconcilerAccountId, runtimeAccountId } from '../fleet/accounts';
import { entryOf, sortedEntries } from '../fleet/data';
import { CANONICAL, type Environment, type Placement, type ResolvedWorkload, type Variable } from '../fleet/fleet';
import { imageReference } from '../fleet/image';
import type { Draft, DraftEnvironment, DraftWorkload } from './draft';
import type { ModuleSettings } from './schema/settings';

/*
 * Values derived from a draft, which may be incomplete. The rules check these values, and the fleet is built from the
 * same ones.
 */

export function byInstance<T>(workload: DraftWorkload, valueOn: (instance: string) => T): Record<string, T> {
  return Object.fromEntries(workload.instances.map((instance) => [instance, valueOn(instance)]));
}

/** A module's source on an instance. It falls back to canonical's source, and then to the home's. */
export function sourceOn({ source }: ModuleSettings, instance: string, home: string): string | undefined {
  if (typeof source === 'string') return source;
  return entryOf(source, instance) ?? entryOf(source, CANONICAL) ?? entryOf(source, home) ?? undefined;
}

function impersonates({ impersonate, providers }: ModuleSettings): boolean {
  return Boolean(impersonate) || Object.values(providers ?? {}).some((provider) => provider?.impersonate);
}

/** The modules that an environment deploys. */
export function modulesOf({ settings }: DraftEnvironment): [string, ModuleSettings][] {
  return sortedEntries(settings.modules).flatMap(([name, module]) =>
    module && !(settings.check && impersonates(module)) ? [[name, module] as [string, ModuleSettings]] : [],
  );
}

/** An environment's account ids: those that `adopt` names, and derived ones for the rest. */
export function accountsOf(
  workload: DraftWorkload,
  environment: string,
): Pick<Environment, 'runtimeAccount' | 'reconcilerAccounts'> {
  const { name, adopt } = workload.entry;
  const adopted = typeof adopt === 'object' ? entryOf(adopt?.accounts, environment) : undefined;
  return {
    runtimeAccount: adopted?.runtime ?? runtimeAccountId(name, environment),
    reconcilerAccounts: byInstance(
      workload,
      (instance) => entryOf(adopted?.reconciler, instance) ?? reconcilerAccountId(name, environment, instance),
    ),
  };
}

export function pipelineOf({ entry }: DraftWorkload): ResolvedWorkload['pipeline'] {
  return entry.pipeline ?? (entry.adopt ? 'external' : 'managed');
}

export function roleOn({ home, entry }: DraftWorkload, instance: string): Placement['role'] {
  return instance === home ? 'home' : instance === entry.migrating_from ? 'leaving' : 'standby';
}

/**
 * One variable for all scopes, and one more for each environment that differs. GitLab cannot take a variable away
 * from one scope, so a key that some environment removes is set per environment instead.
 */
export function variablesOf({ general, environments }: DraftWorkload): Variable[] {
  const everywhere = sortedEntries(general.settings.variables).filter(([key]) =>
    environments.every(({ settings }) => entryOf(settings.variables, key) !== undefined),
  );
  const shared = new Map(everywhere);
  return [
    ...everywhere.map(([key, value]) => ({ key, value: String(value), scope: '*' })),
    ...environments.flatMap(({ name, settings }) =>
      sortedEntries(settings.variables)
        .filter(([key, value]) => shared.get(key) !== value)
        .map(([key, value]) => ({ key, value: String(value), scope: name })),
    ),
  ];
}

interface ReferenceHandler {
  readonly image?: string;
  /** The version of `runway` in the image. The tag of an instance's own image need not name it. */
  readonly version?: string;
}

/** An instance's reference handler, if it has one. Its image is by default the fleet's reconciler, where that is known. */
export function referenceHandlerOn({ data }: Draft, instance: string): ReferenceHandler | undefined {
  const declared = entryOf(data.platform.instances, instance)?.reference_handler;
  const needed = Object.values(data.clusters ?? {}).some(
    (cluster) => cluster.instance === instance && cluster.management === 'runway',
  );
  if (!declared && !needed) return undefined;
  if (declared?.image) return { image: declared.image };
  const { image, version } = { ...data.defaults?.reconciler, ...data.enforced?.reconciler };
  return image && version ? { image: imageReference({ image, version }), version } : {};
}
