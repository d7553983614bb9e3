import type { Changes } from '../../fleet/changes';
import type { Environment, ResolvedWorkload } from '../../fleet/fleet';
import { environmentNamed } from '../../fleet/lookup';
import { repositoryName, secretId, secretName, serviceId, serviceName } from '../../fleet/service-names';
import { storedSecrets } from '../../fleet/service-parts';
import type { Verdict } from '../../fleet/verdict';
import { nameAll, nameSome } from '../../report/names';
import { count } from '../../support/text';
import { type Fact, type Facts, type Rule, unverified } from '../rule';
import { hasValue, imagesIn, isServing, secretsServing } from '../service-questions';

/* The provisioner deletes a service, its images and its secrets as soon as the inventory stops naming them. */

const SHORT_DIGEST = 'sha256:'.length + 12;

interface ServiceChange {
  readonly before: ResolvedWorkload;
  readonly earlier: Environment;
  /** What is left of the environment in the same Google project. */
  readonly kept?: Environment;
  /** What is removed, if it is more than a part of the service, as an `allow` entry names it. */
  readonly whole?: string;
}

function serviceChanges({ edited, removed }: Changes): ServiceChange[] {
  return [...edited, ...removed.map((before) => ({ before, after: undefined }))].flatMap(({ before, after }) =>
    before.environments
      .filter(({ service }) => service)
      .map((earlier) => {
        const later = environmentNamed(after, earlier.name);
        const kept = later?.googleProject === earlier.googleProject ? later : undefined;
        const whole = after ? `${before.name}/${earlier.name}` : before.name;
        return { before, earlier, kept, whole: later ? undefined : whole };
      }),
  );
}

function imagesLost(region: string, images: Fact<string[]>): string {
  const start = `The service in \`${region}\` is deleted with its repository`;
  if (!images.known) return `${start} and every image in it.`;
  if (images.value.length === 0) return `${start}, which is empty.`;
  const digests = nameSome(images.value.map((digest) => digest.slice(0, SHORT_DIGEST)));
  return `${start} and ${count(images.value.length, 'image')}: ${digests}.`;
}

export const servicesRemoved: Rule = (changes, facts) =>
  serviceChanges(changes).flatMap(({ before, earlier, kept, whole }): Verdict[] => {
    const { name, googleProject } = earlier;
    const regions = earlier.regions.filter((region) => !kept?.service || !kept.regions.includes(region));
    if (regions.length === 0) return [];
    const id = serviceId(before.name, name);
    const about = { rule: 'service-removed', subject: before.name };
    const change = `The service of \`${before.name}\` in \`${name}\` is removed from ${nameAll(regions)}`;
    const lost = regions.map((region) =>
      imagesLost(region, facts(imagesIn(repositoryName(googleProject, region, id)))),
    );
    const serving = regions.map((region) => facts(isServing(serviceName(googleProject, region, id))));
    const unknown = serving.find((fact) => !fact.known);
    if (serving.every((fact) => fact.known && !fact.value)) {
      return [{ level: 'flagged', ...about, summary: `${change}, where nothing was deployed.`, details: lost }];
    }
    return [
      {
        level: 'blocked',
        ...about,
        summary: `${change}, where it ${unknown ? 'may still serve' : 'serves'}.`,
        details: [
          ...(unknown ? [unverified(unknown)] : []),
          ...lost,
          'Its URL stops answering. Send its callers elsewhere first.',
        ],
        allow: `delete-service:${whole ?? `${before.name}/${name}/${regions.join('+')}`}`,
      },
    ];
  });

function lossOf({ before, earlier }: ServiceChange, secrets: readonly string[]): string {
  return `\`${before.name}\` loses the ${secrets.length > 1 ? 'secrets' : 'secret'} ${nameAll(secrets)} in \`${earlier.name}\``;
}

/** The secrets that are used in those regions where the service stays. */
function stillServing({ before, earlier, kept }: ServiceChange, facts: Facts): Fact<string[]> {
  const regions = earlier.regions.filter((region) => kept?.service && kept.regions.includes(region));
  return regions.length > 0 ? facts(secretsServing(before, { ...earlier, regions })) : { known: true, value: [] };
}

/**
 * The release that does without a secret comes after this deploy, if at all: it may wait for an approval, meet a change
 * lock or fail. Until then no instance could start, so no `allow` entry overrules this.
 */
function inUseVerdict(change: ServiceChange, secrets: readonly string[], serving: Fact<string[]>): Verdict {
  const { before, earlier, kept } = change;
  const toKeep = [...(kept?.service?.keptSecrets ?? []), ...secrets].map((name) => JSON.stringify(name));
  const setting = `kept_secrets: [${toKeep.join(', ')}]`;
  return {
    level: 'blocked',
    rule: 'secret-in-use',
    stops: 'workload',
    subject: before.name,
    summary: `${lossOf(change, secrets)}, which a release that serves ${serving.known ? 'needs' : 'may need'} in order to start.`,
    details: [
      ...(serving.known ? [] : [unverified(serving)]),
      `Add \`${setting}\` under \`environments.${earlier.name}.service\`. The next release then does without, and ` +
        `nothing is deleted. Take it out again once \`runway secret list ${before.name}\` shows \`unused\`.`,
    ],
    fix: `environments:\n  ${earlier.name}:\n    service:\n      ${setting}`,
  };
}

export const secretsRemoved: Rule = (changes, facts) =>
  serviceChanges(changes).flatMap((change): Verdict[] => {
    const { before, earlier, kept, whole } = change;
    const { name, googleProject } = earlier;
    const valueOf = (secret: string): Fact<boolean> =>
      facts(hasValue(secretName(googleProject, secretId(before.name, name, secret))));
    const removed = storedSecrets(earlier.service).filter((secret) => !storedSecrets(kept?.service).includes(secret));
    const empty = removed.filter((secret) => {
      const value = valueOf(secret);
      return value.known && !value.value;
    });
    const filled = removed.filter((secret) => !empty.includes(secret));
    const about = { rule: 'secret-removed', subject: before.name };
    const verdicts: Verdict[] = [];
    if (empty.length > 0)
      verdicts.push({ level: 'flagged', ...about, summary: `${lossOf(change, empty)}, with no value.`, details: [] });
    if (filled.length === 0) return verdicts;

    const serving = stillServing(change, facts);
    const needed = filled.filter((secret) => !serving.known || serving.value.includes(secret));
    if (needed.length > 0) verdicts.push(inUseVerdict(change, needed, serving));
    const deleted = filled.filter((secret) => !serving.known || !needed.includes(secret));
    if (deleted.length === 0) return verdicts;
    const unknown = deleted.map(valueOf).find((value) => !value.known);
    verdicts.push({
      level: 'blocked',
      ...about,
      summary: `${lossOf(change, deleted)}, ${unknown ? 'perhaps ' : ''}with a value.`,
      details: [
        ...(unknown ? [unverified(unknown)] : []),
        'Every version is deleted for good. Save the value first if this is its only copy.',
        ...(kept?.service ? ['The service can no longer be rolled back to a release that used it.'] : []),
      ],
      allow: `delete-secret:${whole ?? `${before.name}/${name}/${deleted.join('+')}`}`,
    });
    return verdicts;
  });
