import { workloadsIn } from '../../lib/cdktf/instance-stack';
import { openPreview, planStacks } from '../../lib/diff/preview';
import { startSandbox } from '../../sandbox/sandbox';
import { ModelTools } from '../deploy/model/tools';
import { contextWith } from '../guards/support';
import { fleetOf } from '../support/inventory';

it('reads the changes of a large plan from a plan of the few workloads that have some', async () => {
  const fleet = fleetOf({ inventory: Array.from({ length: 50 }, (_, n) => ({ name: `w${n}`, project_id: n + 1 })) });
  const sandbox = await startSandbox(fleet);
  try {
    const tools = new ModelTools({ sandbox, checkpointEvery: 1 }, fleet, new AbortController().signal);
    const plan = jest.spyOn(tools, 'plan').mockResolvedValue({ changes: [], errors: [], failedChecks: [] });
    await planStacks(await openPreview(fleet, { instance: 'canonical' }, tools, contextWith(sandbox.env)));
    const { smallerSlice }: any = plan.mock.calls[0][1];

    expect([...workloadsIn(smallerSlice(['gitlab_project.w7__project']))]).toEqual(['w7']);
    expect(smallerSlice(['gitlab_project.w7__project', 'gitlab_project.w8__project'])).toBeUndefined();
    expect(smallerSlice(['google_iam_workload_identity_pool.pool'])).toBeUndefined();
  } finally {
    await sandbox.stop();
  }
});
