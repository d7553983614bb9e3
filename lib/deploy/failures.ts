import type { Verdict } from '../fleet/verdict';
import type { Diagnosis, Setting } from '../restore/diagnoses';
import { diagnose } from '../restore/resource-types';
import { CANNOT_ACT_AS } from '../restore/service-diagnoses';
import { workloadOfAddress } from '../terraform/addresses';
import type { Applied, ApplyError } from '../terraform/apply-log';
import { declaredIn, type Config } from '../terraform/config';

/** A workload that a deploy left out, or left half applied, for a reason of its own. */
export interface WorkloadFailure {
  readonly workload: string;
  readonly instance: string;
  /** The place of `setting` in the inventory, or else of its entry, as `file:line:column`. A workload that is being removed has none. */
  readonly position?: string;
  readonly cause: string;
  readonly fix: string;
  /** The value in the inventory that names what is broken. */
  readonly setting?: Setting;
}

const RATE_LIMIT = /\b429\b|quota exceeded/i;
const BAD_TOKEN = /\b401\b|requires auth/i;
const NO_CONNECTION =
  /connection (refused|reset)|no such host|i\/o timeout|no reply from|: 50[234]\b|answered 50[234]|giving up after/i;
/** What Google says of the provisioner's own accounts and pools while they are new. Its provider does not try again. */
const TOO_NEW = /(Service account \S+|Identity Pool) does not exist/;

/** The first that matches is the advice. */
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/--instance leaves it out/, 'Run `runway deploy` without `--instance`, when that instance is up.'],
  [
    /killed by signal/,
    'A Terraform that was killed leaves its state locked, and the next run gives the ID of the lock. Once no deploy is ' +
      "running, free it with `terraform force-unlock ID` in the stack's folder, and run `runway deploy` again.",
  ],
  [
    BAD_TOKEN,
    'A token is wrong or has expired. `runway doctor` says which. Replace it, and run `runway deploy` again.',
  ],
  [TOO_NEW, 'A new account can take minutes to work in Google. Run `runway deploy` again. It keeps what was made.'],
  [RATE_LIMIT, 'Wait until the rate limit has passed, and run `runway deploy` again. It keeps what was made.'],
  [NO_CONNECTION, 'Check that the server is up and can be reached from here, and run `runway deploy` again.'],
  [
    /acquiring the state lock/,
    "Wait for the deploy that holds the lock. If none is running, free it with `terraform force-unlock ID` in the stack's folder.",
  ],
  [/gcloud services enable/, 'Enable the API, and run `runway deploy` again. `runway doctor` names any others.'],
  [/\b403\b/, 'A credential lacks a role. Check it with `runway doctor`, and run `runway deploy` again.'],
];

export function adviceFor(problem: string): string {
  return (
    ADVICE.find(([cause]) => cause.test(problem))?.[1] ??
    'Fix the cause, and run `runway deploy` again. It keeps what was made.'
  );
}

export function isRateLimited(errors: readonly ApplyError[]): boolean {
  return errors.some(({ message }) => /\b429\b/.test(message));
}

/** Cloud Run says the same of an account that it does not know yet as of one that the credentials may not act as. */
function lacksNewAccount({ addresses: [address = ''], message }: ApplyError, created: readonly string[]): boolean {
  const isOwnAccount = (other: string): boolean =>
    other.startsWith('google_service_account.') && workloadOfAddress(other) === workloadOfAddress(address);
  return CANNOT_ACT_AS.test(message) && created.some(isOwnAccount);
}

export function isTooEarly(
  errors: readonly ApplyError[],
  { created }: Pick<Applied, 'created'> = { created: [] },
): boolean {
  return errors.some((error) => TOO_NEW.test(error.message) || lacksNewAccount(error, created));
}

/** The workloads that need what an address stands for. One lookup of a user or a group serves all that name it. */
function ownersOf(address: string, config: Config): (string | undefined)[] {
  const own = workloadOfAddress(address);
  if (own !== undefined || !address.startsWith('data.')) return [own];
  const users = [...declaredIn(config)].filter(([, body]) => JSON.stringify(body).includes(`${address}.`));
  return users.length > 0 ? users.map(([user]) => workloadOfAddress(user)) : [undefined];
}

/** The errors of each workload. Nothing, if any error would stop the other workloads just the same. */
export function errorsByWorkload(errors: readonly ApplyError[], config: Config): Map<string, ApplyError[]> | undefined {
  const found = new Map<string, ApplyError[]>();
  for (const error of errors) {
    const owners = new Set(error.addresses.flatMap((address) => ownersOf(address, config)));
    if (owners.size === 0 || BAD_TOKEN.test(error.message) || NO_CONNECTION.test(error.message)) return undefined;
    for (const owner of owners) {
      if (owner === undefined) return undefined;
      found.set(owner, [...(found.get(owner) ?? []), error]);
    }
  }
  return found;
}

const MOST_ERRORS = 5;

/** The first errors are the causes, and a thousand failed resources say the same thing. */
export function describeErrors(errors: readonly ApplyError[]): string {
  const rest =
    errors.length > MOST_ERRORS ? [`(and ${errors.length - MOST_ERRORS} more errors, which are in the log)`] : [];
  return [...errors.slice(0, MOST_ERRORS).map(({ message }) => message), ...rest].join('\n\n');
}

/** Terraform's own words are in the log. They are repeated only for errors that have no plainer ones. */
export function failureOf(
  workload: string,
  instance: string,
  errors: readonly ApplyError[],
  config: Config = {},
): WorkloadFailure {
  const declared = declaredIn(config);
  const diagnoses = errors.map(({ addresses: [address = ''], message }): Diagnosis | undefined => {
    const attributes = declared.get(address);
    return attributes && diagnose(address, attributes, message);
  });
  const known = diagnoses.filter((each) => each !== undefined);
  // A role on an account names it by reference, and fails in the same way as the account.
  const isExplained = ({ message }: ApplyError): boolean =>
    known.some(
      ({ setting }) => setting?.keys.includes('google_project') && message.includes(`projects/${setting.value}/`),
    );
  const rest = describeErrors(errors.filter((error, index) => !diagnoses[index] && !isExplained(error)));
  const all: Diagnosis[] = rest ? [...known, { cause: rest, fix: adviceFor(rest) }] : known;
  return {
    workload,
    instance,
    cause: [...new Set(all.map(({ cause }) => cause))].join('\n\n'),
    fix: [...new Set(all.map(({ fix }) => fix))].join(' '),
    setting: known.find(({ setting }) => setting)?.setting,
  };
}

/** The failure of a workload that a guard has blocked, and that stops no other. */
export function failureBy({ subject, summary, details, allow }: Verdict, instance: string): WorkloadFailure {
  const overrule = allow
    ? [`To go ahead all the same, add \`allow: ["${allow}"]\` to the inventory, and deploy again.`]
    : [];
  return { workload: subject, instance, cause: summary.replaceAll('`', ''), fix: [...details, ...overrule].join(' ') };
}
