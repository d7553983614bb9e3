import { instanceAddress, tokenVariable } from '../fleet/access';
import type { Instance } from '../fleet/fleet';
import { withRetries, type HttpOutcome, type RetryOptions } from '../http/retry';
import { httpTransport, type HttpReply, type HttpRequest, type Method, type Transport } from '../http/transport';
import type { Context, Env } from '../support/context';
import { UsageError } from '../support/errors';
import {
  accessAdvice,
  explainFailure,
  GitLabError,
  LeftOutError,
  TokenError,
  type Credential,
  type Purpose,
} from './errors';

export interface Call extends Purpose {
  /** Default: GET. */
  readonly method?: Method;
  /** Encoded already. It is under `/projects/:id` if the call has a `project`, and otherwise under `/api/v4`. */
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  /** Sent as JSON. A Buffer is JSON already, and is sent as it is. */
  readonly body?: unknown;
  /** Statuses besides 2xx that are answers rather than errors. */
  readonly accept?: readonly number[];
  /** Whether it may be sent again after an unclear reply. Default: unless it is a POST or a PATCH. */
  readonly repeatable?: boolean;
}

export interface ClientOptions {
  /** Default: the network, as the environment describes it. */
  readonly transport?: Transport;
  readonly sleep?: RetryOptions['sleep'];
  /** Told when GitLab asks for a wait. */
  readonly progress?: (message: string) => void;
}

/** What a client takes from a command's context. Pass the whole context, so that it obeys `leftOut`. */
export type ClientContext = Pick<Context, 'env'> & Partial<Pick<Context, 'progress' | 'leftOut'>>;

const PAGE_SIZE = 100;
const MAX_REDIRECTS = 3;

/** One GitLab instance, as one token sees it. The token goes to that instance's origin and nowhere else. */
export class GitLab {
  readonly #credential: Credential;
  readonly #options: ClientOptions & { readonly transport: Transport };

  constructor(
    /** The instance's name. */
    readonly name: string,
    readonly address: string,
    credential: Credential,
    options: ClientOptions & { readonly transport: Transport },
  ) {
    this.#credential = credential;
    this.#options = options;
  }

  request(call: Call): Promise<HttpReply> {
    const project = call.project === undefined ? '' : `/projects/${encodeURIComponent(call.project)}`;
    return this.#send(`/api/v4${project}${call.path}`, call);
  }

  async json<T>(call: Call): Promise<T> {
    return this.#parse(await this.request(call), call) as T;
  }

  /** Like `json`, but nothing for a 404. GitLab also gives one for what the token cannot see; `absent` can tell. */
  async find<T>(call: Call, absent: (reply: HttpReply) => boolean = () => true): Promise<T | undefined> {
    const reply = await this.request({ ...call, accept: [404] });
    if (reply.status !== 404) return this.#parse(reply, call) as T;
    if (absent(reply)) return undefined;
    throw this.failed(call, { reply });
  }

