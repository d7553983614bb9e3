import type { InstanceConfig } from '../cdktf/instance-stack';
import { CANONICAL, DEFAULT_BRANCH, type Fleet } from '../fleet/fleet';
import { FLEET_OUTPUT } from '../fleet/record';
import { PIPELINE_FILE } from '../generated/pipeline-file';
import type { Clients } from '../gitlab/client';
import type { Google } from '../google/client';
import { listRoles } from '../google/policy';
import { workloadOfAddress } from '../terraform/addresses';
import type { Attempt } from './lookup';
import type { ExistingResource } from './restore';

/**
 * The provisioner's own projects and accounts, if the fleet has no record. `runway deploy` stores its record first, but a
 * first deploy by plain cdktf can be killed before Terraform has stored anything. That is told by its projects: none of
 * them has got what a workload is given last. If no project is found, it is told by its accounts: no job may use them yet.
 */
export async function findUnrecorded(
  { workloads }: Fleet,
  stacks: readonly InstanceConfig[],
  found: readonly ExistingResource[],
  { clients, google }: { readonly clients: Clients; readonly google: Google | undefined },
  attempt: Attempt,
): Promise<string[]> {
  const hasRecord = (name: string): boolean =>
    stacks.some((each) => each.instance === name && each.state.outputs[FLEET_OUTPUT]);
  if (hasRecord(CANONICAL)) return [];
  const ours = found.filter(({ instance, ours, dormant }) => ours && !dormant && !hasRecord(instance));
  const made = ours.filter(({ type }) => ['gitlab_project', 'google_service_account'].includes(type));
  const projects = made.filter(({ type }) => type === 'gitlab_project');

  const isFinished = async ({ type, instance, id, to }: ExistingResource): Promise<unknown> => {
    if (type === 'google_service_account') {
      const roles = google && (await attempt(instance, undefined, () => listRoles(google, 'iam', id)));
      return roles?.some(({ role }) => role === 'roles/iam.workloadIdentityUser');
    }
    const workload = workloads.find(({ name }) => name === workloadOfAddress(to));
    if (!workload) return false;
    if (workload.pipeline === 'external') {
      return ours.some(
        (each) => each.name === 'RUNWAY_RECONCILER_ACCOUNT' && workloadOfAddress(each.to) === workload.name,
      );
    }
    const path = `/repository/files/${encodeURIComponent(PIPELINE_FILE)}`;
    const call = { project: Number(id), path, query: { ref: DEFAULT_BRANCH }, action: `read ${PIPELINE_FILE}` };
    return attempt(instance, undefined, () => clients(instance).find(call));
  };
  for (const each of projects.length > 0 ? projects : made) {
    if (await isFinished(each)) return made.map(({ name }) => name);
  }
  return [];
}
