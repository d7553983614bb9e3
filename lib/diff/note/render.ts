import { reviewStatus, reviewTotals, valuesLayout, verdictsLayout, waitingLayout } from '../../guards/render';
import type { Block, Line } from '../../report/layout';
import { Truncator } from '../../report/truncator';
import { type Change, destroys } from '../../terraform/plan';
import type { ComingEvent, DeploymentPlan, DiffReport, Plan } from './report';
import {
  byWorkload,
  changeLine,
  countsOf,
  destroysFirst,
  eventSentence,
  failedPart,
  instanceSentence,
  migrationSentence,
  planSummary,
  selectionSentence,
} from './summary';

const bold = (text: Line): Line => ({ text, bold: true });

function heading({ review, stacks, deployments, events, waiting }: DiffReport): Line {
  const plans = [...stacks, ...deployments];
  if (review?.blocked) return [{ icon: '⛔' }, 'Runway: blocked'];
  if (plans.some(({ error }) => error !== undefined)) return [{ icon: '❌' }, 'Runway: a plan failed'];
  if (plans.some(({ changes }) => changes.some(destroys)) || events.some(({ removes }) => removes)) {
    return [{ icon: '🔥' }, 'Runway: this change destroys something'];
  }
  if (waiting?.some(({ whole }) => whole)) return [{ icon: '⚠️' }, 'Runway: passed, but a change has to wait'];
  if (review?.verdicts.length) return [{ icon: '⚠️' }, 'Runway: passed, with flags'];
  return [{ icon: '✅' }, 'Runway: nothing is blocked or destroyed'];
}

function titled(title: string, blocks: readonly Block[]): Block[] {
  return blocks.length > 0 ? [{ title }, ...blocks] : [];
}

function changeList(changes: readonly Change[], truncator: Truncator): Block {
  const lines = truncator.first(destroysFirst(changes), true).map((change) => truncator.clip(changeLine(change)));
  const rest = changes.length > lines.length ? [`  and ${changes.length - lines.length} more`] : [];
  return { code: [...lines, ...rest].join('\n'), language: 'diff' };
}

/** A plan that destroys something is shown in full. Any other is folded under its counts. */
function planLayout(title: Line, plan: Plan & { readonly remark?: string }, truncator: Truncator): Block {
  const { changes, error } = plan;
  const remark = truncator.clip(plan.remark ?? '');
  const remarks = remark ? [{ paragraph: remark }] : [];
  if (error !== undefined) {
    return {
      item: [{ icon: '❌' }, title, ' ', { text: 'could not be planned:', color: 'red' }],
      body: [{ code: truncator.clip(error) }, ...remarks],
    };
  }
  if (changes.length === 0) return { paragraph: [title, ': ', remark || countsOf(changes)] };
  const counts = [title, ': ', countsOf(changes)];
  const list = changeList(changes, truncator);
  return changes.some(destroys)
    ? { item: [{ icon: '🔥' }, counts], body: [list, ...remarks] }
    : { item: counts, body: [{ folded: 'Resources', body: [list] }, ...remarks] };
}

function stacksLayout(report: DiffReport, truncator: Truncator): Block[] {
  const failed = report.stacks.filter(({ error }) => error !== undefined);
  return [
    { paragraph: truncator.clip(selectionSentence(report.selection)) },
    ...truncator.blocks(failed, (plan) => planLayout(bold(failedPart(plan)), plan, truncator), { vital: true }),
    ...truncator.vitalFirst(
      byWorkload(report),
      ({ changes }) => changes.some(destroys),
      (group) =>
        planLayout(bold(group.workload === undefined ? 'Shared' : { literal: group.workload }), group, truncator),
    ),
  ];
}

function deploymentsLayout(plans: readonly DeploymentPlan[], truncator: Truncator): Block[] {
  const show = (plan: DeploymentPlan): Block => {
    const subject = bold([{ literal: plan.workload }, ' in ', { literal: plan.environment }]);
    return planLayout(['Deployment of ', subject], plan, truncator);
  };
  return truncator.vitalFirst(plans, ({ changes, error }) => error !== undefined || changes.some(destroys), show);
}

function eventLine(event: ComingEvent): Line {
  return event.removes ? [{ icon: '🔥' }, eventSentence(event)] : eventSentence(event);
}

/** What `runway diff` prints, and the body of the merge request's note. */
export function diffLayout(report: DiffReport, truncator = new Truncator()): Block[] {
  const { review, migrations, deployments, events } = report;
  return [
    {
      heading: heading(report),
      status: review && reviewStatus(review),
      summary: [...(review ? [reviewTotals(review)] : []), planSummary(report), ...instanceSentence(report)],
      body: [
        ...(review ? [...titled('Verdicts', verdictsLayout(review, truncator)), valuesLayout(review, truncator)] : []),
        ...titled('Changes', stacksLayout(report, truncator)),
        ...waitingLayout(report.waiting ?? [], truncator),
        { section: 'Migrations', body: truncator.lines(migrations, migrationSentence, { vital: true }) },
        ...titled('Deployments', deploymentsLayout(deployments, truncator)),
        { section: 'Lifecycle events', body: truncator.lines(events, eventLine, { vital: true }) },
      ],
    },
  ];
}
