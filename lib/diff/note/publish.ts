import type { Platform } from '../../fleet/fleet';
import { type GitLab, gitlabFor } from '../../gitlab/client';
import { currentUser } from '../../gitlab/identity';
import { pipelineInstance } from '../../gitlab/pipeline-instance';
import { code, renderMarkdown } from '../../report/markdown';
import { truncateToFit } from '../../report/truncator';
import type { Context, Env } from '../../support/context';
import { RunwayError } from '../../support/errors';
import { diffLayout } from './render';
import type { DiffReport } from './report';

/** A stored format: it is how a later run finds the note. */
const MARKER = '<!-- runway-provisioner:note -->';

/** A tenth of what GitLab stores, and already more than anyone reads. */
const MAX_NOTE_BYTES = 100_000;

/** Writing a note takes the `api` scope, which the tokens that plan must not have. */
const NOTE_TOKEN = 'RUNWAY_NOTE_TOKEN';

export function noteBody(report: DiffReport, env: Env): string {
  const footer = [
    ...(env.CI_COMMIT_SHA ? [`For commit ${code(env.CI_COMMIT_SHA.slice(0, 8))}.`] : []),
    ...(/^https?:\/\/[\w.:/~-]+$/.test(env.CI_JOB_URL ?? '') ? [`[Job log](${env.CI_JOB_URL}).`] : []),
    'Each pipeline edits this note.',
  ].join(' ');
  return truncateToFit(MAX_NOTE_BYTES, (truncator, shortened) => {
    const cut = shortened
      ? ['**This note was shortened.** Its totals are complete, and the job log has the rest.']
      : [];
    return [MARKER, renderMarkdown(diffLayout(report, truncator)), '---', ...cut, footer].join('\n\n');
  });
}

async function createOrUpdateNote(gitlab: GitLab, project: number, mergeRequest: string, body: string): Promise<void> {
  const path = `/merge_requests/${encodeURIComponent(mergeRequest)}/notes`;
  const purpose = { project, role: 'Reporter' } as const;
  const [user, notes] = await Promise.all([
    currentUser(gitlab),
    gitlab.list<{ id: number; body: string; author: { id: number } }>({ ...purpose, path, action: 'list the notes' }),
  ]);
  // Anyone can paste the marker into a comment of their own.
  const ours = notes.find((note) => note.author.id === user.id && note.body.startsWith(MARKER));
  const target = ours ? ({ method: 'PUT', path: `${path}/${ours.id}` } as const) : ({ method: 'POST', path } as const);
  await gitlab.request({ ...purpose, ...target, body: { body }, action: 'write the note' });
}

/** In a merge request's pipeline, writes the report as its one note. The report is in the log too, so failure only warns. */
export async function publishNote(report: DiffReport, platform: Platform, context: Context): Promise<void> {
  const { env } = context;
  const { CI_MERGE_REQUEST_IID: mergeRequest, CI_MERGE_REQUEST_PROJECT_ID: project = env.CI_PROJECT_ID } = env;
  if (!mergeRequest || !project) return;
  try {
    const instance = pipelineInstance(platform, env);
    if (!instance) throw new RunwayError('CI_SERVER_URL is not set.');
    const gitlab = gitlabFor(instance, context, env[NOTE_TOKEN] ? { variable: NOTE_TOKEN } : {});
    await createOrUpdateNote(gitlab, Number(project), mergeRequest, noteBody(report, env));
    context.progress(`Wrote the note on merge request ${mergeRequest}`);
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    const fix = env[NOTE_TOKEN] ? '' : ` To keep that token read-only, set ${NOTE_TOKEN} to one with the api scope.`;
    context.warn(`The merge request's note is missing or out of date. ${error.message}${fix}`);
  }
}
