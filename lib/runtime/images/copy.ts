import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { digestOf } from '../../fleet/image';
import type { Context } from '../../support/context';
import { RunwayError } from '../../support/errors';
import { ExitError, runProgram } from '../../support/program';
import { withScratch } from '../../support/scratch';
import { copyError, isMissing, readError } from './errors';
import { dockerConfigFor, registryOf } from './logins';

/** The only platform that Cloud Run runs. */
const PLATFORM = 'linux/amd64';

export interface WantedImage {
  /** As the trigger gave it. */
  readonly image: string;
  /** The digest that it had when it was deployed before. Its tag is not looked up again. */
  readonly digest?: string;
}

export interface ImageJob extends Pick<Context, 'env' | 'progress'> {
  /** Whether to use the logins of the person's own Docker configuration too. `env` is signed in to Google. */
  readonly ownLogins?: boolean;
}

/** Runs crane. If that fails, `explain` is given its report, and the result is thrown. */
type Crane = (args: readonly string[], explain: (report: string) => Error) => Promise<string>;

/** The logins are in a private file for as long as `work` takes, since every process can read another's arguments. */
function withCrane<T>(
  images: readonly string[],
  { env, ownLogins }: ImageJob,
  work: (crane: Crane) => Promise<T>,
): Promise<T> {
  return withScratch(async (cwd) => {
    await writeFile(path.join(cwd, 'config.json'), await dockerConfigFor(images.map(registryOf), env, ownLogins), {
      mode: 0o600,
    });
    const options = { cwd, env: { ...env, DOCKER_CONFIG: cwd, DOCKER_AUTH_CONFIG: undefined } };
    return work((args, explain) =>
      runProgram('crane', ['crane', ...args], options).catch((error: unknown) => {
        if (!(error instanceof ExitError)) throw error;
        // The lines before its error are progress, and name both ends of a copy.
        throw explain(error.message.replace(/^[^]*?^ *Error: /m, 'crane says:\n  '));
      }),
    );
  });
}

function atDigest(image: string, digest: string): string {
  return `${image.replace(/(:[^/@]+)?(@.*)?$/, '')}@${digest}`;
}

class Absent extends Error {}

async function holds(crane: Crane, image: string, { env }: ImageJob): Promise<boolean> {
  try {
    await crane(['manifest', '--', image], (report) =>
      isMissing(report) ? new Absent() : readError(image, report, env),
    );
    return true;
  } catch (error) {
    if (error instanceof Absent) return false;
    throw error;
  }
}

/** Cloud Run would refuse such an image only after the copy and the plan, or start it and report a crash. */
async function assertRunnable(crane: Crane, image: string, digest: string, { env }: ImageJob): Promise<void> {
  const wrongPlatform = (found: string): RunwayError =>
    new RunwayError(`${image} is ${found}, and Cloud Run runs only ${PLATFORM}. Build it with --platform ${PLATFORM}.`);
  const config = await crane(['config', '--platform', PLATFORM, '--', atDigest(image, digest)], (report) =>
    report.includes('no child with platform') ? wrongPlatform('for other platforms') : readError(image, report, env),
  );
  const { os, architecture } = JSON.parse(config) as { os?: string; architecture?: string };
  if (!os || !architecture) throw wrongPlatform('for no platform');
  if (`${os}/${architecture}` !== PLATFORM) throw wrongPlatform(`for ${os}/${architecture}`);
}

/** The digest that a deployment of this image would run. That of an image for several platforms is its index's. */
export async function resolveImage({ image, digest }: WantedImage, job: ImageJob): Promise<string> {
  const lookUp = (crane: Crane): Promise<string> =>
    crane(['digest', '--', image], (report) => readError(image, report, job.env));
  return digestOf(image) ?? digest ?? withCrane([image], job, lookUp);
}

/**
 * Sees that each target repository has the image, and returns its digest. A tag is looked up once, so all get the same
 * image even if the tag moves meanwhile. Given a digest, it needs the image's own registry only if no target has it.
 */
export async function copyImage(wanted: WantedImage, targets: readonly string[], job: ImageJob): Promise<string> {
  const digest = await resolveImage(wanted, job);
  await withCrane([wanted.image, ...targets], job, async (crane) => {
    const lacking: string[] = [];
    let source: string | undefined;
    for (const target of targets) {
      if (await holds(crane, atDigest(target, digest), job)) source ??= target;
      else lacking.push(target);
    }
    if (!source) await assertRunnable(crane, wanted.image, digest, job);
    for (const target of lacking) {
      const from = atDigest(source ?? wanted.image, digest);
      job.progress(`Copying ${wanted.image} to ${target}`);
      await crane(['copy', '--', from, atDigest(target, digest)], (report) => copyError(from, target, report, job.env));
      source ??= target;
    }
  });
  return digest;
}
