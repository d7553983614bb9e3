import { once, setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { retryAfterMs } from '../http/retry';
import { httpTransport, type HttpReply, type Method } from '../http/transport';
import type { Context } from '../support/context';
import { messageOf } from '../support/errors';

/*
 * GitLab's Terraform provider 16 ignores `Retry-After`, and gives up after a second. Under a tight rate limit every
 * rerun then fails at the same place. So after a 429 the provider is pointed at this relay, which waits as GitLab asks.
 */

const LONGEST_WAIT_MS = 300_000;
const REQUEST_HEADERS = ['accept', 'authorization', 'content-type', 'private-token', 'user-agent'];
const HOP_HEADERS = /^(connection|keep-alive|transfer-encoding)$/;

/** Lends a loopback address that stands for the GitLab at `address`. It holds no credential of its own. */
export async function withPacing<T>(
  address: string,
  { env, progress }: Pick<Context, 'env' | 'progress'>,
  work: (relay: string) => Promise<T>,
): Promise<T> {
  const transport = httpTransport(env);
  const stopped = new AbortController();
  // Every request that waits listens to it.
  setMaxListeners(0, stopped.signal);
  let pausedUntil = 0;

  async function relay(incoming: IncomingMessage): Promise<HttpReply> {
    const body = await buffer(incoming);
    const headers = REQUEST_HEADERS.flatMap((name) =>
      incoming.headers[name] ? [[name, String(incoming.headers[name])] as const] : [],
    );
    const request = {
      method: incoming.method as Method,
      url: new URL(`${address}/${incoming.url?.replace(/^\//, '')}`),
      headers: Object.fromEntries(headers),
      body: body.length > 0 ? body : undefined,
    };
    for (const deadline = Date.now() + LONGEST_WAIT_MS; ;) {
      await setTimeout(Math.max(0, pausedUntil - Date.now()), undefined, stopped);
      const reply = await transport(request);
      const asked = reply.status === 429 ? retryAfterMs(reply) : undefined;
      if (asked === undefined || Date.now() + asked > deadline) return reply;
      if (pausedUntil < Date.now())
        progress(`GitLab's rate limit asks for a pause: waiting ${Math.ceil(asked / 1000)} s`);
      pausedUntil = Math.max(pausedUntil, Date.now() + Math.max(asked, 1000));
    }
  }

  const server = createServer((incoming, outgoing) => {
    relay(incoming).then(
      ({ status, headers, body }) =>
        outgoing
          .writeHead(status, Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.test(name))))
          .end(body),
      (error: unknown) => outgoing.writeHead(502).end(JSON.stringify({ message: messageOf(error) })),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    return await work(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  } finally {
    stopped.abort();
    server.close().closeAllConnections();
  }
}
