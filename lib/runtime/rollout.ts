import { isDeepStrictEqual } from 'node:util';
import type { Check } from '../fleet/fleet';
import { isServicePath } from '../fleet/service-names';
import { mapConcurrently } from '../support/concurrency';
import { messageOf, RunwayError } from '../support/errors';
import { indent } from '../support/text';
import { checkFailure, type CheckOptions, failingUrlChecks, runChecks } from './checks';
import { TrafficMovedError, type LiveRegion, type Origin, type Runtime, type Traffic } from './runtime';
import { describeTraffic, servingIn, type ReleaseRevision } from './serving';
import { samplesAt, type Shift, type Step, stepsOf, trafficAt } from './steps';

/*
 * Traffic moves through the runtime's API and not through more applies. The way back then takes seconds, and works when
 * GitLab is down, when the state can't be stored, and when another module is broken.
 */

/** A deploy job, or a person's command. */
export interface Actor {
  /** Aborted once it has been told to stop. */
  readonly signal?: AbortSignal;
  readonly print: (line: string) => void;
  readonly warn: (line: string) => void;
}

export interface Rollout {
  readonly runtime: Runtime;
  /** The regions as they were before the new revisions were made. */
  readonly before: readonly LiveRegion[];
  /** By region, the origin of its new revision. A region without one keeps the revision that serves. */
  readonly origins: Readonly<Record<string, Origin>>;
  readonly checks: readonly Check[];
  readonly checkOptions: CheckOptions;
  /** For a rollback, which is in a hurry. */
  readonly atOnce?: boolean;
  /** Hears of the new revision as soon as it is known. It may throw, and no traffic moves. */
  readonly onRevision?: (revision: ReleaseRevision) => void;
  /** Stores which traffic may be on a revision that has not passed, for the job that follows one that was killed. */
  readonly beforeMoving?: (shifts: Shift[]) => Promise<void>;
  readonly afterReturning?: () => void;
}

/** The traffic that a rollout has set, or has asked for and may have got, by region. */
type Placed = Map<Shift, Traffic[]>;

/** Tries every region, whatever happens in the others. Gives what a person must know about those that did not go back. */
async function returnTraffic(
  actor: Actor,
  runtime: Runtime,
  placed: Placed,
): Promise<{ left: string[]; moved: string[] }> {
  const [left, moved]: [string[], string[]] = [[], []];
  const returnOne = async (shift: Shift, ours: readonly Traffic[]): Promise<void> => {
    const { region, from } = shift;
    const traffic = await runtime.readTraffic(region);
    if (isDeepStrictEqual(traffic, trafficAt(shift, 0))) return;
    if (!ours.some((each) => isDeepStrictEqual(each, traffic))) {
      return void moved.push(
        `Somebody else has moved the traffic, and it is left there. ${describeTraffic({ region, traffic })}`,
      );
    }
    await runtime.setTraffic(region, traffic, trafficAt(shift, 0));
    actor.print(`Returned all traffic in ${region} to ${from}`);
  };
  await Promise.all(
    [...placed].map(([shift, ours]) =>
      returnOne(shift, ours).catch((error: unknown) => {
        const command = indent(runtime.trafficCommand(shift.region, shift.from));
        left.push(
          `The traffic in ${shift.region} could NOT be returned. ${messageOf(error)}\nTry again, or run:\n${command}`,
        );
      }),
    ),
  );
  return { left, moved };
}

/** The checks, with each path turned into a URL for each of these regions. */
function checksIn(checks: readonly Check[], live: readonly LiveRegion[]): Check[] {
  return checks.flatMap((check) =>
    'url' in check && isServicePath(check.url) ? live.map(({ url }) => ({ ...check, url: url + check.url })) : [check],
  );
}

function checkOptionsAt(percent: number, live: readonly LiveRegion[], options: CheckOptions): CheckOptions {
  const variables = { RUNWAY_SERVICE_URLS: live.map(({ url }) => url).join(' '), RUNWAY_TRAFFIC_PERCENT: `${percent}` };
  return { ...options, env: { ...options.env, ...variables }, samples: samplesAt(percent) };
}

/**
 * Ends the rollout of a job that was killed, or could not record its end. One that had moved all traffic stays if it
 * passes the checks now. Any other goes back, unless a person has seen to it since. It says whether the release stays.
 */
export async function finishRollout(
  actor: Actor,
  { runtime, before: live, checks, checkOptions }: Pick<Rollout, 'runtime' | 'before' | 'checks' | 'checkOptions'>,
  shifts: readonly Shift[],
): Promise<boolean> {
  const regions = shifts.flatMap((shift) =>
    live.flatMap((each) => (each.region === shift.region ? { ...each, shift } : [])),
  );
  if (regions.length > 0 && regions.every(({ traffic, shift }) => traffic[shift.to] === 100)) {
    const options = checkOptionsAt(100, live, checkOptions);
    const failure = await runChecks(checksIn(checks, live), options).catch(messageOf);
    actor.signal?.throwIfAborted();
    if (!failure) return true;
  }
  const placed: Placed = new Map();
  for (const { region, traffic, revisions, shift } of regions) {
    const { from, to } = shift;
    if (!(to in traffic) || Object.keys(traffic).some((name) => name !== from && name !== to)) continue;
    actor.warn(`An earlier run left traffic in ${region} on ${to}, which has not passed its checks.`);
    if (revisions.some(({ name }) => name === from)) placed.set(shift, [traffic]);
    else actor.warn(`${from} has been deleted, so that traffic can't go back.`);
  }
  const { left } = await returnTraffic(actor, runtime, placed);
  if (left.length > 0) throw new RunwayError(left.join('\n'));
  return false;
}

