import { statSync } from 'node:fs';
import path from 'node:path';
import execa from 'execa';
import type { FleetHistory } from '../backend/history';
import type { Commit } from '../fleet/record';
import type { Verdict } from '../fleet/verdict';
import type { Context } from '../support/context';

/*
 * An older commit can undo a newer one with every guard content: its `allow` entries are forgotten by then, and so count
 * as new. So each stack records the commit that it was deployed from.
 */

/** It runs in the inventory's repository, which need not be the app's. */
function git(args: string[], { cwd: project, env }: Context): execa.ExecaChildProcess {
  const inventory = path.resolve(project, env.RUNWAY_INVENTORY || 'inventory');
  const cwd = statSync(inventory, { throwIfNoEntry: false })?.isDirectory() ? inventory : path.dirname(inventory);
  return execa('git', args, { cwd, env, extendEnv: false, reject: false });
}

/** The checked-out commit. Nothing outside a git checkout, or in a merge request's pipeline, which only plans. */
export async function deployingCommit(context: Context): Promise<Commit | undefined> {
  if (context.env.CI_MERGE_REQUEST_IID) return undefined;
  const { failed, stdout } = await git(['log', '-1', '--no-show-signature', '--format=%H %ct'], context);
  const [id, time] = failed ? [] : stdout.split(' ');
  return id ? { id, time: Number(time) } : undefined;
}

/** A clone that is shallow or behind lacks the other commit, and then the commits' times decide. */
async function isOlder(commit: Commit, deployed: Commit, context: Context): Promise<boolean> {
  const precedes = async (one: Commit, other: Commit): Promise<boolean> =>
    !(await git(['merge-base', '--is-ancestor', '--end-of-options', one.id, other.id], context)).failed;
  if (commit.id === deployed.id || (await precedes(deployed, commit))) return false;
  return commit.time < deployed.time || precedes(commit, deployed);
}

export async function olderCommit(history: FleetHistory, commit: Commit, context: Context): Promise<Verdict[]> {
  for (const deployed of history.commits) {
    if (!(await isOlder(commit, deployed, context))) continue;
    const [ours, theirs] = [commit, deployed].map(({ id }) => id.slice(0, 8));
    return [
      {
        level: 'blocked',
        rule: 'older-commit',
        subject: 'inventory',
        summary: `This checkout is at commit \`${ours}\`, and the fleet was last deployed from the newer \`${theirs}\`.`,
        details: [
          'Deploying it would undo what came after it. Pull or rebase first. To go back, commit a `git revert`.',
        ],
      },
    ];
  }
  return [];
}
