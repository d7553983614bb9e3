import { BlockedError } from '../support/errors';

/** Google refuses something that a new grant may yet allow. */
export class GoogleRefusal extends BlockedError {
  constructor(readonly reason: string) {
    super(`${reason}\nThen retry the job. A new grant can take several minutes to work.`);
  }
}
