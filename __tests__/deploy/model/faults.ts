import { cpSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { Sandbox } from '../../../sandbox/sandbox';
import type { LoggedRequest } from '../../../sandbox/traffic';
import type { ModelProvisioner } from './provisioner';
import type { Deploy, Edit, Fault, Moment } from './steps';

export const isWrite = ({ method, path }: LoggedRequest) => method !== 'GET' && !/graphql$|:getIamPolicy$/.test(path);

/** Ends a fault once its deploy has ended, and says if that was killed. */
type Heal = () => unknown;
type FaultOf<Kind> = Extract<Fault, { kind: Kind }>;

function atMoment({ traffic }: Sandbox, { at, of = '' }: Moment, work: () => unknown): () => void {
  let seen = 0;
  const counts = (request: LoggedRequest) =>
    of === 'writes' ? isWrite(request) : new RegExp(of).test(`${request.method} ${request.path}`);
  return traffic.after((request) => counts(request) && ++seen === at && work());
}

function refuse(sandbox: Sandbox, { instance, workload, part }: FaultOf<'refusal'>): Heal {
  return sandbox.traffic.before((request) => {
    const [, id = '', rest = ''] = /^\/api\/v4\/projects\/([^/]+)(.*)/.exec(request.path) ?? [];
    if (request.service !== instance) return;
    if (sandbox.gitlab(instance).findProject(decodeURIComponent(id))?.name !== workload) return;
    const isRefused = {
      reads: rest.startsWith('/variables'),
      writes: isWrite(request) && rest.startsWith('/variables'),
      files: isWrite(request) && rest.startsWith('/repository/files'),
      states: isWrite(request) && rest.startsWith('/terraform/state'),
      access: isWrite(request) && /^\/(members|share|job_token_scope)/.test(rest),
    };
    return isRefused[part] ? { reply: 403 } : undefined;
  });
}

function slowAccounts(model: ModelProvisioner, applies: number): Heal {
  const { google } = model.sandbox;
  let waited = 0;
  google.delayMs = 3_600_000;
  model.beforeApply = () => {
    const isWaiting = [...google.accounts.values()].some(({ effectiveAt }) => effectiveAt);
    if (isWaiting && ++waited % applies === 0) google.settle();
  };
  return () => {
    [google.delayMs, model.beforeApply] = [0, undefined];
    google.settle();
  };
}

/**
 * A function cannot be killed. So from that moment none of its requests has any effect, and once it has ended, the
 * folder with the states and the locks is put back as it was.
 */
export function kill(model: ModelProvisioner, moment: Moment): () => boolean {
  const [states, copy] = ['state', '.killed'].map((name) => path.join(model.folder, name)) as [string, string];
  let reconnect: (() => void) | undefined;
  const disarm = atMoment(model.sandbox, moment, () => {
    cpSync(states, copy, { recursive: true });
    reconnect = model.sandbox.traffic.inject({}, { reply: 401 });
  });
  return () => {
    disarm();
    if (!reconnect) return false;
    reconnect();
    rmSync(states, { recursive: true });
    renameSync(copy, states);
    return true;
  };
}

/** Disturbs the next deploy. Outages, refusals and rate limits need only the sandbox, and so work with the real tools. */
export function inject(
  fault: Fault,
  model: ModelProvisioner,
  overlap: (edit: Edit, how: Deploy['how']) => Promise<void>,
): Heal {
  const { sandbox } = model;
  let [writes, limited] = [0, 0];
  switch (fault.kind) {
    case 'refusal':
      return refuse(sandbox, fault);
    case 'slow accounts':
      return slowAccounts(model, fault.applies);
    case 'overlap':
      return atMoment(sandbox, fault, () => overlap(fault.edit, fault.how));
    case 'outage':
    case 'rate limit':
      return sandbox.traffic.before((request) => {
        const isDue = request.service === fault.instance && writes >= fault.after;
        if (isDue && fault.kind === 'outage') return { reply: 503 };
        if (isDue && fault.kind === 'rate limit' && isWrite(request) && limited++ < fault.times) return { reply: 429 };
        if (isWrite(request)) writes++;
        return undefined;
      });
    default: {
      model.checkpointEvery = fault.checkpoint ?? Infinity;
      const end: () => unknown =
        fault.kind === 'kill' ? kill(model, fault) : atMoment(sandbox, fault, () => model.interrupt());
      return async () => {
        model.checkpointEvery = Infinity;
        const isKilled = end() === true;
        const locked = await model.unlock();
        if (!isKilled && locked.length > 0) throw new Error(`A deploy that ended has left ${locked.join()} locked.`);
        return isKilled && 'killed';
      };
    }
  }
}
