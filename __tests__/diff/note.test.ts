import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { noteBody } from '../../lib/diff/note/publish';
import { diffLayout } from '../../lib/diff/note/render';
import type { DiffReport } from '../../lib/diff/note/report';
import type { Review, Verdict } from '../../lib/fleet/verdict';
import { code, codeBlock, markdownTable, prose } from '../../lib/report/markdown';
import { renderText } from '../../lib/report/text';
import type { Action, Change } from '../../lib/terraform/plan';

const parser = new MarkdownIt({ html: true, linkify: true });

const change = (action: Action, address: string, ...attributes: string[]): Change => ({ action, address, attributes });

function reviewOf(verdicts: Verdict[]): Review {
  const blocked = verdicts.some(({ level }) => level === 'blocked');
  return { blocked, live: true, workloads: { added: [], edited: ['web'], removed: [] }, verdicts };
}

function reportOf(parts: Partial<DiffReport>): DiffReport {
  const selection = { kind: 'full', reason: 'The platform changed.' } as const;
  return { selection, stacks: [], migrations: [], deployments: [], events: [], ...parts };
}

/** A report with that text in every place that an inventory, a plan or a server can reach. */
function reportQuoting(text: string): DiffReport {
  const sentence = `The value \`${text}\` is new.`;
  const changes = [change('delete', `gitlab_project.web__${text}`, text)];
  const verdict = { rule: 'any', subject: text, summary: sentence, details: [sentence, `Said ${text}`], fix: text };
  return {
    review: reviewOf([{ ...verdict, level: 'blocked', allow: text, move: { from: text, to: text } }]),
    selection: { kind: 'changed', workloads: [text] },
    stacks: [
      { stack: text, changes },
      { stack: text, changes: [], error: text },
    ],
    migrations: [{ workload: text, from: text, to: text }],
    deployments: [{ workload: text, environment: text, changes, remark: sentence }],
    events: [{ event: 'project:add', cluster: text, subject: text, removes: false }],
  };
}

const ATTACKS = [
  '\n/merge',
  '\r/approve',
  '\n\n/close\n\n',
  '@all',
  '@alice',
  '#1',
  '!2',
  '~label',
  '%milestone',
  '`',
  '``',
  '\n```\n',
  '\n~~~\n',
  '\n>>>\n',
  '</details>',
  '<!--',
  '<img src=x>',
  '\n# Heading',
  '\n---\n',
  '[a](https://example.com)',
  'https://example.com',
  '|',
  '**',
  '\\',
  '&#64;',
  ':tada:',
  '$',
  ' ',
  '\u202e',
  '\u001b[2J',
];
const hostileText = fc.array(fc.constantFrom(...ATTACKS), { minLength: 1, maxLength: 5 }).map((all) => all.join(''));

const layoutOf = (markdown: string) =>
  parser.parse(markdown, {}).map(({ type, content, children }) => {
    const markup = (children ?? []).filter((child) => !['text', 'code_inline'].includes(child.type));
    return [type, type === 'html_block' ? content : '', ...markup.map((child) => child.type)].join(' ');
  });

const textOutsideCode = (markdown: string) =>
  parser
    .parse(markdown, {})
    .flatMap(({ children }) => children ?? [])
    .flatMap(({ type, content }) => (type === 'text' ? content : []))
    .join(' ');