  /** Every page. A short page need not be the last, and totals may be missing, so only the next page's number counts. */
  async list<T>(call: Call): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1, last = 0; page > last;) {
      const reply = await this.request({ ...call, query: { ...call.query, per_page: PAGE_SIZE, page } });
      items.push(...(this.#parse(reply, call) as T[]));
      last = page;
      const linked = /[?&]page=(\d+)[^>]*>;\s*rel="next"/.exec(reply.headers.link ?? '')?.[1];
      page = Number(reply.headers['x-next-page'] || linked);
    }
    return items;
  }

  /** The data of a query. It may be sent more than once, so it must not be a mutation. */
  async graphql<T>(query: string, variables: Readonly<Record<string, unknown>>, purpose: Purpose): Promise<T> {
    const call = { ...purpose, method: 'POST', body: { query, variables }, repeatable: true } as const;
    const reply = await this.#send('/api/graphql', call);
    const { data, errors = [] } = this.#parse(reply, purpose) as { data?: T; errors?: { message: string }[] };
    if (data && errors.length === 0) return data;
    throw new GitLabError(this.name, purpose, errors.map((error) => error.message).join('; ') || 'it sent no data.');
  }

  /** The error for an outcome that the caller accepted, looked at, and cannot use. */
  failed(purpose: Purpose, outcome: HttpOutcome): GitLabError {
    return new GitLabError(
      this.name,
      purpose,
      explainFailure(outcome, purpose, this.#credential, this.address),
      outcome,
    );
  }

  /** The error for a refusal that GitLab does not report as one. */
  denied(purpose: Purpose, cause: string): GitLabError {
    return new GitLabError(this.name, purpose, `${cause}. ${accessAdvice(purpose, this.#credential)}`);
  }

  async #send(path: string, call: Omit<Call, 'path'>): Promise<HttpReply> {
    const { method = 'GET', body } = call;
    const url = new URL(this.address + path);
    for (const [key, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    const request: HttpRequest = {
      method,
      url,
      headers: { ...this.#authorization(path), ...(body === undefined ? {} : { 'content-type': 'application/json' }) },
      body: body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    };
    const outcome = await withRetries(() => this.#follow(request), {
      repeatable: call.repeatable ?? (method !== 'POST' && method !== 'PATCH'),
      sleep: this.#options.sleep,
      onThrottle: (seconds) => this.#options.progress?.(`${this.name} asks for a pause: waiting ${seconds} s`),
    });
    if ('reply' in outcome && (outcome.reply.status < 300 || call.accept?.includes(outcome.reply.status))) {
      return outcome.reply;
    }
    throw this.failed(call, outcome);
  }

  /** GitLab redirects a read of a moved project. Nothing else is followed. */
  async #follow(request: HttpRequest, hops = 0): Promise<HttpReply> {
    const reply = await this.#options.transport(request);
    const { location } = reply.headers;
    const redirected = reply.status >= 300 && reply.status < 400 && request.method === 'GET';
    if (!redirected || !location || hops >= MAX_REDIRECTS) return reply;
    const url = new URL(location, request.url);
    return url.origin === request.url.origin ? this.#follow({ ...request, url }, hops + 1) : reply;
  }

  #authorization(path: string): Record<string, string> {
    const { kind, token } = this.#credential;
    if (kind === 'access') return { authorization: `Bearer ${token}` };
    // The state routes take a job token only as a password.
    if (!path.includes('/terraform/state/')) return { 'job-token': token };
    return { authorization: `Basic ${Buffer.from(`gitlab-ci-token:${token}`).toString('base64')}` };
  }

  #parse(reply: HttpReply, purpose: Purpose): unknown {
    try {
      return JSON.parse(reply.body.toString());
    } catch {
      throw new GitLabError(this.name, purpose, `the reply is not JSON. Check that ${this.address} is GitLab itself.`);
    }
  }
}

function credentialIn(
  env: Env,
  variable: string,
  kind: Credential['kind'],
  fix: string,
  instance?: string,
): Credential {
  const token = env[variable]?.trim();
  if (token && /^[!-~]+$/.test(token)) return { kind, token, variable };
  throw new TokenError(`${variable} ${token ? 'holds characters that no token has' : 'is not set'}. ${fix}`, instance);
}

/** A client for an instance of the inventory. `variable` and `kind` name another token than the provider's. */
export function gitlabFor(
  instance: Pick<Instance, 'name' | 'url'>,
  { env, progress, leftOut }: ClientContext,
  {
    variable = tokenVariable(instance.name),
    kind = 'access',
    ...options
  }: ClientOptions & Partial<Omit<Credential, 'token'>> = {},
): GitLab {
  if (leftOut?.has(instance.name)) {
    const transport = (): Promise<never> => Promise.reject(new LeftOutError(instance.name));
    return new GitLab(instance.name, instance.url, { kind, variable, token: '' }, { transport });
  }
  const credential = credentialIn(env, variable, kind, `Set it to an access token for ${instance.url}.`, instance.name);
  const transport = options.transport ?? httpTransport(env);
  return new GitLab(instance.name, instanceAddress(instance, env), credential, { progress, ...options, transport });
}

/** A client for the instance that runs this CI job, with the job's token. */
export function gitlabForJob(env: Env, options: ClientOptions = {}): GitLab {
  const fix = 'Run this in a GitLab CI job.';
  const credential = credentialIn(env, 'CI_JOB_TOKEN', 'job', fix);
  const address = env.CI_API_V4_URL?.replace(/\/api\/v4\/?$/, '');
  if (!address || !URL.canParse(address)) throw new UsageError(`CI_API_V4_URL is not set to a URL. ${fix}`);
  const transport = options.transport ?? httpTransport(env);
  return new GitLab(new URL(address).host, address, credential, { ...options, transport });
}

/** Gives the client for an instance's name. */
export type Clients = (instance: string) => GitLab;

/** Each client is created when it is first asked for, so only the instances in use need a token. */
export function gitlabClients(
  instances: readonly Pick<Instance, 'name' | 'url'>[],
  context: ClientContext,
  options: ClientOptions = {},
): Clients {
  const clients = new Map<string, GitLab>();
  return (name) => {
    const instance = instances.find((candidate) => candidate.name === name);
    if (!instance) throw new UsageError(`The inventory has no instance "${name}". Add it to platform.instances.`);
    const client = clients.get(name) ?? gitlabFor(instance, context, options);
    clients.set(name, client);
    return client;
  };
}
