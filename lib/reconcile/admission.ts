import { entryOf } from '../fleet/data';
import { HOME_VARIABLE } from '../fleet/fleet';
import { imageReference } from '../fleet/image';
import { underNewNames } from '../fleet/renames';
import type { EnvironmentManifest } from '../generated/manifest';
import type { Env } from '../support/context';
import { BlockedError } from '../support/errors';
import { count } from '../support/text';
import { enforceGate } from '../versions/gate';
import { pinSubject } from '../versions/pins';
import type { StateFacts } from './state';

/** A job's rules were decided when its pipeline was made, which may have been before a move. */
function wrongInstanceRefusal({ workload, instance }: EnvironmentManifest, env: Env): string | undefined {
  const home = env[HOME_VARIABLE];
  if (home === instance) return undefined;
  return `${workload} does not deploy from ${instance}: ${HOME_VARIABLE} is "${home ?? ''}". Run the pipeline on its home.`;
}

/** GitLab names the upstream project itself from 18.9. Before that the caller supplies the project ID, so it can be forged. */
function wrongTriggerRefusal({ workload, instance }: EnvironmentManifest, env: Env): string | undefined {
  if (env.CI_PIPELINE_SOURCE !== 'pipeline' && env.CI_PIPELINE_SOURCE !== 'trigger') return undefined;
  const expected = env.RUNWAY_SERVICE_PROJECT_ID;
  const actual = env.CI_UPSTREAM_PROJECT_ID || env.RUNWAY_TRIGGERED_BY;
  if (!expected) return `${workload} has no service project on ${instance}. Name it under \`project_ids\`.`;
  if (!actual) return 'The trigger did not say which project it came from. Pass the input `service_project_id`.';
  if (actual === expected) return undefined;
  return (
    `Project ${actual} triggered this pipeline, but only project ${expected} may deploy ${workload}. ` +
    "Correct the trigger's project, or the workload's `project_id` in the inventory."
  );
}

/** The CI file is committed first, so for a moment it can name a reconciler that the gate has not seen. */
function wrongImageRefusal({ reconciler }: EnvironmentManifest, env: Env): string | undefined {
  const pinned = imageReference(reconciler);
  if (!env.CI_JOB_IMAGE || env.CI_JOB_IMAGE === pinned) return undefined;
  return `This job runs ${env.CI_JOB_IMAGE}, but ${pinned} is pinned. Start a new pipeline once \`runway deploy\` is done.`;
}

/** Refuses a job that may not deploy this environment, before anything is read. */
export function admitJob(manifest: EnvironmentManifest, env: Env): void {
  const refusal =
    wrongInstanceRefusal(manifest, env) ?? wrongTriggerRefusal(manifest, env) ?? wrongImageRefusal(manifest, env);
  if (!refusal) return;
  throw new BlockedError(env.RUNWAY_IMAGE ? `${refusal}\n${env.RUNWAY_IMAGE} was not deployed.` : refusal);
}

export function isForeign({ record, managedResources }: StateFacts): boolean {
  return !record && managedResources > 0;
}

/** Refuses a state that the reconciler never deployed, and a pin that the major version gate stops. */
export function admitState(manifest: EnvironmentManifest, facts: StateFacts, env: Env): void {
  const { environment, reconciler, modules } = manifest;
  if (isForeign(facts) && env.RUNWAY_ADOPT_STATE !== 'true') {
    throw new BlockedError(
      `The state "${environment}" holds ${count(facts.managedResources, 'resource')} that the reconciler never ` +
        'deployed. Set `pipeline: external` to keep your own pipeline. To hand them over, move them into their ' +
        'modules with `terraform state mv`, and run one pipeline with the input `adopt_state: true` or the ' +
        'variable `RUNWAY_ADOPT_STATE=true`.',
    );
  }
  const deployed = underNewNames(facts.record?.modules, modules);
  enforceGate([
    { subject: pinSubject(undefined, environment), previous: facts.record?.reconciler?.version, pin: reconciler, env },
    ...Object.entries(modules).map(([name, pin]) => {
      const previous = entryOf(deployed, name);
      return {
        subject: pinSubject(name, environment),
        previous: previous?.version,
        previousRef: previous?.ref,
        pin,
        env,
      };
    }),
  ]);
}
