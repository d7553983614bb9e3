import type { Sandbox } from '../../../sandbox/sandbox';
import type { Fault, HandMove } from './steps';

/** Lets a fault strike when its moment comes. The result ends it. */
export function inject({ traffic, google }: Sandbox, fault: Fault, moveByHand: (move: HandMove) => void): () => void {
  const [requests, moves] = [traffic.log.length, google.trafficLog.length];
  const count = () =>
    fault.of === 'moves'
      ? google.trafficLog.length - moves
      : traffic.log
          .slice(requests)
          .filter(
            ({ method, path, status }) =>
              status && (fault.of === 'writes' ? method !== 'GET' : path.includes(fault.of)),
          ).length;
  let hasStruck = fault.at === 0;
  const hooks = [
    traffic.after(() => {
      if (hasStruck || count() < fault.at) return;
      hasStruck = true;
      if (fault.kind === 'hand') moveByHand(fault);
    }),
    traffic.before(({ service }) => {
      if (!hasStruck) return undefined;
      // To the outside, a process whose every request is refused is as dead as one that was killed.
      if (fault.kind === 'kill') return { reply: 400 };
      return fault.kind === 'outage' && service !== 'google' ? { reply: 503 } : undefined;
    }),
  ];
  return () => hooks.forEach((unhook) => unhook());
}
