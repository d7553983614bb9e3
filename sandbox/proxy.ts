import type { IncomingMessage, Server } from 'node:http';
import { TLSSocket } from 'node:tls';
import { certificateFor, throwawayCertificate, type Credentials } from './certificate';
import { listen, type Listener } from './http';
import type { Traffic } from './traffic';

/** Google's libraries call the first two whatever endpoints they are given, so the proxy answers in their place. */
export const GOOGLE_HOSTS = ['iamcredentials', 'sts', 'iam', 'cloudresourcemanager', 'serviceusage', 'storage'].map(
  (service) => `${service}.googleapis.com`,
);

let credentials: Credentials | undefined;
const otherHosts = new Map<string, Credentials>();

/** Made on first use, since most sandboxes never need it and a key takes a while. */
function googleCredentials(): Credentials {
  return (credentials ??= throwawayCertificate(GOOGLE_HOSTS));
}

/** A certificate for a host, which whoever trusts `proxyCertificate` accepts. */
export function credentialsFor(host: string): Credentials {
  if (GOOGLE_HOSTS.includes(host)) return googleCredentials();
  const made = otherHosts.get(host) ?? certificateFor(host, googleCredentials());
  otherHosts.set(host, made);
  return made;
}

/** The certificate that a client must trust in order to reach any host through the proxy. */
export function proxyCertificate(): string {
  return googleCredentials().cert;
}

/** A proxy that connects to nothing: it hands HTTPS calls to the stand-in for their host, and refuses all others at once. */
export async function startProxy(
  serverFor: (host: string) => Server | 'down' | undefined,
  traffic: Traffic,
): Promise<Listener> {
  function logRefusal({ method = '', url = '' }: IncomingMessage): void {
    const path = url.replace(/\?.*/, '');
    traffic.log.push({ service: 'proxy', method, path, query: new URLSearchParams(), status: 403 });
  }

  const proxy = await listen((request, response) => {
    logRefusal(request);
    response.writeHead(403).end('Nothing leaves the Runway sandbox.\n');
  });
  proxy.server.on('connect', (request, socket) => {
    socket.on('error', () => socket.destroy());
    const host = /^([\w.-]+):443$/.exec(request.url ?? '')?.[1];
    const server = host && serverFor(host);
    if (server === 'down') {
      socket.end('HTTP/1.1 502 Connection refused\r\nContent-Length: 0\r\n\r\n');
    } else if (server) {
      socket.write('HTTP/1.1 200 Connection Established\r\n\r\n');
      server.emit('connection', new TLSSocket(socket, { isServer: true, ...credentialsFor(host) }));
    } else {
      logRefusal(request);
      socket.end('HTTP/1.1 403 Nothing leaves the Runway sandbox\r\nContent-Length: 0\r\n\r\n');
    }
  });
  return proxy;
}
