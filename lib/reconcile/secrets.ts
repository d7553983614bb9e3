import { secretId, secretName } from '../fleet/service-names';
import type { EnvironmentManifest } from '../generated/manifest';
import { Google } from '../google/client';
import { isDenied, listVersions, newestEnabled } from '../google/secrets';
import { mapConcurrently } from '../support/concurrency';
import type { Env } from '../support/context';
import { BlockedError } from '../support/errors';
import { shellWord } from '../support/shell';
import { indent } from '../support/text';
import { GoogleRefusal } from '../google/refusal';

export function setSecretCommand(workload: string, environment: string, name: string): string {
  return `runway secret set ${shellWord(workload)} ${shellWord(name)} --env ${shellWord(environment)}`;
}

/** The error of a job that Google keeps from a secret which the provisioner makes, and grants it. */
export function secretRefusal(action: string, secret: string): GoogleRefusal {
  return new GoogleRefusal(
    `Google does not let this job ${action} (${secret}), or that secret does not exist. If it is not new, restore it ` +
      'and its grants with `runway deploy`.',
  );
}

/** The number of the newest enabled version of each of a service's secrets, by name. It reads no value. */
export async function secretVersions(
  { workload, environment, googleProject }: Pick<EnvironmentManifest, 'workload' | 'environment' | 'googleProject'>,
  names: readonly string[],
  env: Env,
): Promise<Record<string, string>> {
  const google = new Google(env);
  const found = await mapConcurrently(names, async (name) => {
    const secret = secretName(googleProject, secretId(workload, environment, name));
    const versions = await listVersions(google, secret).catch((error: unknown) => {
      if (!isDenied(error)) throw error;
    });
    if (!versions) throw secretRefusal(`list the versions of ${name}`, secret);
    return { name, version: newestEnabled(versions) };
  });
  const empty = found.filter(({ version }) => !version).map(({ name }) => name);
  if (empty.length > 0) {
    const [subject, object] =
      empty.length === 1 ? [`secret ${empty[0]} has`, 'it'] : [`secrets ${empty.join(', ')} have`, 'them'];
    throw new BlockedError(
      `Nothing was deployed, because the ${subject} no value in ${environment}. ` +
        `Set ${object} from the fleet's repository, and then retry this job:\n` +
        indent(empty.map((name) => setSecretCommand(workload, environment, name)).join('\n')),
    );
  }
  return Object.fromEntries(found.map(({ name, version }) => [name, String(version?.number)]));
}
