import type { RuleViolation } from '../../fleet/problems';
import { pipelineOf, roleOn } from '../derive';
import { originOf, type DraftWorkload } from '../draft';
import { FORMER_DEFAULT_ROLES, isStated, lacksReconcilerRoles } from '../roles';

function hasStandby(workload: DraftWorkload): boolean {
  return workload.instances.some((instance) => roleOn(workload, instance) === 'standby');
}

/** No role is granted by default, and modules that silently got none would fail only in their deploy job. */
export function* reconcilerRolesAreStated(workload: DraftWorkload): Iterable<RuleViolation> {
  const lacking = workload.environments.filter((environment) => lacksReconcilerRoles(workload, environment));
  if (lacking.length === 0) return;
  const names = lacking.map(({ name }) => name);
  const deploys = pipelineOf(workload) === 'external' ? 'its external pipeline needs' : 'its modules need';
  const losesStandbyRole = hasStandby(workload) && lacking.some((each) => !isStated(each, 'standby_roles'));
  const lines = (['reconciler_roles', ...(losesStandbyRole ? (['standby_roles'] as const) : [])] as const).map(
    (setting) => `"${setting}: [${FORMER_DEFAULT_ROLES[setting].join(', ')}]"`,
  );
  const isEverywhere = lacking.length === workload.environments.length;
  const place = isEverywhere
    ? 'to the workload'
    : `under its ${names.map((name) => `environments.${name}`).join(' and ')}`;
  yield {
    path: workload.path,
    toleratedInBase: true,
    cause: `No layer sets reconciler_roles for ${names.join(', ')}, and a reconciler has no role by default.`,
    fix:
      `List the roles that ${deploys}, or write [] for none. To keep what release 1.1.0 granted, add ` +
      `${lines.join(' and ')} ${place}. That lets it change or delete every Cloud Run service in its Google project.`,
  };
}

export function* customRolesAreLocal(workload: DraftWorkload): Iterable<RuleViolation> {
  const granted = [
    'reconciler_roles',
    'additional_roles',
    ...(hasStandby(workload) ? (['standby_roles'] as const) : []),
  ] as const;
  for (const environment of workload.environments) {
    const project = environment.settings.google_project;
    for (const setting of granted) {
      for (const [index, role] of (environment.settings[setting] ?? []).entries()) {
        const [scope, owner, , name] = role.split('/');
        if (!project || scope !== 'projects' || owner === project) continue;
        yield {
          path: [...originOf(workload, environment, setting), index],
          toleratedInBase: true,
          cause: `Google grants ${role} only in ${owner}, but ${environment.name} is in ${project}.`,
          fix: `Make the role in ${project}, and list projects/${project}/roles/${name} under environments.${environment.name}. Or use a role of the organization: organizations/ID/roles/${name}.`,
        };
      }
    }
  }
}
