import { FleetHistory } from '../../lib/backend/history';
import { diff, diffExitCode } from '../../lib/diff/diff';
import { refuseDelivery } from '../../lib/guards/delivery';
import { reviewDeploy } from '../../lib/guards/review-change';
import { deliverEvents } from '../../lib/lifecycle/deliver';
import { planCluster, settledRecord } from '../../lib/lifecycle/plan';
import { startSandbox, type Sandbox } from '../../sandbox/sandbox';
import { chart, clusterFleet, type Shape } from '../lifecycle/fleets';
import { contextWith, planningEnv } from './support';

const delivered = clusterFleet({ clusters: { gke: { apps: { ingress: chart('4.1.0') } } } });
const withoutApp = { clusters: { gke: {} } };
const ENTRY = 'remove-app:gke/ingress';

let sandbox: Sandbox;
beforeAll(async () => {
  sandbox = await startSandbox(delivered);
  await deliverEvents(delivered, refuseDelivery, contextWith(sandbox.env));
});
afterAll(() => sandbox.stop());

/** The base has lost the app too, so only the ledger knows of the removal, and no stack needs a plan. */
function diffOf(shape: Shape) {
  const base: any = { fleet: clusterFleet(withoutApp), otherChanges: async () => [] };
  return diff(clusterFleet(shape), { base }, {} as any, contextWith(planningEnv(sandbox)));
}

describe('a removal that only the lifecycle ledger shows', () => {
  it('blocks the diff, which says that the stacks would still be applied', async () => {
    const report = await diffOf(withoutApp);
    expect(report.review?.verdicts).toMatchObject([{ level: 'blocked', rule: 'cluster-app-removed', allow: ENTRY }]);
    expect(report.review?.verdicts[0].details.at(-1)).toContain('applies the stacks, but sends that cluster nothing');
    expect(diffExitCode(report)).toBe(3);
  });

  it('is overruled by its entry, which is not reported as unused', async () => {
    const report = await diffOf({ ...withoutApp, allow: [ENTRY] });
    expect(report.review?.verdicts).toMatchObject([{ level: 'flagged', overruledBy: ENTRY }]);
    expect(diffExitCode(report)).toBe(0);
  });

  it("stops the delivery, and not the review that a deploy and Terraform's plan make", async () => {
    const [head, context] = [clusterFleet(withoutApp), contextWith(sandbox.env)];
    const review = await reviewDeploy({ history: FleetHistory.of(new Map()), head, bases: [head] }, context);
    expect(review.blocked).toBe(false);
    expect((await deliverEvents(head, refuseDelivery, context)).clusters).toMatchObject([{ blocked: true }]);
  });
});

it('shows a removal once when both the base and the ledger lead to it', async () => {
  const head = clusterFleet(withoutApp);
  const clusterPlans = [planCluster(head, 'gke', settledRecord(delivered, delivered.clusters[0]))];
  const input = { history: FleetHistory.of(new Map()), head, bases: [delivered], clusterPlans };
  expect((await reviewDeploy(input, contextWith({}))).verdicts).toMatchObject([{ allow: ENTRY }]);
});
