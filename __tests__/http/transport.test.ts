import { generateKeyPairSync } from 'node:crypto';
import dns from 'node:dns';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import forge from 'node-forge';
import { gitlabFor } from '../../lib/gitlab/client';
import { httpTransport } from '../../lib/http/transport';

const folder = mkdtempSync(path.join(tmpdir(), 'runway-http-'));
const sockets = [];
const servers = [];
afterAll(() => {
  sockets.forEach((socket) => socket.destroy());
  servers.forEach((server) => server.close());
  rmSync(folder, { recursive: true });
});

async function listen(server) {
  servers.push(server.on('connection', (socket) => sockets.push(socket.on('error', () => undefined))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

function selfSigned() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
  const signer = forge.pki.privateKeyFromPem(key);
  const cert = forge.pki.createCertificate();
  cert.publicKey = forge.pki.setRsaPublicKey(signer.n, signer.e);
  cert.validity.notAfter = new Date(Date.now() + 3_600_000);
  cert.setSubject([{ name: 'commonName', value: 'ops.example.com' }]);
  cert.setIssuer(cert.subject.attributes);
  const altNames = [
    { type: 2, value: 'ops.example.com' },
    { type: 7, ip: '127.0.0.1' },
  ];
  cert.setExtensions([{ name: 'subjectAltName', altNames }]);
  cert.sign(signer, forge.md.sha256.create());
  return { key, cert: forge.pki.certificateToPem(cert) };
}

describe('an instance with a private authority', () => {
  const authority = path.join(folder, 'ca.pem');
  const ask = (url, env) =>
    gitlabFor({ name: 'ops', url }, { env: { TF_VAR_gitlab_token_ops: 'secret', ...env } }).json({
      path: '/user',
      action: 'ask',
    });
  let port;
  beforeAll(async () => {
    const identity = selfSigned();
    writeFileSync(authority, identity.cert);
    port = await listen(
      https.createServer(identity, (request, response) => response.end(JSON.stringify(request.headers))),
    );
  });

  it('is refused, with the fix, until the authority is named', async () => {
    await expect(ask(`https://127.0.0.1:${port}`, {})).rejects.toThrow('name its PEM file in SSL_CERT_FILE');
    expect(await ask(`https://127.0.0.1:${port}`, { SSL_CERT_FILE: authority })).toMatchObject({
      authorization: 'Bearer secret',
    });
  });

  it('is reached through a proxy, which never sees the token', async () => {
    const seen = [];
    const proxy = http.createServer().on('connect', (request, socket) => {
      seen.push(request.url, request.headers.authorization, request.headers['proxy-authorization']);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      const onward = net.connect(port, '127.0.0.1').on('error', () => socket.destroy());
      sockets.push(onward);
      socket.pipe(onward).pipe(socket);
    });
    const env = { HTTPS_PROXY: `http://me:pw@127.0.0.1:${await listen(proxy)}`, CI_SERVER_TLS_CA_FILE: authority };
    expect(await ask('https://ops.example.com', env)).toMatchObject({ host: 'ops.example.com' });
    expect(seen).toEqual(['ops.example.com:443', undefined, `Basic ${btoa('me:pw')}`]);
  });

  it('is not tried when the file of authorities cannot be read', async () => {
    const env = { SSL_CERT_FILE: path.join(folder, 'missing.pem') };
    await expect(ask(`https://127.0.0.1:${port}`, env)).rejects.toThrow('Cannot read SSL_CERT_FILE');
  });
});

it.each([
  ['says nothing', () => undefined, 'UND_ERR_HEADERS_TIMEOUT'],
  ['stalls in the body', (response) => response.write('{'), 'UND_ERR_BODY_TIMEOUT'],
])('gives up on a server that %s', async (_, answer, code) => {
  const url = new URL(`http://127.0.0.1:${await listen(http.createServer((_request, response) => answer(response)))}`);
  await expect(httpTransport({}, 1000)({ method: 'GET', url, headers: {} })).rejects.toMatchObject({ code });
});

describe('the proxy variables', () => {
  let proxy, origin;
  beforeAll(async () => {
    const refusing = http.createServer().on('connect', (_, socket) => socket.end('HTTP/1.1 418 Proxied\r\n\r\n'));
    proxy = `127.0.0.1:${await listen(refusing)}`;
    origin = `http://127.0.0.1:${await listen(http.createServer((_, response) => response.end()))}`;
  });
  // A direct connection ends at the name lookup, so nothing leaves this machine.
  beforeEach(() =>
    jest.spyOn(dns, 'lookup').mockImplementation((...args: any[]) => setImmediate(args.at(-1), new Error('direct'))),
  );
  afterEach(() => jest.restoreAllMocks());
  const get = (url, env) => httpTransport(env)({ method: 'GET', url: new URL(url), headers: {} });

  it.each([
    ['https://ops.example.com', '', true],
    ['https://ops.example.com', 'example.org, .example.com', false],
    ['https://ops.example.com', 'example.com', false],
    ['https://example.com', '*.example.com', false],
    ['https://ops.example.com', 'OPS.example.com:443', false],
    ['https://ops.example.com', 'ops.example.com:8443', true],
    ['https://devops.example.com', 'ops.example.com', true],
    ['https://ops.example.com', '*', false],
    ['http://ops.example.com', '', false],
  ])('with https_proxy set, %s and NO_PROXY="%s" is proxied: %s', async (url, NO_PROXY, proxied) => {
    await expect(get(url, { https_proxy: proxy, NO_PROXY })).rejects.toThrow(proxied ? '418' : 'direct');
  });

  it('never proxy loopback, or https through HTTP_PROXY', async () => {
    expect((await get(origin, { HTTP_PROXY: proxy })).status).toBe(200);
    await expect(get('https://ops.example.com', { HTTP_PROXY: proxy })).rejects.toThrow('direct');
  });

  it('refuse a proxy of another kind without showing it, unless the host is exempt', async () => {
    const env = { HTTPS_PROXY: `socks5://me:pw@${proxy}`, NO_PROXY: 'example.org' };
    await expect(get('https://ops.example.com', env)).rejects.toThrow(/^HTTPS_PROXY is not an http or https URL[^@]*$/);
    await expect(get('https://ops.example.org', env)).rejects.toThrow('direct');
  });
});
