import { sameJson } from '../../fleet/changes';
import type { Fleet, Instance } from '../../fleet/fleet';
import { placementOn } from '../../fleet/lookup';
import type { Verdict } from '../../fleet/verdict';
import { nameAll } from '../../report/names';
import type { Rule } from '../rule';
import { difference, flag, workloadFlag } from './flags';

/* Changes to who or what is trusted. None of them destroys anything, so each is a flag. */

function instanceAdded({ name, url }: Instance): Verdict {
  return flag('instance-added', name, `Instance \`${name}\` is new.`, [
    `Google will trust the job tokens that \`${url}\` signs, for the workloads that are placed there.`,
  ]);
}

function signingKeys(before: Instance | undefined, { name, jwksJson }: Instance): Verdict[] {
  const parsed = (json: string | undefined): unknown => json && JSON.parse(json);
  if (sameJson(parsed(before?.jwksJson), parsed(jwksJson))) return [];
  const detail = jwksJson
    ? 'Whoever holds one of these keys can act as any reconciler there. Compare `jwks_json` with what the instance serves.'
    : 'Without `jwks_json`, Google fetches the keys from the instance, and must be able to reach it.';
  return [flag('signing-keys-changed', name, `Google will trust other signing keys for \`${name}\`.`, [detail])];
}

function handlers(before: Instance | undefined, after: Instance): Verdict[] {
  const details = [
    ...difference('reference_handler.image', before?.referenceHandler?.image, after.referenceHandler?.image),
    ...difference('lifecycle_handler.project', before?.lifecycleHandler?.project, after.lifecycleHandler?.project),
    ...difference('lifecycle_handler.ref', before?.lifecycleHandler?.ref, after.lifecycleHandler?.ref),
  ];
  const summary = `The code that handles the clusters of \`${after.name}\` changes.`;
  return details.length > 0 ? [flag('handler-changed', after.name, summary, details)] : [];
}

const instances: Rule = ({ base, head }) =>
  head.platform.instances.flatMap((after) => {
    if (!base) return [];
    const before = base.platform.instances.find(({ name }) => name === after.name);
    return [...(before ? [] : [instanceAdded(after)]), ...signingKeys(before, after), ...handlers(before, after)];
  });

const chartSources: Rule = ({ base, head }) => {
  const added = head.platform.chartSources.filter((source) => base && !base.platform.chartSources.includes(source));
  if (added.length === 0) return [];
  const detail = "Whoever can publish a chart there chooses what an app installs, with the handler's access.";
  return [
    flag('chart-source-added', 'platform.chart_sources', `Charts may now come from ${nameAll(added)}.`, [detail]),
  ];
};

const pinsServices = ({ workloads }: Fleet): boolean =>
  workloads.some(({ environments }) => environments.some(({ googleProvider }) => googleProvider));

const providers: Rule = ({ base, head }) => {
  const [from, to]: Readonly<Record<string, string | undefined>>[] = [
    { ...base?.platform.providers },
    { ...head.platform.providers },
  ];
  const changed = Object.keys({ ...from, ...to }).flatMap((name) => difference(name, from?.[name], to?.[name]));
  if (!base || changed.length === 0) return [];
  return [
    flag('providers-changed', 'platform.providers', "The versions of the provisioner's Terraform providers change.", [
      ...changed,
      ...(from?.google !== to?.google && [base, head].some(pinsServices)
        ? ['Each service that has no modules is deployed again, with that Google provider.']
        : []),
      'A provider is given the deploying tokens. One that is not pinned is the newest release in its range.',
      'A state cannot go back to an older provider, so pin none below the version that deployed last.',
    ]),
  ];
};

/** A move has its own verdict, which says the same of the new home. */
const standbys: Rule = ({ edited }) =>
  edited.flatMap(({ before, after }) => {
    const added = after.placements.filter(({ instance, role }) => role === 'standby' && !placementOn(before, instance));
    if (added.length === 0) return [];
    return workloadFlag(
      'standby-added',
      after,
      `a standby is added on ${nameAll(added.map(({ instance }) => instance))}`,
      ['Jobs of the deployment project there can sign in to Google in each environment, with the `standby_roles`.'],
    );
  });

const environments: Rule = ({ edited }) =>
  edited.flatMap(({ before, after }) =>
    after.environments
      .filter(({ name }) => before.environments.every((earlier) => earlier.name !== name))
      .map(({ name, googleProject }) =>
        workloadFlag('environment-added', after, `environment \`${name}\` is added`, [
          `It gets a reconciler and a runtime account in \`${googleProject}\`.`,
        ]),
      ),
  );

const tenants: Rule = ({ edited }) =>
  edited
    .filter(({ before, after }) => before.tenant !== after.tenant)
    .map(({ before, after }) =>
      workloadFlag('tenant-changed', after, 'the tenant changes', [
        ...difference('tenant', before.tenant, after.tenant),
        "A tenant's settings apply to its workloads, and the handlers of their clusters are told whose they are.",
      ]),
    );

export const trustRules: readonly Rule[] = [instances, chartSources, providers, standbys, environments, tenants];
