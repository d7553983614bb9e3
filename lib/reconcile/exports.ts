import { entryOf } from '../fleet/data';
import { EXPORT_OUTPUT_PREFIX } from '../generated/environment-file';
import type { EnvironmentManifest } from '../generated/manifest';
import { Google, LostReplyError } from '../google/client';
import { propagationWait } from '../google/propagation';
import { addVersion, isDenied, MAX_SECRET_BYTES, readVersion } from '../google/secrets';
import type { Env } from '../support/context';
import { BlockedError, messageOf, RunwayError } from '../support/errors';
import type { ProgramOptions } from '../support/program';
import { count } from '../support/text';
import { terraform } from '../terraform/run';
import type { Job } from './job';
import { joinObject, type JsonMembers } from './json-members';
import { secretRefusal } from './secrets';

const LOST_REPLIES = 3;
/** The error's heading, a line with the place, and the quoted line of the file. */
const SENSITIVE_OUTPUT = new RegExp(
  `Output refers to sensitive values\\s+on .*\\n.*"${EXPORT_OUTPUT_PREFIX}([\\w-]+)"`,
  'g',
);

/** Terraform refuses a sensitive export itself, but advises an edit to a file that the provisioner writes. */
export function explainSensitiveExports(
  error: unknown,
  { workload, exports: published }: EnvironmentManifest,
): unknown {
  const names = [...messageOf(error).matchAll(SENSITIVE_OUTPUT)].flatMap(([, name]) => name ?? []);
  if (names.length === 0) return error;
  const lines = [...new Set(names)]
    .sort()
    .map(
      (name) =>
        `${workload} can't export ${name}, because the output ${entryOf(published?.outputs, name)} is sensitive.`,
    );
  return new BlockedError(
    `${lines.join('\n')}\nAn export is shown in the plans and stored in the states of other workloads. Remove it from ` +
      '`exports`, or have the module keep the value in a secret, and export the name of that secret.',
  );
}

async function readExports(names: readonly string[], { cwd, env }: ProgramOptions): Promise<JsonMembers> {
  const outputs = JSON.parse(await terraform(['output', '-json'], { cwd, env })) as Record<string, { value: string }>;
  return Object.fromEntries(names.map((name) => [name, outputs[EXPORT_OUTPUT_PREFIX + name]?.value ?? 'null']));
}

function payloadOf(values: JsonMembers): Buffer {
  const payload = Buffer.from(joinObject(values));
  if (payload.length <= MAX_SECRET_BYTES) return payload;
  const sizes = Object.entries(values).map(([name, text]) => ({ name, bytes: Buffer.byteLength(text) }));
  const largest = sizes.reduce((one, other) => (other.bytes > one.bytes ? other : one));
  throw new RunwayError(
    `As JSON they take ${count(payload.length, 'byte')}, and Secret Manager holds at most 64 KiB. The largest is ` +
      `${largest.name}, with ${count(largest.bytes, 'byte')}. Export less, such as an id in place of a whole object.`,
  );
}

/** Says what it did. Each attempt reads first, so neither a lost reply nor a repeated job adds the same version twice. */
export async function publishValues(
  job: Pick<Job, 'env' | 'progress' | 'signal'>,
  secret: string,
  values: JsonMembers,
  signedIn: Env,
): Promise<string> {
  const payload = payloadOf(values);
  const google = new Google(signedIn);
  const pause = propagationWait(job);
  let lost = 0;
  for (;;) {
    try {
      const latest = await readVersion(google, secret, 'latest');
      const same = latest?.data.equals(payload) ? latest.number : undefined;
      if (same && lost === 0) return `The exports have not changed since version ${same}.`;
      const version = same ?? (await addVersion(google, secret, payload));
      return `Published version ${version} of the exports. Other workloads take it at their next deployment.`;
    } catch (error) {
      if (error instanceof LostReplyError && ++lost < LOST_REPLIES) continue;
      if (!isDenied(error)) throw error;
      const refusal = secretRefusal('publish', secret);
      if (!(await pause(refusal.reason))) throw refusal;
    }
  }
}

/** Adds the applied exports as a version of their secret, unless they are its latest version already. */
export async function publishExports(job: Job, run: ProgramOptions): Promise<void> {
  const { exports: published, environment } = job.manifest;
  if (!published) return;
  try {
    const values = await readExports(Object.keys(published.outputs), run);
    job.print(await publishValues(job, published.secret, values, run.env));
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    throw new RunwayError(
      `${environment} was applied and passed its checks, but its exports were not published. ${error.message}\n` +
        'The next job that passes publishes them, and so does a retry of this one.',
    );
  }
}
