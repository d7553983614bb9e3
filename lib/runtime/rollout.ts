import { isDeepStrictEqual } from 'node:util';
import type { Check } from '../fleet/fleet';
import { isServicePath, PLACEHOLDER_IMAGE } from '../fleet/service-names';
import { mapConcurrently } from '../support/concurrency';
import { messageOf, RunwayError } from '../support/errors';
import { indent } from '../support/text';
import { checkFailure, type CheckOptions, failingUrlChecks, runChecks } from './checks';
import type { EnvironmentManifest } from '../generated/manifest';
import type { Serving } from './cloud-run/module';
import type { LiveRegion, Runtime } from './runtime';
import { isLeftHalfway, samplesAt, type Shift, type Step, stepsOf, trafficAt } from './steps';

/*
 * Traffic moves through Cloud Run's API and not through more applies. The way back then takes seconds, and works when
 * GitLab is down, when the state can't be stored, and when another module is broken.
 */

interface Job {
  readonly manifest: EnvironmentManifest;
  readonly signal?: AbortSignal;
  readonly print: (line: string) => void;
  readonly warn: (line: string) => void;
}

export interface Rollout {
  readonly regions: Runtime;
  readonly serving: Serving;
  readonly rollback: boolean;
  readonly checkOptions: CheckOptions;
  /** Stores which traffic may be on a revision that has not passed, for the job that follows one that was killed. */
  readonly beforeMoving: (shifts: Shift[]) => Promise<void>;
  readonly afterReturning: () => void;
}

const regionsOf = (shifts: readonly Shift[]): string => shifts.map(({ region }) => region).join(', ');

/** Tries every region, whatever happens in the others. Gives what a person must do about those that failed. */
async function returnTraffic(job: Job, regions: Runtime, shifts: readonly Shift[]): Promise<string[]> {
  const problems = await Promise.all(
    shifts.map(async (shift) => {
      const { region, from } = shift;
      try {
        await regions.setTraffic(region, trafficAt(shift, 0));
        job.print(`Returned all traffic in ${region} to ${from}`);
        return [];
      } catch (error) {
        const command = indent(regions.trafficCommand(region, from));
        return [
          `The traffic in ${region} could NOT be returned. ${messageOf(error)}\nRetry the job, or run:\n${command}`,
        ];
      }
    }),
  );
  return problems.flat();
}

/** Undoes the rollout of a job that was killed, or that could not undo it itself. */
export async function undoRollout(job: Job, regions: Runtime, shifts: readonly Shift[]): Promise<void> {
  const halfway: Shift[] = [];
  for (const shift of shifts.filter(({ region }) => regions.service.regions.includes(region))) {
    const { region, from, to } = shift;
    if (!isLeftHalfway(shift, (await regions.read(region)).traffic)) continue;
    job.warn(`An earlier job left traffic in ${region} on ${to}, which has not passed its checks.`);
    if (await regions.findRevision(region, from)) halfway.push(shift);
    else job.warn(`${from} has been deleted, so that traffic can't go back.`);
  }
  const problems = await returnTraffic(job, regions, halfway);
  if (problems.length > 0) throw new RunwayError(problems.join('\n'));
}

/** Terraform's plan is empty after an update that failed, so its success does not show this. */
function requireReady(live: readonly LiveRegion[]): void {
  const problems = live.flatMap(({ region, latest, problem }) =>
    problem ? [`${latest} in ${region}: ${problem}`] : [],
  );
  if (problems.length > 0) throw new RunwayError(`The new revision is not ready:\n${indent(problems.join('\n'))}`);
}

async function planSteps({ regions, serving, rollback }: Rollout, live: readonly LiveRegion[]): Promise<Step[]> {
  const shifts = live.map(({ region, latest }) => ({ region, from: serving[region] ?? latest, to: latest }));
  const firstIn = await mapConcurrently(shifts, async ({ region, from }) =>
    (await regions.findRevision(region, from))?.image.startsWith(PLACEHOLDER_IMAGE) ? [region] : [],
  );
  return stepsOf({ ...regions.service, shifts, firstIn: firstIn.flat(), rollback });
}

