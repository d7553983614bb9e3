import { ApplyLog } from '../../lib/terraform/apply-log';

const change = { resource: { addr: 'gitlab_project.web__project' }, action: 'import', importing: { id: '1' } };

it.each([
  [['apply_start', 'planned_change', 'change_summary', 'diagnostic'], 0],
  [['planned_change', 'change_summary', 'apply_start', 'diagnostic'], 1],
  [['planned_change', 'change_summary', 'change_summary'], 1],
])('after %j, counts %i imports as done', (types, imports) => {
  const log = new ApplyLog();
  for (const type of types) log.read(JSON.stringify({ '@message': type, type, change }));
  expect([log.planned.length, log.applied.imported.length]).toEqual([1, imports]);
});
