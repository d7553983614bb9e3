import { StorageBucketIamMember } from '@cdktf/provider-google/lib/storage-bucket-iam-member';
import { fleetOf } from '../support/inventory';
import { appOf, resourcesOf } from '../support/synth';

test("a user's own construct reaches a workload's runtime accounts on every instance", () => {
  const { instances } = appOf(fleetOf({ inventory: [{ name: 'web', project_id: 1, deploy_in_ops: true }] }));
  for (const workload of instances.flatMap((stack) => stack.workloads)) {
    for (const [environment, { member }] of workload.runtimeAccounts) {
      const grant = { bucket: `example-config-${environment}`, role: 'roles/storage.objectViewer', member };
      new StorageBucketIamMember(workload, `config-${environment}`, grant);
    }
  }
  const [canonical, ops] = instances.map((stack) => resourcesOf(stack.toTerraform()));

  for (const environment of ['staging', 'production']) {
    const [account, grant] = [
      `google_service_account.web__runtime-${environment}`,
      `google_storage_bucket_iam_member.web__config-${environment}`,
    ];
    const { account_id: id, project } = canonical![account];
    const email = `${id}@${project}.iam.gserviceaccount.com`;
    // A reference makes Terraform create the account first. Another stack may not have one.
    expect(canonical![grant].member).toBe(`\${${account}.member}`);
    expect(ops![grant].member).toBe(`serviceAccount:${email}`);
    expect(instances[1]!.workloads[0]!.runtimeAccounts.get(environment)).toMatchObject({
      email,
      name: `projects/${project}/serviceAccounts/${email}`,
    });
  }
});
