import type { Changes } from '../../fleet/changes';
import type { Environment, ResolvedWorkload } from '../../fleet/fleet';
import { environmentNamed } from '../../fleet/lookup';
import { repositoryName, secretId, secretName, serviceId, serviceName } from '../../fleet/service-names';
import type { Verdict } from '../../fleet/verdict';
import { nameAll, nameSome } from '../../report/names';
import { count } from '../../support/text';
import { type Fact, type Rule, unverified } from '../rule';
import { hasValue, imagesIn, isServing } from '../service-questions';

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

export const secretsRemoved: Rule = (changes, facts) =>
  serviceChanges(changes).flatMap(({ before, earlier, kept, whole }): Verdict[] => {
    const { name, googleProject, service } = earlier;
    const secrets = (service?.secrets ?? [])
      .filter((secret) => !kept?.service?.secrets.includes(secret))
      .map((secret) => ({
        secret,
        value: facts(hasValue(secretName(googleProject, secretId(before.name, name, secret)))),
      }));
    const about = { rule: 'secret-removed', subject: before.name };
    const change = (some: typeof secrets): string =>
      `\`${before.name}\` loses the ${some.length > 1 ? 'secrets' : 'secret'} ${nameAll(some.map(({ secret }) => secret))} in \`${name}\``;

    const empty = secrets.filter(({ value }) => value.known && !value.value);
    const filled = secrets.filter((each) => !empty.includes(each));
    const unknown = filled.map(({ value }) => value).find((value) => !value.known);
    const verdicts: Verdict[] = [];
    if (filled.length > 0) {
      verdicts.push({
        level: 'blocked',
        ...about,
        summary: `${change(filled)}, ${unknown ? 'perhaps ' : ''}with a value.`,
        details: [
          ...(unknown ? [unverified(unknown)] : []),
          'Every version is deleted for good. Save the value first if this is its only copy.',
          ...(kept?.service
            ? ['Until the next deployment has passed, the revision that serves cannot start new instances.']
            : []),
        ],
        allow: `delete-secret:${whole ?? `${before.name}/${name}/${filled.map(({ secret }) => secret).join('+')}`}`,
      });
    }
    if (empty.length > 0)
      verdicts.push({ level: 'flagged', ...about, summary: `${change(empty)}, with no value.`, details: [] });
    return verdicts;
  });
