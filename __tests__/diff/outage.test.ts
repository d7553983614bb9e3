import { check, checkLayout } from '../../lib/diff/check';
import { diffExitCode } from '../../lib/diff/diff';
import { driftExitCode } from '../../lib/diff/drift';
import { driftLayout } from '../../lib/diff/drift-summary';
import { noteBody } from '../../lib/diff/note/publish';
import type { DiffReport } from '../../lib/diff/note/report';
import { findUnreachable } from '../../lib/gitlab/reachability';
import { renderText } from '../../lib/report/text';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { fleetOf } from '../support/inventory';

const web = { name: 'web', project_id: 101 };
const base = fleetOf({ inventory: [web] });
let sandbox: Sandbox;
beforeEach(async () => (sandbox = await startSandbox(base)));
afterEach(() => sandbox.stop());
const context = () => ({ env: sandbox.env, cwd: '.', progress() {}, warn() {} });

describe('runway check --live --instance', () => {
  const removal = { base, head: fleetOf({ inventory: [] }) };

  it('lets a removal wait that only the other instance could verify, and sends that nothing', async () => {
    const report = await check(removal, 'ops', context());
    expect(report).toMatchObject({ blocked: false, waiting: [{ workload: 'web', instances: ['canonical'] }] });
    expect(renderText(checkLayout(report))).toMatch(/web.?: the whole change waits for .?canonical/);
    expect(sandbox.traffic.count({ service: 'canonical' })).toBe(0);
  });

  it('still blocks what the selected instance cannot verify, and anything unverified without --live', async () => {
    sandbox.traffic.inject({ service: 'canonical' }, { reply: 403 });
    expect((await check(removal, 'canonical', context())).blocked).toBe(true);
    expect((await check(removal, 'ops')).blocked).toBe(true);
  });

  it('still blocks a change that is wrong whatever the other instance says', async () => {
    const head = fleetOf({ inventory: [{ ...web, deploy_in_ops: true }] });
    expect((await check({ base, head }, 'ops', context())).blocked).toBe(true);
  });

  it('refuses an instance that the inventory lacks', async () => {
    await expect(check(removal, 'opps', context())).rejects.toThrow(/opps/);
  });
});

describe('the reports', () => {
  const waiting = [{ workload: 'old', instances: ['canonical'], whole: true, reason: 'It is removed.' }];
  const diffOf = (parts: Partial<DiffReport>): DiffReport => ({
    selection: { kind: 'full', reason: 'The platform changed.' },
    stacks: [{ stack: 'ops', changes: [] }],
    migrations: [],
    deployments: [],
    events: [],
    ...parts,
  });

  it('pass a diff in which a change waits, and say so in the heading', () => {
    const report = diffOf({ instance: 'ops', waiting });
    expect(noteBody(report, {})).toMatch(/has to wait[^]*Only `ops`[^]*`old`: the whole change waits for `canonical`/);
    expect(diffExitCode(report)).toBe(0);
  });

  it("fail a diff with a broken workload, and show the others' plan", () => {
    const changes = [{ action: 'create', address: 'gitlab_project.api__project', attributes: [] }] as const;
    const report = diffOf({ stacks: [{ stack: 'ops', changes, error: '403', failedWorkloads: ['web'] }] });
    expect(noteBody(report, {})).toMatch(/1 workload could not be planned[^]*The rest: 1 to create[^]*`web` in `ops`/);
    expect(diffExitCode(report)).toBe(1);
  });

  it('never take a workload that waits for one without drift', () => {
    const report = { drifted: false, workloads: [], stacks: [], undeclared: [], waiting };
    expect(renderText(driftLayout(report))).toMatch(/A change to .?old.? waits, so drift there may be missed/);
    expect(driftExitCode(report)).toBe(1);
  });
});

it('finds an instance unreachable for as long as it refuses connections', async () => {
  const reopen = await sandbox.refuseConnections('canonical');
  const down = await findUnreachable(base.platform.instances, context());
  expect(Object.fromEntries(down)).toEqual({ canonical: expect.stringMatching(/refused/i) });
  await reopen();
  expect((await findUnreachable(base.platform.instances, context())).size).toBe(0);
});
