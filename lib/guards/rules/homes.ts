import { CANONICAL, type Fleet, type Platform, type ResolvedWorkload } from '../../fleet/fleet';
import { placementOn } from '../../fleet/lookup';
import type { Verdict } from '../../fleet/verdict';
import type { WorkloadStatus } from '../../migration/status';
import { statusOf } from '../questions';
import { type Fact, type Facts, type Rule, unaskedFor, unverified } from '../rule';
import { type LiveHome, liveHomeOf } from './live-home';
import { moveDetails } from './move-details';
import { carriedDetails } from './move-variables';

/*
 * An entry claims that the workload's states are on its `migrating_from` instance or, without one, on its home.
 * A change passes when the base shows that claim to be true, or GitLab does: the base may be a change that was never
 * deployed. No verdict here has an `allow` entry.
 */

interface WorkloadEdit {
  readonly before: ResolvedWorkload;
  readonly after: ResolvedWorkload;
}

function hasInstance({ instances }: Platform, name: string): boolean {
  return instances.some((instance) => instance.name === name);
}

/** `migrating_from` names the base's settled home, or reverses the base's own move, which is safe at any step. */
function followsFromBase({ before, after }: WorkloadEdit): boolean {
  return after.migratingFrom === before.home && (before.migratingFrom ?? after.home) === after.home;
}

/** The base is older than a move that has run since, to a project that the base does not know of. */
function movedSinceBase({ before, after }: WorkloadEdit, platform: Platform, facts: Facts): boolean {
  const status = facts(statusOf(before, platform));
  return (
    !placementOn(before, after.home) && status.known && status.value.projects.some(({ names }) => names === after.home)
  );
}

/** A deploy that stopped halfway has pointed the base's projects at the new home, and none of them holds a state. */
function isLeftEmpty({ before, after }: WorkloadEdit, platform: Platform, facts: Facts): boolean {
  const status = facts(statusOf(before, platform));
  const projects = status.known ? status.value.projects : [];
  return (
    (before.migratingFrom ?? after.migratingFrom) === undefined &&
    projects.some(({ names }) => names === after.home) &&
    projects.every(
      ({ found, states, names = after.home }) => found !== 'unreadable' && states.length === 0 && names === after.home,
    )
  );
}

function matchesLiveHome(found: LiveHome, { home, migratingFrom }: ResolvedWorkload): boolean {
  if (found.kind === 'settled') return found.on === (migratingFrom ?? home);
  return found.kind === 'nowhere' && migratingFrom === undefined;
}

function moving(
  { before, after }: WorkloadEdit,
  from: string,
  status: Fact<WorkloadStatus>,
  head: Fleet,
  facts: Facts,
): Verdict {
  const move = { from, to: after.home };
  const summary = `\`${after.name}\` moves from \`${from}\` to \`${after.home}\`.`;
  const source = status.known ? status.value.projects.find(({ instance }) => instance === from) : undefined;
  const isPastCommitPoint = source?.names === after.home;
  const details = [
    ...moveDetails(after, move, status),
    ...(isPastCommitPoint ? [] : carriedDetails(before, after, head, facts)),
  ];
  return { level: 'flagged', rule: 'home-changed', subject: after.name, summary, details, move };
}

function staying({ before, after }: WorkloadEdit, found: LiveHome, platform: Platform): Verdict {
  const { name, home } = after;
  const about = { level: 'flagged', subject: name } as const;
  const details = before.placements
    .filter(
      ({ instance }) => found.kind === 'settled' && !placementOn(after, instance) && hasInstance(platform, instance),
    )
    .map(({ instance }) => `Its project on \`${instance}\`, if it was made, is archived with its states.`);
  const where = found.kind === 'settled' ? `its states are on \`${home}\`` : 'it has never been deployed';
  if (before.home !== home) {
    const summary = `The home of \`${name}\` goes from \`${before.home}\` to \`${home}\`. Nothing moves: ${where}.`;
    return { ...about, rule: 'home-changed', summary, details };
  }
  const summary = `\`${name}\` drops \`migrating_from\` with nothing left to move: ${where}.`;
  return { ...about, rule: 'marker-removed', summary, details };
}

/** The edit that makes the entry true, if the states are on `source`. */
function correction({ name, home, migratingFrom }: ResolvedWorkload, source: string): string {
  if (source === home) return `# Delete from the entry of ${name}:\nmigrating_from: ${migratingFrom}`;
  return `# ${migratingFrom ? 'Set in' : 'Add to'} the entry of ${name}:\nmigrating_from: ${source}`;
}

function evidence(live: Fact<LiveHome>): string {
  if (!live.known) return unverified(live);
  const found = live.value;
  if (found.kind === 'unsettled') return found.advice;
  return found.kind === 'settled' ? `Its states are on \`${found.on}\`.` : 'It has never been deployed.';
}