describe('text from an inventory', () => {
  const holds = (property: (note: string) => void) =>
    fc.assert(
      fc.property(hostileText, (text) => property(noteBody(reportQuoting(text), {}))),
      { numRuns: 100, examples: ATTACKS.map((attack): [string] => [attack]) },
    );

  it('cannot run a quick action, even where GitLab drops carriage returns and does not see code', () =>
    holds((note) => expect(note.replaceAll('\r', '')).not.toMatch(/^\//m)));

  it('cannot mention anyone or refer to anything', () =>
    holds((note) => expect(textOutsideCode(note)).not.toMatch(/[@#!~%$&<>[\]]|:tada:/)));

  it('cannot change the layout', () => {
    const layout = layoutOf(noteBody(reportQuoting('plain'), {}));
    holds((note) => expect(layoutOf(note)).toEqual(layout));
  });

  it('cannot add a statement to a diagram', () =>
    holds((note) => {
      const diagram = parser.parse(note, {}).find(({ info }) => info === 'mermaid')!.content;
      expect(diagram.match(/^ {2}participant [SD] as ([\w .-]|#\d+;)+$/gm)).toHaveLength(2);
    }));

  it('cannot steer a terminal through a verdict', () => {
    const { review } = reportQuoting('\u001b[2J');
    expect(renderText(diffLayout(reportOf({ review })))).not.toContain('\u001b[2J');
  });

  it('is still shown as it was typed', () => {
    expect(parser.renderInline(code('a`b @c'))).toBe('<code>a`b @c</code>');
    expect(parser.renderInline(prose("`web`'s home (`ops`) is new."))).toBe(
      "<code>web</code>'s home (<code>ops</code>) is new.",
    );
    expect(parser.render(codeBlock('a:\n  b: 1'))).toContain('a:\n  b: 1\n');
    expect(parser.render(markdownTable(['Value'], [[code('a|b')]]))).toContain('<code>a|b</code>');
  });
});

describe('the note', () => {
  const block: Verdict = { level: 'blocked', rule: 'any', subject: 'api', summary: '`api` is removed.', details: [] };
  const move: Verdict = { ...block, level: 'flagged', summary: '`web` moves.', move: { from: 'canonical', to: 'ops' } };
  const report = reportOf({
    review: reviewOf([block, move]),
    stacks: [
      { stack: 'canonical', changes: [change('update', 'gitlab_project.web__project', 'description')] },
      { stack: 'ops', changes: [change('create', 'gitlab_project.web__project')] },
      { stack: 'ops', changes: [change('replace', 'google_service_account.zoo__runtime__staging', 'project')] },
    ],
    migrations: [{ workload: 'web', from: 'canonical', to: 'ops' }],
    deployments: [{ workload: 'web', environment: 'staging', changes: [change('create', 'module.db.random_id.a')] }],
    events: [{ event: 'project:remove', cluster: 'shared', subject: 'api', removes: true }],
  });

  it('has verdicts first, then changes by workload with destroys on top, then what follows the deploy', () => {
    const note = noteBody(report, {});
    const landmarks = [
      'Runway: blocked',
      'Plan: 2 to create, 1 to update, **1 to destroy**.',
      '**Blocked:** `api` is removed.',
      '```mermaid',
      '🔥 **`zoo`**',
      '- replace ops: google_service_account.zoo__runtime__staging (project)',
      '**`web`**: 1 to create, 1 to update',
      '### Migrations',
      '**`web` in `staging`**: 1 to create',
      '🔥 `project:remove` of `api` on `shared`',
    ];
    expect(landmarks.filter((text) => !note.includes(text))).toEqual([]);
    expect(landmarks.toSorted((a, b) => note.indexOf(a) - note.indexOf(b))).toEqual(landmarks);
    expect(note).not.toContain('shortened');
  });

  it('starts with the marker by which earlier releases know it', () => {
    expect(noteBody(report, {})).toMatch(/^<!-- runway-provisioner:note -->\n/);
  });

  it('says the same in a terminal', () => {
    const text = renderText(diffLayout(report));
    expect(text).toContain('- replace ops: google_service_account.zoo__runtime__staging (project)');
    expect(text).toContain('Deployment of web in staging: 1 to create');
    expect(text).toMatch(/Plan: 2 to create, 1 to update, .*1 to destroy/);
  });

  it('never reads as "no changes" when a plan failed', () => {
    const failed = reportOf({ stacks: [{ stack: 'ops', changes: [], error: 'It answered 401.' }] });
    for (const text of [noteBody(failed, {}), renderText(diffLayout(failed))]) {
      expect(text).toContain('1 stack could not be planned');
      expect(text).toContain('It answered 401.');
      expect(text).not.toContain('no changes');
    }
  });

  it('is shortened when too long, and keeps its totals, blocks and destroys', () => {
    const names = Array.from({ length: 3000 }, (_, index) => `w${index}`);
    const flags = names.map((name): Verdict => ({ ...block, level: 'flagged', summary: `\`${name}\` is new.` }));
    const changes = names.flatMap((name) => ['a', 'b', 'c'].map((part) => change('create', `x.${name}__${part}`)));
    const stacks = [{ stack: 'ops', changes: [...changes, change('delete', 'x.zoo__last')] }];
    const note = noteBody(reportOf({ review: reviewOf([block, ...flags]), stacks }), {});

    expect(Buffer.byteLength(note)).toBeLessThanOrEqual(100_000);
    expect(note).toContain('This note was shortened.');
    expect(note).toContain('9000 to create, **1 to destroy**');
    expect(note).toContain('`api` is removed.');
    expect(note).toContain('- destroy ops: x.zoo__last');
    expect(note).toMatch(/\d+ more not shown/);
    expect(note.split('<details>').length).toBe(note.split('</details>').length);
  });

  it('fits even when single texts are huge', () => {
    const huge = 'a😀'.repeat(30_000);
    const review = reviewOf([{ ...block, details: [huge], fix: huge }]);
    const note = noteBody(reportOf({ review, stacks: [{ stack: 'ops', changes: [], error: huge }] }), {});
    expect(Buffer.byteLength(note)).toBeLessThanOrEqual(100_000);
    expect(note).toContain('`api` is removed.');
    expect(note.match(/…/g)).toHaveLength(3);
  });
});
