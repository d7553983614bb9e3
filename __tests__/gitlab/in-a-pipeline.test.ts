import { publishNote } from '../../lib/diff/note/publish';
import type { DiffReport } from '../../lib/diff/note/report';
import { reasonNotToDeploy } from '../../lib/gitlab/deploy-gate';
import { BlockedError } from '../../lib/support/errors';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { contextWith, planningEnv } from '../guards/support';
import { fleetOf } from '../support/inventory';

const fleet = fleetOf({ platform: { runs_on: 'ops' } });
let sandbox: Sandbox;
beforeEach(async () => (sandbox = await startSandbox(fleet)));
afterEach(() => sandbox.stop());

describe("a merge request's note", () => {
  const reportSaying = (reason: string): DiffReport => ({
    selection: { kind: 'full', reason },
    stacks: [],
    migrations: [],
    deployments: [],
    events: [],
  });

  function mergeRequest() {
    const gitlab = sandbox.gitlab('canonical');
    const project = gitlab.addProject('platform/runway/provisioner');
    const { iid, notes } = project.addMergeRequest('change');
    const env = {
      ...planningEnv(sandbox),
      RUNWAY_NOTE_TOKEN: gitlab.addToken({ role: 'reporter' }).secret,
      CI_SERVER_URL: gitlab.url,
      CI_PROJECT_ID: String(project.id),
      CI_MERGE_REQUEST_IID: String(iid),
    };
    const publish = async (reason: string, more: object = {}) => {
      const context = contextWith({ ...env, ...more });
      await publishNote(reportSaying(reason), fleet.platform, context);
      return context.warn.mock.calls.join();
    };
    const comment = (body: string) => notes.push({ id: gitlab.nextId(), author: gitlab.addUser('alice'), body });
    return { notes, publish, comment };
  }

  it('is written once and then edited, however many comments follow, and whoever copies it', async () => {
    const { notes, publish, comment } = mergeRequest();
    await publish('First.');
    for (let index = 0; index < 150; index++) comment(notes[0]!.body);
    expect(await publish('Second.', { CI_COMMIT_SHA: 'abcdef0123456789' })).toBe('');

    expect(notes).toHaveLength(151);
    expect(notes.filter(({ body }) => body.includes('Second.'))).toEqual([notes[0]]);
    expect(notes[0]!.body).toContain('For commit `abcdef01`.');
  });

  it('is not written twice when the reply to writing it is lost', async () => {
    const { notes, publish } = mergeRequest();
    sandbox.traffic.inject({ method: 'POST', path: '/notes' }, { reply: 502, takeEffect: true }, 1);
    await publish('First.');
    await publish('Second.');
    expect(notes.map(({ body }) => body)).toEqual([expect.stringContaining('Second.')]);
  });

  it('is a warning that names the fix when there is only the read-only token', async () => {
    const { notes, publish } = mergeRequest();
    expect(await publish('First.', { RUNWAY_NOTE_TOKEN: undefined })).toContain('set RUNWAY_NOTE_TOKEN');
    expect(notes).toEqual([]);
  });

  it('is not attempted outside a merge request', async () => {
    expect(await mergeRequest().publish('First.', { CI_MERGE_REQUEST_IID: undefined })).toBe('');
    expect(sandbox.traffic.count()).toBe(0);
  });
});

describe('a deploy', () => {
  function gate(more: object = {}) {
    const project = sandbox.gitlab('ops').project('platform/runway/provisioner');
    const env = {
      ...sandbox.env,
      CI_SERVER_URL: 'https://ops.example.com',
      CI_PROJECT_ID: String(project.id),
      CI_DEFAULT_BRANCH: 'main',
      CI_COMMIT_BRANCH: 'main',
      CI_COMMIT_SHA: project.commit({ file: 'new' }).id,
    };
    return reasonNotToDeploy(fleet.platform, contextWith({ ...env, ...more }));
  }

  it('goes ahead for the newest commit on runs_on, and from a terminal', async () => {
    expect(await gate()).toBeUndefined();
    expect(await gate({ CI_SERVER_URL: undefined, CI_COMMIT_SHA: undefined })).toBeUndefined();
  });

  it('stands aside on another instance, where it needs no token, and for an outdated commit', async () => {
    const elsewhere = { CI_SERVER_URL: 'https://GitLab.example.com:443/', TF_VAR_gitlab_token_ops: undefined };
    expect(await gate(elsewhere)).toContain('runs on canonical, and platform.runs_on is ops');
    expect(await gate({ CI_COMMIT_SHA: '1'.repeat(40) })).toContain('11111111 is outdated');
  });

  it('is blocked on any other branch, and in a merge request', async () => {
    await expect(gate({ CI_COMMIT_BRANCH: 'change' })).rejects.toThrow(BlockedError);
    await expect(gate({ CI_COMMIT_BRANCH: undefined })).rejects.toThrow(BlockedError);
  });

  it('fails, rather than pass or go ahead, when it cannot tell', async () => {
    await expect(gate({ CI_SERVER_URL: 'https://other.example.com' })).rejects.toThrow(
      "none of the inventory's instances",
    );
    await expect(gate({ TF_VAR_gitlab_token_ops: 'revoked' })).rejects.toThrow('Cannot find the newest commit of main');
  });
});