function refusal({ before, after }: WorkloadEdit, live: Fact<LiveHome>, platform: Platform): Verdict {
  const { name, home, migratingFrom } = after;
  // Without live facts, a settled base is evidence enough.
  const needsEvidence = live.known || before.migratingFrom !== undefined;
  const about = { level: 'blocked', subject: name, ...(needsEvidence && unaskedFor(live)) } as const;
  const found = live.known ? live.value : undefined;
  const source = found?.kind === 'settled' ? found.on : found?.kind === 'nowhere' ? home : undefined;
  const fixFor = (instance: string): string | undefined =>
    hasInstance(platform, instance) ? correction(after, instance) : undefined;

  if (before.migratingFrom !== undefined && (migratingFrom ?? home) === before.home) {
    const earlier = `its move from \`${before.migratingFrom}\` to \`${before.home}\``;
    const summary = `\`${name}\` drops the \`migrating_from\` of ${earlier}, which is not ${found ? '' : 'known to be '}complete.`;
    const details = [evidence(live), 'Keep the entry as it was until `runway status` shows the move as complete.'];
    const fix = migratingFrom === undefined ? fixFor(before.migratingFrom) : undefined;
    return { ...about, rule: 'marker-removed', summary, details, fix };
  }

  const fix = fixFor(source ?? before.home);
  const details = needsEvidence ? [evidence(live)] : [];
  if (!found && before.migratingFrom === home && before.home !== CANONICAL && hasInstance(platform, before.home)) {
    details.push(`If \`${before.home}\` is gone for good, remove it from \`platform.instances\` in the same change.`);
  }
  if (migratingFrom === undefined) {
    const summary = `The home of \`${name}\` goes from \`${before.home}\` to \`${home}\` without \`migrating_from\`.`;
    const harm = 'Its states would stay behind, and its next deployment would start from nothing.';
    return { ...about, rule: 'marker-missing', summary, details: [harm, ...details], fix };
  }
  const summary = `\`${name}\` says \`migrating_from: ${migratingFrom}\`, but its home was \`${before.home}\`.`;
  return { ...about, rule: 'marker-wrong', summary, details, fix };
}

export const homeChanged: Rule = ({ base, head, edited }, facts) =>
  edited.flatMap((edit) => {
    const { before, after } = edit;
    const { migratingFrom } = after;
    if (!base || (before.home === after.home && before.migratingFrom === migratingFrom)) return [];
    // An instance that is being removed may be dead. The others can tell, since a move commits on its source.
    const losesInstance = before.placements.some(({ instance }) => !hasInstance(head.platform, instance));
    const [known, platform] = losesInstance ? [after, head.platform] : [before, base.platform];
    const moves = (from: string): Verdict => moving(edit, from, facts(statusOf(known, platform)), head, facts);
    if (migratingFrom !== undefined && followsFromBase(edit)) return moves(migratingFrom);

    const live =
      !losesInstance && movedSinceBase(edit, base.platform, facts)
        ? liveHomeOf(after, head.platform, facts)
        : liveHomeOf(known, platform, facts);
    if (live.known && live.value.kind === 'unsettled' && isLeftEmpty(edit, base.platform, facts))
      return staying(edit, { kind: 'nowhere' }, head.platform);
    if (!live.known || !matchesLiveHome(live.value, after)) return refusal(edit, live, head.platform);
    return migratingFrom === undefined ? staying(edit, live.value, head.platform) : moves(migratingFrom);
  });

/** A workload also counts as new when the provisioner's state is lost, and then GitLab still shows its move. */
export const migratingFromOnNewWorkload: Rule = ({ added, head }, facts) =>
  added.flatMap((workload): Verdict[] => {
    const { name, home, migratingFrom: from } = workload;
    if (from === undefined) return [];
    const status = facts(statusOf(workload, head.platform));
    const source = status.known ? status.value.projects.find(({ instance }) => instance === from) : undefined;
    if (source?.names === from || source?.names === home) {
      const verdict = moving({ before: workload, after: workload }, from, status, head, facts);
      const found = `There is no record of \`${name}\`, but its project on \`${from}\` exists, so the move goes on.`;
      return [{ ...verdict, details: [found, ...verdict.details] }];
    }
    const about = { level: 'blocked', rule: 'marker-on-new-workload', subject: name } as const;
    if (source?.problem) {
      const summary = `\`${name}\` is new, and may have nothing to move from \`${from}\`.`;
      return [{ ...about, summary, details: [unverified({ reason: source.problem })], unasked: [from] }];
    }
    const summary = `\`${name}\` is new, so it has nothing to move from \`${from}\`.`;
    const details = ['If it does have states there, first deploy it with that as its home, and then move it.'];
    return [{ ...about, summary, details, fix: correction(workload, home) }];
  });
