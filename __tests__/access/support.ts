import { grantsToMake, type Stack } from '../../lib/access/grants';
import { accountEmail, accountName } from '../../lib/fleet/accounts';
import type { Sandbox } from '../../sandbox/sandbox';
import { fleetOf } from '../support/inventory';
import { network, serviceInventory, withService } from '../support/service-fleet';
import { resourcesOf, synthesize } from '../support/synth';

export const WEB = 'platform/runway/deployments/web';
export const NO_STATE = { outputs: {}, resources: [] };

export const fleetWith = (web: object = {}, more: object = {}) =>
  fleetOf(serviceInventory([network, withService('web', web)], more));

export const EVERYTHING = {
  imports: true,
  members: ['alice'],
  groups: ['team/sre'],
  reconciler: { version: '2.0.0' },
  operators: ['group:on-call@example.com'],
  service: { public: true, secrets: ['API_KEY'] },
};

export const stackOf = (fleet: any, state: any = NO_STATE): Stack & { config: any } => ({
  instance: 'canonical',
  config: synthesize(fleet).canonical,
  state,
});

export const toMake = (stack: Stack, existing: string[] = []) =>
  [...grantsToMake(stack, new Set(existing)).values()].flat();

/** Each makes a resource in the sandbox, and gives the attributes that the real provider adds or rewrites. */
function makers(sandbox: Sandbox): Record<string, (attributes: any) => object> {
  const [gitlab, { google }] = [sandbox.gitlab('canonical'), sandbox];
  const regional = ({ project, location }: any, rest: string) => `projects/${project}/locations/${location}/${rest}`;
  const secret = ({ project, secret_id }: any) => google.addSecret(`projects/${project}/secrets/${secret_id}`);
  const granted = (resource: any, { role, member }: any) => (resource.policy.grant(role, member), resource.name);
  const done: (result: unknown) => object = () => ({});
  return {
    gitlab_user: ({ username }) => ({ id: String(gitlab.addUser(username).id) }),
    gitlab_group: ({ full_path }) => ({ id: String(gitlab.addGroup(full_path).id) }),
    gitlab_project({ namespace_id, path, description }) {
      const project = gitlab.addProject(`${gitlab.findGroup(namespace_id)!.path}/${path}`);
      project.settings.description = description;
      return { id: String(project.id), path_with_namespace: project.path };
    },
    gitlab_project_variable: ({ project, key, value, environment_scope }) =>
      gitlab.project(project).setVariable(key, value, { environment_scope }),
    gitlab_project_membership: (a) => done(gitlab.project(a.project).members.set(gitlab.findUser(+a.user_id)!, 40)),
    gitlab_project_share_group: (a) => done(gitlab.project(a.project).shares.set(gitlab.findGroup(a.group_id)!, 40)),
    gitlab_project_job_token_scope: (a) =>
      done(
        gitlab
          .project(a.project)
          .allowList.add(gitlab.addProject(`services/service-${a.target_project_id}`, a.target_project_id)),
      ),
    google_iam_workload_identity_pool({ project, workload_identity_pool_id: id }) {
      google.project(project).identity.set(id, {} as any);
      return { name: `projects/${google.project(project).number}/locations/global/workloadIdentityPools/${id}` };
    },
    google_service_account({ account_id, project }) {
      const [{ email }, name] = [
        google.addAccount(accountEmail(account_id, project)),
        accountName(account_id, project),
      ];
      return { id: name, name, email, member: `serviceAccount:${email}` };
    },
    google_cloud_run_v2_service: (a) => ({ id: google.addService(regional(a, `services/${a.name}`)).name }),
    google_artifact_registry_repository: (a) => ({
      id: google.addRepository(regional(a, `repositories/${a.repository_id}`)).name,
    }),
    google_secret_manager_secret: (a) => ({ id: secret(a).name, name: secret(a).numberedName }),
    google_project_iam_member: (a) => done(granted(google.addProject(a.project), a)),
    google_service_account_iam_member: (a) => done(granted(google.addAccount(a.service_account_id.split('/')[3]), a)),
    google_cloud_run_v2_service_iam_member: (a) => ({
      name: granted(google.addService(regional(a, `services/${a.name}`)), a),
    }),
    google_artifact_registry_repository_iam_member: (a) => ({
      repository: granted(google.addRepository(regional(a, `repositories/${a.repository}`)), a),
    }),
    google_secret_manager_secret_iam_member: (a) => ({ secret_id: granted(secret(a), a) }),
  };
}

/** Makes what canonical's configuration declares, and gives the state that Terraform would store. */
export function apply(sandbox: Sandbox, config: any): any {
  const make = makers(sandbox);
  const blocks = { ...resourcesOf({ resource: config.data }), ...resourcesOf(config) };
  const made = new Map<string, any>();
  function resource(address: string): any {
    if (made.has(address)) return made.get(address);
    const [type, name] = address.split('.') as [string, string];
    const text = JSON.stringify(blocks[address]).replace(
      /\$\{(?:data\.)?(g\w+\.[\w-]+)\.(\w+)\}/g,
      (_, other, key) => resource(other).instances[0].attributes[key],
    );
    const attributes = { ...JSON.parse(text), ...make[type]?.(JSON.parse(text)) };
    made.set(address, { mode: config.data[type] ? 'data' : 'managed', type, name, instances: [{ attributes }] });
    return made.get(address);
  }
  return { outputs: {}, resources: Object.keys(blocks).map(resource) };
}