function checkOptionsAt(percent: number, live: readonly LiveRegion[], options: CheckOptions): CheckOptions {
  const variables = { RUNWAY_SERVICE_URLS: live.map(({ url }) => url).join(' '), RUNWAY_TRAFFIC_PERCENT: `${percent}` };
  return { ...options, env: { ...options.env, ...variables }, samples: samplesAt(percent) };
}

/** The checks, with each path turned into a URL for each of these regions. */
function checksIn({ manifest }: Job, live: readonly LiveRegion[]): Check[] {
  return manifest.checks.flatMap((check) =>
    'url' in check && isServicePath(check.url) ? live.map(({ url }) => ({ ...check, url: url + check.url })) : [check],
  );
}

async function takeSteps(
  job: Job,
  { regions, checkOptions }: Rollout,
  steps: readonly Step[],
  live: readonly LiveRegion[],
  touched: Set<Shift>,
): Promise<void> {
  const checks = checksIn(job, live);
  // Otherwise a broken revision would fail the checks of the release that repairs it.
  const postponed = steps.length > 1 ? await failingUrlChecks(checks, checkOptions) : [];
  for (const { url } of postponed)
    job.warn(`${url} fails its check already, so it is checked only after the last step.`);

  for (const step of steps) {
    const { percent, shifts } = step;
    job.signal?.throwIfAborted();
    await mapConcurrently(shifts, async (shift) => {
      touched.add(shift);
      await regions.setTraffic(shift.region, trafficAt(shift, percent));
      job.print(`Moved ${percent}% of the traffic in ${shift.region} to ${shift.to}`);
    });
    const moved = live.filter(({ region }) => shifts.some((shift) => shift.region === region));
    const due =
      step === steps.at(-1)
        ? checks
        : checksIn(job, moved).filter((check) => !postponed.some((each) => isDeepStrictEqual(each, check)));
    const options = { ...checkOptionsAt(percent, moved, checkOptions), signal: job.signal };
    // Requests are failing meanwhile, so the first check that fails ends the rollout.
    for (const check of due) {
      const failure = await checkFailure(check, options);
      job.signal?.throwIfAborted();
      if (failure) {
        throw new RunwayError(`The new revision failed its checks at ${percent}% in ${regionsOf(shifts)}:\n${failure}`);
      }
    }
    job.signal?.throwIfAborted();
  }
}

/** Adds to an expected error where the traffic is. The error keeps its kind, which decides the exit code and the lock. */
export function withTrafficNote(error: unknown, problems: readonly string[] = []): unknown {
  const note = problems.length > 0 ? problems.join('\n') : 'All traffic is on the previous revision, in every region.';
  if (error instanceof Error) error.message += `\n${note}`;
  return error;
}

/** After the apply, moves all traffic to the new revision, or else leaves none there. Says whether any had to move. */
export async function rollOut(job: Job, rollout: Rollout): Promise<boolean> {
  const { regions, checkOptions } = rollout;
  const touched = new Set<Shift>();
  let live: LiveRegion[];
  try {
    job.signal?.throwIfAborted();
    live = await regions.readAll();
    requireReady(live);
    const steps = await planSteps(rollout, live);
    if (steps.length > 0) {
      await rollout.beforeMoving([...new Set(steps.flatMap(({ shifts }) => shifts))]);
      await takeSteps(job, rollout, steps, live, touched);
      return true;
    }
  } catch (error) {
    const problems = await returnTraffic(job, regions, [...touched]);
    if (problems.length === 0) rollout.afterReturning();
    throw withTrafficNote(job.signal?.aborted ? job.signal.reason : error, problems);
  }
  await runChecks(checksIn(job, live), checkOptionsAt(100, live, checkOptions));
  return false;
}
