import type { Json } from '../fleet/fleet';
import type { Review, Verdict } from '../fleet/verdict';
import type { Block, Line } from '../report/layout';
import { nameSome, nameAll } from '../report/names';
import { Truncator } from '../report/truncator';
import { count } from '../support/text';
import { moveDiagram } from './diagram';
import { groupValues, groupVerdicts, type ValueGroup } from './groups';
import type { Wait } from './waiting';

/** GitLab stops drawing diagrams by itself once a page has 2,000 characters of them. */
const MAX_DIAGRAMS = 3;

const LABELS = {
  blocked: { word: 'Blocked', icon: '⛔', color: 'red' },
  overruled: { word: 'Overruled', icon: '🔓', color: 'magenta' },
  flagged: { word: 'Flagged', icon: '⚠️', color: 'yellow' },
} as const;

function detailsOf({ level, details, allow, overruled, overruledBy = allow }: Verdict): readonly string[] {
  if (overruled) return [...details, `The inventory's \`allow\` list names \`${overruledBy}\`.`];
  if (level !== 'blocked' || !allow) return details;
  return [...details, `To overrule this, add \`allow: ["${allow}"]\` to the inventory.`];
}

/** Such as "1 block, 2 flags. Workloads: 1 added, 3 edited." */
export function reviewTotals({ verdicts: all, workloads }: Review): string {
  const verdicts = groupVerdicts(all);
  const blocks = verdicts.filter(({ level }) => level === 'blocked').length;
  const changed = Object.entries(workloads).flatMap(([how, names]) => (names.length ? `${names.length} ${how}` : []));
  const scope = changed.length > 0 ? `Workloads: ${changed.join(', ')}.` : 'No workload changes.';
  return `${count(blocks, 'block')}, ${count(verdicts.length - blocks, 'flag')}. ${scope}`;
}

export function reviewStatus({ blocked }: Review): Line {
  return blocked ? { text: 'Blocked.', color: 'red' } : { text: 'Passed.', color: 'green' };
}

function verdictLayout(verdict: Verdict, withDiagram: boolean, truncator: Truncator): Block {
  const { word, icon, color } = LABELS[verdict.overruled ? 'overruled' : verdict.level];
  return {
    item: [{ icon }, { text: `${word}:`, bold: true, color }, ' ', truncator.clip(verdict.summary)],
    body: [
      ...truncator.lines(detailsOf(verdict), (detail) => truncator.clip(detail), { vital: true, bullets: true }),
      ...(verdict.fix ? [{ code: truncator.clip(verdict.fix), indented: true }] : []),
      ...(verdict.move && withDiagram ? [moveDiagram(verdict.subject, verdict.move)] : []),
    ],
  };
}

/** Blocked and overruled verdicts and moves come first, and are the last to be dropped from a shortened note. */
export function verdictsLayout(review: Review, truncator: Truncator): Block[] {
  const verdicts = groupVerdicts(review.verdicts);
  const drawn = new Set(verdicts.filter(({ move }) => move).slice(0, MAX_DIAGRAMS));
  const isVital = ({ level, overruled, move }: Verdict): boolean => level === 'blocked' || Boolean(overruled ?? move);
  return truncator.vitalFirst(verdicts, isVital, (verdict) => verdictLayout(verdict, drawn.has(verdict), truncator));
}

function valuesTitle({ kind, subjects }: ValueGroup): string {
  if (kind === 'platform') return 'The platform:';
  return `${subjects.length > 1 ? count(subjects.length, kind) + ',' : `The ${kind}`} ${nameAll(subjects)}:`;
}

function valueLine({ key, before, after }: ValueGroup['values'][number], truncator: Truncator): Line {
  const shown = (value: Json | undefined): Line =>
    value === undefined ? 'not set' : { literal: truncator.clip(JSON.stringify(value)) };
  return [{ literal: truncator.clip(key) }, ': ', shown(before), ' → ', shown(after)];
}

export function valuesLayout({ values = [] }: Review, truncator: Truncator): Block {
  return {
    section: 'Inventory values',
    body: truncator.blocks(groupValues(values), (group) => ({
      item: truncator.clip(valuesTitle(group)),
      body: truncator.lines(group.values, (value) => valueLine(value, truncator)),
    })),
  };
}

export function reviewLayout(review: Review, more: readonly Block[] = []): Block[] {
  const unlimited = new Truncator();
  return [
    {
      heading: `Runway check: ${review.blocked ? 'blocked' : 'passed'}`,
      status: reviewStatus(review),
      summary: [reviewTotals(review)],
      body: [...verdictsLayout(review, unlimited), valuesLayout(review, unlimited), ...more],
    },
  ];
}

/** What is left for a later deploy. Workloads that wait in the same way share a line. */
export function waitingLayout(waiting: readonly Wait[], truncator = new Truncator()): Block[] {
  const groups = new Map<string, string[]>();
  for (const { workload, instances, whole, reason } of waiting) {
    const how = whole
      ? `the whole change waits${instances.length > 0 ? ` for ${nameSome(instances)}` : ''}. ${reason}`
      : `the part on ${nameSome(instances)} waits.`;
    groups.set(how, [...(groups.get(how) ?? []), workload]);
  }
  const lines = [...groups].map(([how, workloads]) => `${nameSome(workloads)}: ${how}`);
  return [
    {
      section: 'Waiting for a later deploy',
      body: truncator.lines(lines, (line) => truncator.clip(line), { vital: true, bullets: true }),
    },
  ];
}
