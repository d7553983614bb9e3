import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Env } from '../support/context';
import { RunwayError } from '../support/errors';
import type { StateLock } from './backend';

/** GitLab keeps nothing of a lock but its ID, so that is where a pipeline's job is named. */
export function newLockId(env: Env): string {
  return ['runway-deploy', ...(env.CI_JOB_ID ? ['job', env.CI_JOB_ID] : []), randomBytes(4).toString('hex')].join('-');
}

/** A lock in Terraform's own format, so that its errors name the holder too. */
export function newLockInfo(env: Env): Buffer {
  const [ID, Who] = [newLockId(env), env.CI_JOB_URL ?? `${env.USER ?? 'runway'}@${hostname()}`];
  return Buffer.from(JSON.stringify({ ID, Operation: 'runway deploy', Who, Created: new Date().toISOString() }));
}

/** A holder that was killed while it wrote its lock may have left half of it, and holds it all the same. */
export function lockIn(bytes: Buffer | undefined): StateLock {
  const field = (name: string): string => new RegExp(`"${name}": ?"([^"]+)"`).exec(String(bytes))?.[1] ?? 'unknown';
  return { id: field('ID'), by: field('Who'), since: field('Created') };
}

export function lockLost(stack: string): RunwayError {
  return new RunwayError(`Cannot write the state of stack ${stack}: someone has freed or taken its lock.`);
}

/** The error for locks that someone else holds, by stack. */
export function lockedError(locks: readonly (readonly [string, StateLock])[]): RunwayError {
  return new RunwayError(
    [
      ...locks.map(([stack, { by, since }]) => `The state of stack ${stack} has been locked by ${by} since ${since}.`),
      'If that deploy is still running, try again when it has ended. If its log says that it kept a state in a file, run',
      'the command there. Otherwise it was killed, so free the lock and deploy again:',
      ...locks.map(([stack, { id }]) => `  runway unlock ${stack} ${id}`),
    ].join('\n'),
  );
}
