import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { trustedAuthorities } from '../http/dispatcher';
import type { CheckOptions } from '../runtime/checks';
import { runtimeOf } from '../runtime/open';
import type { Runtime } from '../runtime/runtime';
import type { Env } from '../support/context';
import type { ProgramOptions } from '../support/program';
import { explainSensitiveExports } from './exports';
import { signIn, verifySignIn } from './identity';
import { backendVariables, type Job } from './job';
import { type DeployRequest, requestOf } from './pipeline';
import { googleDefaults, withWorkFolder } from './workspace';

/** A job that is signed in to Google, with a folder for Terraform. Only one whose job holds the lock can write. */
export interface Session<J extends Job = Job> {
  readonly job: J;
  readonly request: DeployRequest;
  readonly run: ProgramOptions;
  /** Absent without a service, and while that is retiring. */
  readonly runtime?: Runtime;
}

/** A runner names a private certificate authority in a variable of its own, which Terraform, git and crane do not read. */
async function trustGitLab({ env, gitlab }: Job, folder: string): Promise<Env> {
  if (!env.CI_SERVER_TLS_CA_FILE) return {};
  const bundle = path.join(folder, 'authorities.pem');
  await writeFile(bundle, trustedAuthorities(env)?.join('\n') ?? '');
  const index = Number(env.GIT_CONFIG_COUNT) || 0;
  return {
    SSL_CERT_FILE: bundle,
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: `http.${new URL(gitlab.address).origin}.sslCAInfo`,
    [`GIT_CONFIG_VALUE_${index}`]: bundle,
  };
}

export function signedIn<J extends Job, T>(
  job: J,
  image: string | undefined,
  work: (session: Session<J>) => Promise<T>,
): Promise<T> {
  const { manifest } = job;
  return withWorkFolder(manifest, job.env, async (cwd) => {
    const google = { ...googleDefaults(manifest), ...(await signIn(job.env, cwd)) };
    const env = { ...job.env, ...google, ...backendVariables(job), ...(await trustGitLab(job, cwd)) };
    await verifySignIn(env);
    const runtime = manifest.retiring ? undefined : runtimeOf(manifest, env);
    return work({ job, request: requestOf(job, image), run: { cwd, env, onLine: job.print }, runtime });
  }).catch((error: unknown) => {
    throw explainSensitiveExports(error, manifest);
  });
}

/** Checks run in the project's checkout. */
export function checkOptionsOf({ job, run }: Session, image: string | undefined): CheckOptions {
  return { ...run, cwd: job.cwd, env: { ...run.env, RUNWAY_IMAGE: image } };
}
