import { z } from 'zod';
import type { EnvironmentManifest } from '../generated/manifest';
import { BlockedError } from '../support/errors';
import type { Change } from '../terraform/plan';

const GOOGLE = /\/hashicorp\/google(-beta)?$/;
/** The arguments with which a provider block chooses whom it acts as. */
const IDENTITY_ARGUMENTS = ['impersonate_service_account', 'credentials', 'access_token'];

const providerConfig = z.object({
  name: z.string(),
  full_name: z.string().optional(),
  module_address: z.string().optional(),
  /** Absent unless there is a block with arguments. */
  expressions: z.record(z.string(), z.unknown()).optional(),
});
const plan = z.object({ configuration: z.object({ provider_config: z.record(z.string(), providerConfig) }) });

/**
 * A module's own provider block outranks the provider that it is passed, and signs in as the reconciler. This refuses a
 * plan, the output of `terraform show -json`, that would make something that way inside an impersonating module. What
 * exists already can still be changed and destroyed.
 */
export function refuseOwnProviders(
  { modules }: EnvironmentManifest,
  planJson: string,
  changes: readonly Change[],
): void {
  const impersonating = Object.entries(modules).filter(([, { impersonate }]) => impersonate);
  if (impersonating.length === 0) return;
  const providers = Object.values(plan.safeParse(JSON.parse(planJson)).data?.configuration.provider_config ?? {});
  const made = changes.filter(({ action }) => action === 'create' || action === 'replace');

  const refusals = providers.flatMap(({ name, full_name = '', module_address: place, expressions }) => {
    if (!GOOGLE.test(full_name) || !expressions || IDENTITY_ARGUMENTS.some((key) => key in expressions)) return [];
    const [owner, module] = impersonating.find(([each]) => `${place}.`.startsWith(`module.${each}.`)) ?? [];
    const first = made.find(({ address }) => address.startsWith(`${place}.`) && address.includes('.google_'));
    if (!module || !first) return [];
    return [
      `Module ${owner} runs as ${module.impersonate?.account}, but ${place} has its own provider "${name}" block, ` +
        `which would make ${first.address} as the reconciler. Remove that block from the module.`,
    ];
  });
  if (refusals.length > 0) throw new BlockedError(`Nothing was applied.\n${refusals.join('\n')}`);
}
