/** An error of Terraform or of a lookup. What it is about is worked out here, once, and nothing else reads its text. */
export interface StackError {
  /** The resources or data sources that it may be about. There are none for an error of the backend or a provider. */
  readonly addresses: readonly string[];
  readonly message: string;
  /** The HTTP status that the server answered with. */
  readonly status?: number;
  readonly cause?: keyof typeof CAUSES;
}

/** Where the providers put a status. A bare number proves nothing: it may be a project's id, or a part of a name. */
const STATUS =
  /\b(?:GET|HEAD|POST|PUT|PATCH|DELETE) \S+: (\d{3})\b|\b(?:Error|HTTP response code) (\d{3})\b|^(?:Error: )?(404) Not Found/m;

/** What no status tells. */
const CAUSES = {
  'no reply': /connection (refused|reset)|no such host|i\/o timeout|giving up after|": EOF/i,
  /** What Google says of accounts and pools while they are new. Its provider does not try again. */
  'too new': /(Service account \S+|Identity Pool) does not exist/,
  /** Cloud Run says this of an account that it does not know yet, too. */
  'cannot act as': /iam\.serviceaccounts\.actAs/i,
  'api disabled': /SERVICE_DISABLED/,
};

export function classifyError(message: string, addresses: readonly string[] = []): StackError {
  const status = STATUS.exec(message)?.slice(1).find(Boolean);
  const cause = (Object.keys(CAUSES) as (keyof typeof CAUSES)[]).find((name) => CAUSES[name].test(message));
  return { addresses, message, status: status ? Number(status) : undefined, cause };
}

/** Whether every other request to that server would fail too: it is down, or it rejects the token. */
export function isOutage({ status = 0, cause }: StackError): boolean {
  return cause === 'no reply' || [401, 502, 503, 504].includes(status);
}
