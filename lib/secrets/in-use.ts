import type { Environment, ResolvedWorkload } from '../fleet/fleet';
import { declaredRuntime } from '../runtime/open';
import type { SecretInUse } from '../runtime/runtime';
import { servingIn } from '../runtime/serving';
import { mapConcurrently } from '../support/concurrency';
import type { Env } from '../support/context';

/** The secret versions of every release that has any traffic in any of an environment's regions. It reads no value. */
export async function secretsInUse(
  workload: ResolvedWorkload,
  environment: Environment,
  env: Env,
): Promise<SecretInUse[]> {
  const runtime = declaredRuntime(workload, environment, env);
  if (!runtime) return [];
  const releases = new Map((await runtime.read()).flatMap(servingIn).map(({ release }) => [release.id, release]));
  const used = await mapConcurrently([...releases.values()], (release) => runtime.secretsOf(release));
  return [...new Map(used.flat().map((each) => [`${each.name} ${each.version}`, each])).values()];
}
