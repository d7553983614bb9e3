import { CANONICAL, type Platform, type ResolvedWorkload } from '../../fleet/fleet';
import { findInstance } from '../../fleet/lookup';
import { seesEveryProject, statusOf } from '../questions';
import type { Fact, Facts } from '../rule';

/** Where a workload's states really are, whatever an inventory says. */
export type LiveHome =
  /** Every variable names that instance, and nothing on it is locked. */
  | { readonly kind: 'settled'; readonly on: string }
  /** It has never been deployed. */
  | { readonly kind: 'nowhere' }
  | { readonly kind: 'unsettled'; readonly advice: string };

export function liveHomeOf(workload: ResolvedWorkload, platform: Platform, facts: Facts): Fact<LiveHome> {
  const status = facts(statusOf(workload, platform));
  if (!status.known) return status;
  const { projects, liveHome, phase, next } = status.value;
  const unreadable = projects.filter(({ found }) => found === 'unreadable');
  if (unreadable.length > 0) {
    const reason = unreadable.map(({ problem }) => problem).join(' ');
    return { known: false, reason, unasked: unreadable.map(({ instance }) => instance) };
  }

  if (projects.every(({ found }) => found === 'absent')) {
    const canonical = findInstance(platform, CANONICAL);
    const member = facts(seesEveryProject(canonical));
    if (!member.known) return member;
    if (member.value) return { known: true, value: { kind: 'nowhere' } };
    return {
      known: false,
      reason: `the token sees no project, and is no member of \`${canonical.deploymentsGroup}\`.`,
    };
  }

  // A project without the variable cannot deploy: it is not made yet, or is on its way to being archived.
  const agreed = projects.every(({ names }) => names === undefined || names === liveHome);
  const locked = projects.some(({ instance, states }) => instance === liveHome && states.some(({ lock }) => lock));
  const fenced = phase !== 'unfenced' && phase !== 'diverged';
  if (liveHome && agreed && !locked && fenced) return { known: true, value: { kind: 'settled', on: liveHome } };
  return { known: true, value: { kind: 'unsettled', advice: `Its status is \`${phase}\`. ${next ?? ''}`.trimEnd() } };
}
