import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

/**
 * Lends the address of a Terraform http backend on loopback, which serves `read()` and hands each new version to `write`.
 * With a state in a file, Terraform would write all of it again after every resource, and leave secrets on the disk.
 */
export async function withStateServer<T>(
  state: { readonly read: () => Buffer; readonly write: (bytes: Buffer) => Promise<void> },
  work: (address: string) => Promise<T>,
): Promise<T> {
  // The path is the credential: other users of this machine can reach the port.
  const secret = `/${randomUUID()}`;
  const writes: Promise<unknown>[] = [];
  const server = createServer((request, reply) => {
    if (request.url !== secret) return void reply.writeHead(403).end();
    if (request.method === 'GET') return void reply.end(state.read());
    const written = buffer(request).then(state.write);
    writes.push(written.then(() => reply.end()).catch(() => reply.writeHead(500).end()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    return await work(`http://127.0.0.1:${(server.address() as AddressInfo).port}${secret}`);
  } finally {
    server.close().closeAllConnections();
    await Promise.all(writes);
  }
}