/** Each region's way to its new revision. Terraform's plan is empty after an update that failed, so this looks itself. */
function shiftsOf(
  { before, origins, onRevision }: Rollout,
  live: readonly LiveRegion[],
): { shifts: Shift[]; revision: ReleaseRevision } {
  const found = before.map(({ region, traffic }) => {
    const now = live.find((each) => each.region === region);
    if (!now || !isDeepStrictEqual(now.traffic, traffic)) {
      throw new TrafficMovedError(
        `Somebody else has moved the traffic, and it is left there. ${describeTraffic(now ?? { region, traffic })}`,
      );
    }
    const origin = origins[region];
    const revision = origin ? now.revisions.find((each) => each.origin?.time === origin.time) : servingIn(now)[0];
    if (!revision?.release) throw new RunwayError(`The runtime has made no new revision in ${region}. Try again.`);
    return {
      region,
      from: Object.keys(traffic)[0] ?? revision.name,
      revision: { ...revision, release: revision.release },
    };
  });
  const { revision } = found.find(({ region }) => origins[region]) ?? found[0] ?? {};
  if (!revision) throw new TypeError('A service has at least one region.');
  onRevision?.(revision);
  const problems = found.flatMap(({ region, revision: { name, problem } }) =>
    problem ? `${name} in ${region}: ${problem}` : [],
  );
  if (problems.length > 0) throw new RunwayError(`The new revision is not ready:\n${indent(problems.join('\n'))}`);
  return { revision, shifts: found.map(({ region, from, revision: { name } }) => ({ region, from, to: name })) };
}

async function takeSteps(
  actor: Actor,
  rollout: Rollout,
  steps: readonly Step[],
  live: readonly LiveRegion[],
  placed: Placed,
): Promise<void> {
  const { runtime, checkOptions } = rollout;
  const checks = checksIn(rollout.checks, live);
  // Otherwise a broken revision would fail the checks of the release that repairs it.
  const postponed = steps.length > 1 ? await failingUrlChecks(checks, checkOptions) : [];
  for (const { url } of postponed)
    actor.warn(`${url} fails its check already, so it is checked only after the last step.`);

  for (const step of steps) {
    const { percent, shifts } = step;
    actor.signal?.throwIfAborted();
    await mapConcurrently(shifts, async (shift) => {
      const [from, to] = [placed.get(shift)?.at(-1) ?? trafficAt(shift, 0), trafficAt(shift, percent)];
      placed.set(shift, [from, to]);
      await runtime.setTraffic(shift.region, from, to);
      placed.set(shift, [to]);
      actor.print(`Moved ${percent}% of the traffic in ${shift.region} to ${shift.to}`);
    });
    const moved = live.filter(({ region }) => shifts.some((shift) => shift.region === region));
    const due =
      step === steps.at(-1)
        ? checks
        : checksIn(rollout.checks, moved).filter((check) => !postponed.some((each) => isDeepStrictEqual(each, check)));
    const options = { ...checkOptionsAt(percent, moved, checkOptions), signal: actor.signal };
    // Requests are failing meanwhile, so the first check that fails ends the rollout.
    for (const check of due) {
      const failure = await checkFailure(check, options);
      actor.signal?.throwIfAborted();
      const regions = shifts.map(({ region }) => region).join(', ');
      if (failure)
        throw new RunwayError(`The new revision failed its checks at ${percent}% in ${regions}:\n${failure}`);
    }
    actor.signal?.throwIfAborted();
  }
  // The last checks may have been answered by whatever somebody else has moved the traffic to.
  await mapConcurrently([...placed], async ([shift]) =>
    runtime.setTraffic(shift.region, trafficAt(shift, 100), trafficAt(shift, 100)),
  );
}

/** Adds to an expected error where the traffic is. The error keeps its kind, which decides the exit code and the lock. */
export function withTrafficNote(error: unknown, notes: readonly string[] = []): unknown {
  const fallback =
    error instanceof TrafficMovedError ? [] : ['All traffic is on the previous revision, in every region.'];
  if (error instanceof Error) {
    error.message = [...new Set([error.message, ...(notes.length > 0 ? notes : fallback)])].join('\n');
  }
  return error;
}

/** Moves all traffic to the revisions that were just made, or else leaves none there. It gives the one that serves. */
export async function rollOut(actor: Actor, rollout: Rollout): Promise<ReleaseRevision> {
  const { runtime, before, checks, checkOptions, atOnce = false } = rollout;
  const placed: Placed = new Map();
  let live: LiveRegion[], serving: ReleaseRevision;
  try {
    actor.signal?.throwIfAborted();
    live = (await runtime.read()).filter(({ region }) => before.some((each) => each.region === region));
    const { shifts, revision } = shiftsOf(rollout, live);
    const firstIn = before.filter((region) => servingIn(region).length === 0).map(({ region }) => region);
    const steps = stepsOf({ ...runtime.service, shifts, firstIn, rollback: atOnce });
    serving = revision;
    if (steps.length > 0) {
      await rollout.beforeMoving?.([...new Set(steps.flatMap((step) => step.shifts))]);
      await takeSteps(actor, rollout, steps, live, placed);
      return serving;
    }
  } catch (error) {
    const { left, moved } = await returnTraffic(actor, runtime, placed);
    if (left.length === 0) rollout.afterReturning?.();
    throw withTrafficNote(actor.signal?.aborted ? actor.signal.reason : error, [...moved, ...left]);
  }
  await runChecks(checksIn(checks, live), checkOptionsAt(100, live, checkOptions));
  return serving;
}
