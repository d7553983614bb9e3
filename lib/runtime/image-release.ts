import { mapConcurrently } from '../support/concurrency';
import { BlockedError } from '../support/errors';
import type { CheckOptions } from './checks';
import { copyImage, type ImageJob, type WantedImage } from './images/copy';
import { rollOut, type Actor, type Rollout } from './rollout';
import type { LiveRegion, Origin, Runtime } from './runtime';
import { chooseRollback, moveBack, type RollbackFacts } from './rollback';
import { differingSettings, isSplit, servingIn, servingRevision, splitProblem, type ReleaseRevision } from './serving';

/* Changing what serves without Terraform, as a rollback's job and the commands with `--direct` do. */

export interface Releaser extends Actor, ImageJob {
  readonly runtime: Runtime;
  readonly checks: Rollout['checks'];
  readonly checkOptions: CheckOptions;
  /** Who is doing it. */
  readonly origin: Pick<Origin, 'by' | 'direct'>;
}

/** Releases an image with the settings and secrets that serve, through the checks. It gives the new revision. */
export async function releaseImage(
  releaser: Releaser,
  live: readonly LiveRegion[],
  wanted: WantedImage,
  rollback = false,
): Promise<ReleaseRevision> {
  const { runtime, checks, checkOptions } = releaser;
  const regions = live.filter((region) => servingIn(region).length > 0);
  if (live.some(({ traffic }) => Object.keys(traffic).length > 1) || (isSplit(live) && !rollback))
    throw new BlockedError(splitProblem(runtime, live));
  if (regions.length === 0)
    throw new BlockedError(
      'No release serves yet, so there are no settings to keep. The first release takes a pipeline.',
    );

  const digest = await copyImage(
    wanted,
    regions.map(({ region }) => runtime.repositoryIn(region)),
    releaser,
  );
  const serving = servingRevision(live);
  if (serving?.release.digest === digest) return serving;
  const time = new Date().toISOString();
  const origins = Object.fromEntries(
    await mapConcurrently(regions, async (region) => {
      const [from] = servingIn(region);
      const origin = { ...releaser.origin, image: wanted.image, digest, time, previous: from?.release.id, rollback };
      if (from?.release.digest === digest) return [];
      releaser.progress(`Making a revision in ${region.region}`);
      await runtime.copyRevision(region.region, from?.name ?? '', origin);
      return [[region.region, origin] as const];
    }).then((made) => made.flat()),
  );
  const changed = regions.filter(({ region }) => region in origins);
  const options = { ...checkOptions, env: { ...checkOptions.env, RUNWAY_IMAGE: wanted.image } };
  return rollOut(releaser, { runtime, before: changed, origins, checks, checkOptions: options, atOnce: rollback });
}

export interface RolledBack {
  /** What serves now. */
  readonly revision: ReleaseRevision;
  readonly changed: boolean;
  /** The settings that the inventory must revert, or the next deployment brings them back. */
  readonly reverts: readonly string[];
}

export async function rollBack(releaser: Releaser, to: string | undefined, facts: RollbackFacts): Promise<RolledBack> {
  const { live } = facts;
  const choice = chooseRollback(to, facts);
  if (choice.kind === 'serves') return { revision: choice.revision, changed: false, reverts: [] };
  if (choice.kind === 'image') {
    const revision = await releaseImage(releaser, live, choice, true);
    return { revision, changed: revision !== servingRevision(live), reverts: [] };
  }
  const { revision } = choice;
  const lacking = await moveBack(releaser, releaser.runtime, live, revision);
  if (lacking.length > 0) {
    releaser.warn(
      `${lacking.join(', ')} never ran that release, and so gets its image with the settings that serve there.`,
    );
    await releaseImage(
      releaser,
      live.filter(({ region }) => lacking.includes(region)),
      revision.release,
      true,
    );
  }
  const reverts = live.flatMap(servingIn).flatMap(({ release }) => differingSettings(release, revision.release));
  return { revision, changed: true, reverts: [...new Set(reverts)] };
}
