import { withRetries } from '../http/retry';
import { httpTransport, type HttpReply, type Method, type Transport } from '../http/transport';
import type { Env } from '../support/context';
import { messageOf, RunwayError, UsageError } from '../support/errors';
import { googleAccessToken } from './credentials';

export interface StorageObjectProps {
  readonly bucket: string;
  readonly name: string;
  /** What it holds, for errors: "the lifecycle ledger". */
  readonly label: string;
}

/** The generation of an object that does not exist. */
export const NO_GENERATION = '0';

/** Where Terraform's gcs backend would go. */
function origin(env: Env): string {
  const endpoint = env.GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT || env.GOOGLE_STORAGE_CUSTOM_ENDPOINT;
  if (!endpoint) return 'https://storage.googleapis.com';
  if (URL.canParse(endpoint)) return endpoint.replace(/(\/storage\/v1(\/b)?)?\/?$/, '');
  throw new UsageError('The custom endpoint for Google Cloud Storage is not a URL. Correct it, or unset it.');
}

/** An object in Cloud Storage. */
export class StorageObject {
  readonly place: string;
  readonly #props: StorageObjectProps;
  readonly #objects: string;
  readonly #env: Env;
  readonly #transport: Transport;

  constructor(props: StorageObjectProps, env: Env) {
    this.place = `gs://${props.bucket}/${props.name}`;
    this.#props = props;
    this.#objects = `storage/v1/b/${encodeURIComponent(props.bucket)}/o`;
    this.#env = env;
    this.#transport = httpTransport(env);
  }

  async read(): Promise<{ readonly bytes?: Buffer; readonly generation: string }> {
    const name = encodeURIComponent(this.#props.name);
    const { status, headers, body } = await this.#send('GET', `${this.#objects}/${name}?alt=media`, [404]);
    if (status === 200) return { bytes: body, generation: headers['x-goog-generation'] ?? NO_GENERATION };
    // A missing bucket is a 404 too, and must not pass for a missing object.
    await this.#send('GET', `${this.#objects}?maxResults=1&prefix=${name}`, []);
    return { generation: NO_GENERATION };
  }

  /** Gives the new generation, or nothing if a `generation` is given that is no longer the newest. */
  async replace(generation: string | undefined, bytes: Buffer): Promise<string | undefined> {
    const condition = generation && { ifGenerationMatch: generation };
    const query = new URLSearchParams({ uploadType: 'media', name: this.#props.name, ...condition });
    const { status, body } = await this.#send('POST', `upload/${this.#objects}?${query.toString()}`, [412], bytes);
    if (status === 200) return (JSON.parse(body.toString()) as { generation: string }).generation;
    // A retried write is refused if its first attempt succeeded, so the stored bytes decide.
    const stored = await this.read();
    return stored.bytes?.equals(bytes) ? stored.generation : undefined;
  }

  /** False if that generation is not the one that is there. */
  async delete(generation: string): Promise<boolean> {
    const path = `${this.#objects}/${encodeURIComponent(this.#props.name)}?ifGenerationMatch=${generation}`;
    return (await this.#send('DELETE', path, [204, 404, 412])).status < 300;
  }

  async #send(method: Method, path: string, accept: readonly number[], body?: Buffer): Promise<HttpReply> {
    const url = new URL(`${origin(this.#env)}/${path}`);
    // A delivery can outlast a token.
    const token = await googleAccessToken(this.#env);
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const request = { method, url, headers, body };
    const outcome = await withRetries(() => this.#transport(request), { repeatable: true });
    if ('reply' in outcome && [200, ...accept].includes(outcome.reply.status)) return outcome.reply;
    const cause = 'reply' in outcome ? `Google answered ${outcome.reply.status}` : messageOf(outcome.failure);
    const [verb, role] = method === 'GET' ? ['read', 'objectViewer'] : ['write', 'objectUser'];
    throw new RunwayError(
      `Cannot ${verb} ${this.#props.label} in ${this.place} (${cause}). Check that the bucket ` +
        `exists, and that the Google credentials have roles/storage.${role} on it.`,
    );
  }
}
