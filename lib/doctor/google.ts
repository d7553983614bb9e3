import { Google, GoogleError } from '../google/client';
import { googleAccessToken } from '../google/credentials';
import { shortPermission } from '../google/permissions';
import { nameSome } from '../report/names';
import type { PermissionsByRole } from '../restore/resource-type';
import { mapConcurrently } from '../support/concurrency';
import { type DoctorContext, examine, failed, type Finding, ok, type CheckOutcome, warning } from './finding';
import { customRolesOutcome } from './custom-roles';
import { needsByProject } from './google-needs';
import { STEPS } from './steps';

async function projectOutcome(google: Google, project: string, needs: PermissionsByRole): Promise<CheckOutcome> {
  const path = `projects/${project}:testIamPermissions`;
  const asked = { permissions: Object.values(needs).flat() };
  const answer = await google.post<{ permissions?: string[] }>('resourceManager', path, asked);
  const held = (answer.permissions ?? []).map(shortPermission);
  const lacking = Object.entries(needs).filter(([, permissions]) => permissions.some((one) => !held.includes(one)));
  if (lacking.length === 0) return ok(`The identity has what it needs of ${nameSome(Object.keys(needs))}.`);
  const missing = asked.permissions.filter((one) => !held.includes(one));
  return failed(`The identity lacks ${nameSome(missing)}. Grant it ${nameSome(lacking.map(([role]) => role))}.`);
}

/** Reading the setup takes roles that a deploy does not need, so a refusal is only a warning. */
export async function unlessRefused(role: string, look: () => Promise<CheckOutcome>): Promise<CheckOutcome> {
  try {
    return await look();
  } catch (error) {
    if (!(error instanceof GoogleError) || error.status !== 403) throw error;
    if (error.disabledService) return warning(`Not checked. ${error.message}`);
    return warning(`Not checked: Google refused to show it. Run this as someone who has \`${role}\` there.`);
  }
}

async function apisOutcome(google: Google, project: string, apis: readonly string[]): Promise<CheckOutcome> {
  const states = await Promise.all(
    apis.map((api) => google.find<{ state: string }>('serviceUsage', `projects/${project}/services/${api}`)),
  );
  const disabled = apis.filter((_, index) => states[index]?.state !== 'ENABLED');
  if (disabled.length === 0) return ok(`${apis.length} APIs are enabled.`);
  return failed(`Run \`gcloud services enable ${disabled.join(' ')} --project ${project}\`.`);
}

export async function examineGoogle({ fleet, context: { env }, readOnly }: DoctorContext): Promise<Finding[]> {
  const signIn = await examine(
    'google: sign-in',
    () => googleAccessToken(env).then(() => ok('There is an access token.')),
    STEPS.keyless,
  );
  if (signIn.status === 'failed') return [signIn];
  const google = new Google(env);
  const projects = await mapConcurrently(
    needsByProject(fleet, readOnly ? 'read' : 'write'),
    async ({ project, permissions, apis, customRoles }) => {
      const roles = await examine(
        `google: ${project}`,
        () => projectOutcome(google, project, permissions),
        STEPS.googleAccounts,
      );
      if (readOnly) return [roles];
      const enabled = (): Promise<CheckOutcome> =>
        unlessRefused('roles/serviceusage.serviceUsageViewer', () => apisOutcome(google, project, apis));
      const defined = (): Promise<CheckOutcome> =>
        unlessRefused('roles/iam.roleViewer', () => customRolesOutcome(google, project, customRoles));
      return [
        roles,
        await examine(`google: APIs of ${project}`, enabled, STEPS.googleProjects),
        ...(customRoles.length > 0
          ? [await examine(`google: custom roles of ${project}`, defined, STEPS.services)]
          : []),
      ];
    },
  );
  return [signIn, ...projects.flat()];
}
