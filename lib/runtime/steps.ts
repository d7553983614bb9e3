import type { ServiceManifest } from '../generated/manifest';
import type { Traffic } from './runtime';

/* The decisions of a rollout: which traffic at which step, and what to return to. */

/** A region's way from the revision that serves to the new one. */
export interface Shift {
  readonly region: string;
  readonly from: string;
  readonly to: string;
}

/** The new revision's share in some regions. The checks run after each step. */
export interface Step {
  readonly percent: number;
  readonly shifts: readonly Shift[];
}

export interface RolloutFacts extends Pick<ServiceManifest, 'strategy' | 'steps'> {
  /** One for each region, in the inventory's order. */
  readonly shifts: readonly Shift[];
  /** The regions that still run the placeholder, which is not worth sharing traffic with. */
  readonly firstIn: readonly string[];
  /** A rollback is in a hurry, and the revision that it leaves would fail the checks between the steps. */
  readonly rollback: boolean;
}

/** No steps means that the new revision serves everywhere already. */
export function stepsOf({ strategy, steps, shifts, firstIn, rollback }: RolloutFacts): Step[] {
  const needed = shifts.filter(({ from, to }) => from !== to);
  const atOnce = needed.filter(({ region }) => rollback || firstIn.includes(region));
  const gradual = needed.filter((shift) => !atOnce.includes(shift));
  const groups = strategy === 'regional_rollout' ? gradual.map((shift) => [shift]) : [gradual];
  return [
    { percent: 100, shifts: atOnce },
    ...groups.flatMap((group) => steps.map((percent) => ({ percent, shifts: group }))),
  ].filter((step) => step.shifts.length > 0);
}

export function trafficAt({ from, to }: Shift, percent: number): Traffic {
  const shares = [[from, 100 - percent] as const, [to, percent] as const];
  return Object.fromEntries(shares.filter(([, share]) => share > 0));
}

/** How many requests it takes to reach the new revision at least once, 99 times in 100. */
export function samplesAt(percent: number): number {
  return Math.max(1, Math.ceil(Math.log(0.01) / Math.log(1 - percent / 100)));
}
