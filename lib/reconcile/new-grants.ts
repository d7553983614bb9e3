import { propagationWait } from '../google/propagation';
import { messageOf } from '../support/errors';
import { GoogleRefusal } from '../google/refusal';
import type { Job } from './job';
import { readFacts, type StateFacts } from './state';

/** Once a deployment has passed, the account's roles are not new, and Terraform's 403 is taken at its word. */
function reasonToWait(error: unknown, { record }: StateFacts): string | undefined {
  if (error instanceof GoogleRefusal) return error.reason;
  const isFirst = !record?.reconciler?.passed.length;
  const isForbidden = /^\S+ (plan|apply) failed[^]*googleapi: Error 403/.test(messageOf(error));
  return isFirst && isForbidden ? 'Google refused a request of this first deployment' : undefined;
}

/** A job can start seconds after its account was made. This repeats `attempt`, from the state as it then is, until Google agrees. */
export async function waitingForGrants(job: Job, attempt: (facts: StateFacts) => Promise<void>): Promise<void> {
  const pause = propagationWait(job);
  for (;;) {
    const facts = await readFacts(job.gitlab, job.state);
    try {
      return await attempt(facts);
    } catch (error) {
      const reason = reasonToWait(error, facts);
      if (reason === undefined || !(await pause(reason))) throw error;
    }
  }
}
