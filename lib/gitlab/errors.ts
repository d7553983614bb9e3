import { isCertificateFailure, isUnclear, retryAfterMs, type HttpOutcome } from '../http/retry';
import type { HttpReply } from '../http/transport';
import { messageOf, RunwayError, UsageError } from '../support/errors';

export type Role = 'Guest' | 'Reporter' | 'Developer' | 'Maintainer' | 'Owner';

/** What a request is for, in the words of its error. */
export interface Purpose {
  /** Completes "Cannot ...", such as `list the pipelines`. */
  readonly action: string;
  /** A full path or an id. */
  readonly project?: string | number;
  /** The role that it needs. */
  readonly role?: Role;
  /** Keeps the reply out of errors, since a server or a proxy may quote the request. */
  readonly secret?: boolean;
}

export interface Credential {
  readonly kind: 'access' | 'job';
  readonly token: string;
  /** The environment variable that it came from. */
  readonly variable: string;
}

function describePurpose({ action, project }: Purpose): string {
  if (project === undefined) return action;
  if (action.endsWith('the project')) return `${action} ${project}`;
  return `${action} in ${typeof project === 'number' ? 'project ' : ''}${project}`;
}

export class GitLabError extends RunwayError {
  /** Absent when there was no reply. */
  readonly status: number | undefined;
  /** Whether the request may have taken effect all the same. */
  readonly unclear: boolean;
  /** Whether any other request to the instance would fail too: it is down, or it rejects the token. */
  readonly unavailable: boolean;

  constructor(
    readonly instance: string,
    purpose: Purpose,
    reason: string,
    outcome?: HttpOutcome,
  ) {
    super(`Cannot ${describePurpose(purpose)} on ${instance}: ${reason}`);
    this.status = outcome && 'reply' in outcome ? outcome.reply.status : undefined;
    this.unclear = outcome !== undefined && isUnclear(outcome);
    this.unavailable = outcome !== undefined && [undefined, 401, 502, 503].includes(this.status);
  }
}

/** A request that was not sent, because the context leaves its instance out. */
export class LeftOutError extends RunwayError {
  constructor(readonly instance: string) {
    super(`${instance} is down, or --instance leaves it out.`);
  }
}

/** A token that is missing or malformed. `instance` is absent for a job's own token. */
export class TokenError extends UsageError {
  constructor(
    message: string,
    readonly instance?: string,
  ) {
    super(message);
  }
}

/** The instance that gave no answer, if that is what the error is about. */
export function unaskedInstance(error: unknown): string | undefined {
  const isOfInstance = error instanceof GitLabError || error instanceof LeftOutError || error instanceof TokenError;
  return isOfInstance ? error.instance : undefined;
}

const MAX_QUOTE_LENGTH = 300;

/** GitLab's error message. Any other body, such as a proxy's error page, gives nothing. */
export function replyMessage(reply: HttpReply): string {
  try {
    const { message, error } = JSON.parse(reply.body.toString()) as { message?: unknown; error?: unknown };
    const quoted = message ?? error ?? '';
    return (typeof quoted === 'string' ? quoted : JSON.stringify(quoted)).replace(/\p{Cc}+/gu, ' ');
  } catch {
    return '';
  }
}

export function accessAdvice({ role }: Purpose, credential: Credential): string {
  const least = role ? `the ${role} role` : 'access';
  return credential.kind === 'job'
    ? `The job's user needs ${least} there, and the job's project must be on the job token allow-list.`
    : `The token in ${credential.variable} needs ${least} there, and the api scope (read_api, if it only reads).`;
}

function statusAdvice(reply: HttpReply, purpose: Purpose, credential: Credential): string {
  const { status } = reply;
  if (status === 401) return `The token in ${credential.variable} is wrong, expired or another instance's. Replace it.`;
  if (status === 403) return accessAdvice(purpose, credential);
  if (status === 404) return `It does not exist, or the token cannot see it. ${accessAdvice(purpose, credential)}`;
  if (status === 413) return "It is over the instance's size limit, which an administrator can raise.";
  if (status === 429) return `Try again in ${Math.ceil((retryAfterMs(reply) ?? 60_000) / 1000)} seconds.`;
  if (status >= 300 && status < 400) return "The redirect was not followed. Check the instance's url in the inventory.";
  return status >= 500 ? 'Try again when the instance is healthy.' : '';
}

/** The cause of a failed request, and its fix. */
export function explainFailure(
  outcome: HttpOutcome,
  purpose: Purpose,
  credential: Credential,
  address: string,
): string {
  const redactToken = (text: string): string => text.replaceAll(credential.token, '[token]').slice(0, MAX_QUOTE_LENGTH);
  if ('failure' in outcome) {
    const fix = isCertificateFailure(outcome.failure)
      ? 'If a private authority signed its certificate, name its PEM file in SSL_CERT_FILE.'
      : 'Check the address, the network and HTTPS_PROXY.';
    const cause = messageOf(outcome.failure) || String((outcome.failure as { code?: unknown }).code);
    return `no reply from ${address} (${redactToken(cause)}). ${fix}`;
  }
  const { reply } = outcome;
  const quoted = purpose.secret ? '' : redactToken(replyMessage(reply).replace(/^\d{3} /, ''));
  return `it answered ${reply.status}${quoted && ` (${quoted})`}. ${statusAdvice(reply, purpose, credential)}`.trimEnd();
}
