import { instanceAddress, tokenVariable } from '../fleet/access';
import type { Instance } from '../fleet/fleet';
import { type GitLab, gitlabFor } from '../gitlab/client';
import { type Credential, GitLabError } from '../gitlab/errors';
import { currentUser, hasRole } from '../gitlab/identity';
import { listStates } from '../gitlab/state-list';
import { lockState, readState, type StateRef, unlockState, writeState } from '../gitlab/states';
import type { Env } from '../support/context';
import { RunwayError } from '../support/errors';
import { type AccessCheck, type Backend, LEDGER_NAME, type LedgerStore } from './backend';
import { newLockId } from './lock-info';

const PASSWORD = 'TF_HTTP_PASSWORD';
const JOB_USER = 'gitlab-ci-token';

/**
 * The credential for the states and the ledger alike: Terraform's own, so that both see the same thing. Without one it
 * is the instance's token, and failing that the job's, if Terraform's user name asks for a job token.
 */
function chooseCredential(instance: Instance, env: Env): Pick<Credential, 'kind' | 'variable'> {
  const kind = env.TF_HTTP_USERNAME === JOB_USER ? 'job' : 'access';
  if (env[PASSWORD]) return { kind, variable: PASSWORD };
  if (env[tokenVariable(instance.name)]) return { kind: 'access', variable: tokenVariable(instance.name) };
  return { kind, variable: kind === 'job' && env.CI_JOB_TOKEN ? 'CI_JOB_TOKEN' : PASSWORD };
}

/** GitLab-managed Terraform states in one project. */
export function gitlabBackend(instance: Instance, project: string, env: Env): Backend {
  const credential = chooseCredential(instance, env);
  // It takes no context: the states and the ledger are needed whichever instances a command leaves out.
  const client = (): GitLab => gitlabFor(instance, { env }, credential);
  const noPassword = `${PASSWORD} is not set. Set it to an access token for ${instance.url}.`;

  async function checkAccess(access: 'read' | 'write'): Promise<AccessCheck> {
    if (!env.TF_HTTP_USERNAME) {
      return { status: 'failed', message: 'Set `TF_HTTP_USERNAME`: without it, Terraform sends no password.' };
    }
    if (!env[PASSWORD]) return { status: 'failed', message: noPassword };
    const gitlab = client();
    // A job token can neither list states nor ask for its role.
    const isJob = credential.kind === 'job';
    await (isJob ? readState(gitlab, { project, name: instance.name }) : listStates(gitlab, project));
    const readable = `The states in \`${project}\` can be read.`;
    if (access === 'read') return { status: 'ok', message: readable };
    if (isJob) return { status: 'warning', message: `${readable} A job token's permission to write is not checked.` };

    const user = await currentUser(gitlab);
    const role = `Maintainer in \`${project}\``;
    return (await hasRole(gitlab, user, 'Maintainer', { kind: 'projects', path: project }))
      ? { status: 'ok', message: `\`${user.username}\` is at least ${role}.` }
      : {
          status: 'failed',
          message: `Make \`${user.username}\` ${role}: it takes that role to lock and write states.`,
        };
  }

  return {
    stateLocation(stack) {
      const api = `${instanceAddress(instance, env)}/api/v4`;
      return { backend: 'http', address: `${api}/projects/${encodeURIComponent(project)}/terraform/state/${stack}` };
    },
    readState: async (stack) => readState(client(), { project, name: stack }),
    async lockState(stack) {
      const id = newLockId(env);
      const holder = await lockState(client(), { project, name: stack }, id).catch((error: unknown) => {
        if (!(error instanceof GitLabError && error.unclear)) throw error;
        const advice = `GitLab may have taken the lock all the same. Free it with:\n  runway unlock ${stack} ${id}`;
        throw new RunwayError(`${error.message}\n${advice}`);
      });
      // After a lost reply, the repeated request finds the lock held, by this very ID.
      return { ...holder, taken: holder.id === id };
    },
    writeState: (stack, bytes, lockId) =>
      writeState(client(), { project, name: stack }, bytes, lockId).catch((error: unknown) => {
        if (!(error instanceof GitLabError && error.status === 500)) throw error;
        throw new RunwayError(`${error.message} GitLab also answers 500 if someone has freed or taken the lock.`);
      }),
    unlockState: (stack, lockId) => unlockState(client(), { project, name: stack }, lockId),
    ledgerStore: () => ledgerStore(client(), { project, name: LEDGER_NAME }),
    checkAccess,
  };
}

/** The ledger as a GitLab-managed state. GitLab reads only its `serial`, and accepts each serial once. */
function ledgerStore(gitlab: GitLab, state: StateRef): LedgerStore {
  return {
    place: `the state ${state.name} of ${state.project} on ${gitlab.name}`,
    read: () => readState(gitlab, state),
    async write(bytes) {
      try {
        await writeState(gitlab, state, bytes);
        return true;
      } catch (error) {
        if (error instanceof GitLabError && error.status === 422) return false;
        throw error;
      }
    },
  };
}
