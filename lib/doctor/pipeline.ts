import { CANONICAL, type Instance } from '../fleet/fleet';
import { otherInstances } from '../fleet/lookup';
import { gitlabFor } from '../gitlab/client';
import { listVariables, type ProjectVariable } from '../gitlab/variables';
import { Google } from '../google/client';
import { nameAll } from '../report/names';
import { type CheckOutcome, examine, type DoctorContext, failed, type Finding, warning } from './finding';
import { accountRolesOutcome, bucketRoleOutcome, projectOfAccount } from './google-accounts';
import { keylessOutcome } from './keyless';
import {
  mirrorOutcome,
  type ProjectSettings,
  type ProvisionerProject,
  runnersOutcome,
  scheduleOutcome,
  settingsOutcome,
} from './project';
import { type SetupStep, STEPS } from './steps';
import { DEPLOY, GOOGLE_ACCOUNT, GOOGLE_PROVIDER, PLAN, type Scope, variablesIn, variablesOutcome } from './variables';

/* What the provisioner's own pipeline needs: its project, its variables, and the identities that those name. */

interface Lookup {
  readonly finding: Finding;
  readonly project?: ProvisionerProject;
  readonly variables?: readonly ProjectVariable[];
}

async function findProject(
  instance: Instance,
  paths: readonly string[],
  doctorContext: DoctorContext,
): Promise<Lookup> {
  let found: Omit<Lookup, 'finding'> = {};
  const look = async (): Promise<CheckOutcome> => {
    const gitlab = gitlabFor(instance, doctorContext.context);
    for (const path of paths) {
      const settings = await gitlab.find<ProjectSettings>({ project: path, path: '', action: 'read the project' });
      if (!settings) continue;
      const project = { instance, gitlab, settings };
      found = { project, variables: await listVariables(gitlab, path) };
      return settingsOutcome(project);
    }
    // The pipeline knows only its own project's path, which may be another one on this instance.
    return (doctorContext.projects ? failed : warning)(
      `The token sees no project ${nameAll(paths)}. Create it and make the token's user Maintainer there, ` +
        'or give its path on this instance with `--project`.',
    );
  };
  const finding = await examine(`${instance.name}: provisioner's project`, look, STEPS.project);
  return { finding, ...found };
}

type Check = readonly [subject: string, step: SetupStep, look: () => Promise<CheckOutcome>];

function identityChecks(
  project: ProvisionerProject,
  scope: Scope,
  all: readonly ProjectVariable[],
  doctorContext: DoctorContext,
): Check[] {
  const { fleet, context } = doctorContext;
  const variables = variablesIn(scope, all);
  const about = (what: string): string => `${project.instance.name}: ${scope} ${what}`;
  const checks: Check[] = [
    [about('variables'), STEPS.variables, () => variablesOutcome(project, scope, variables, doctorContext)],
  ];
  const [account, provider] = [GOOGLE_ACCOUNT, GOOGLE_PROVIDER].map((key) => variables.get(key)?.value);
  if (!account || !provider) return checks;
  const google = new Google(context.env);
  checks.push([about('sign-in'), STEPS.keyless, () => keylessOutcome(google, { project, scope, provider, account })]);
  // A job that acts as the account has asked Google for its permissions, which says more than the policies do.
  if (!projectOfAccount(account) || context.env[GOOGLE_ACCOUNT] === account) return checks;

  const access = scope === PLAN ? 'read' : 'write';
  checks.push([
    about('roles'),
    STEPS.googleAccounts,
    () => accountRolesOutcome(google, account, access, doctorContext),
  ]);
  const { state } = fleet.platform;
  if (state.type === 'gcs') {
    checks.push([about('bucket'), STEPS.state, () => bucketRoleOutcome(google, account, access, state.bucket)]);
  }
  return checks;
}

function checksOf(
  { project, variables = [] }: Lookup,
  deploying: Lookup | undefined,
  doctorContext: DoctorContext,
): Check[] {
  if (!project) return [];
  const { name } = project.instance;
  const checks: Check[] = [
    [`${name}: runners`, STEPS.groups, () => runnersOutcome(project)],
    ...identityChecks(project, PLAN, variables, doctorContext),
  ];
  if (name === doctorContext.fleet.platform.runsOn) {
    checks.push(...identityChecks(project, DEPLOY, variables, doctorContext));
    return [...checks, [`${name}: schedule`, STEPS.schedule, () => scheduleOutcome(project)]];
  }
  const target = deploying?.project;
  return target ? [...checks, [`${name}: mirror`, STEPS.project, () => mirrorOutcome(project, target)]] : checks;
}

/** The read-only identity cannot read these settings. The deploying one checks them for both. */
export async function examinePipeline(doctorContext: DoctorContext): Promise<Finding[]> {
  const { fleet, context, readOnly, projects } = doctorContext;
  if (readOnly) return [];
  const paths = projects ?? (context.env.CI_PROJECT_PATH ? [context.env.CI_PROJECT_PATH] : []);
  if (paths.length === 0) {
    const unchecked = warning("Not checked. Add `--project` with the path of the provisioner's project on GitLab.");
    return [{ subject: 'pipeline', step: STEPS.project, ...unchecked }];
  }

  const { instances, runsOn } = fleet.platform;
  const unselected = otherInstances(fleet.platform, doctorContext.instance);
  const hosts = instances.filter(({ name }) => [CANONICAL, runsOn].includes(name) && !unselected.has(name));
  const lookups = await Promise.all(hosts.map((instance) => findProject(instance, paths, doctorContext)));
  const deploying = lookups.find(({ project }) => project?.instance.name === runsOn);
  const findings = lookups.flatMap((lookup) => [
    Promise.resolve(lookup.finding),
    ...checksOf(lookup, deploying, doctorContext).map(([subject, step, look]) => examine(subject, look, step)),
  ]);
  return Promise.all(findings);
}
