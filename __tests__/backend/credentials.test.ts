import { once } from 'node:events';
import { createServer } from 'node:http';
import { openBackend } from '../../lib/backend/open';
import { fleetOf } from '../support/inventory';

const fleet = fleetOf();
let seen: unknown[];
const server = createServer((request, response) => {
  seen.push(request.headers.authorization);
  response.writeHead(204).end();
});
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
beforeEach(() => (seen = []));
afterAll(() => server.close().closeAllConnections());

const context = (env): any => ({
  env: { RUNWAY_URL_OPS: `http://127.0.0.1:${(server.address() as any).port}`, ...env },
});
const open = (env) => openBackend(fleet.platform, context(env));
const job = { TF_HTTP_USERNAME: 'gitlab-ci-token', CI_JOB_TOKEN: 'job' };
const instanceToken = { TF_VAR_gitlab_token_ops: 'instance' };

it.each([
  [{ ...instanceToken, TF_HTTP_USERNAME: 'runway', TF_HTTP_PASSWORD: 'state' }, 'Bearer state'],
  [{ ...instanceToken, ...job, TF_HTTP_PASSWORD: 'state' }, `Basic ${btoa('gitlab-ci-token:state')}`],
  [{ ...instanceToken, ...job }, 'Bearer instance'],
  [job, `Basic ${btoa('gitlab-ci-token:job')}`],
])('reads the states and the ledger with one credential, given %j', async (env, authorization) => {
  await open(env).readState('canonical');
  await open(env).ledgerStore().read();
  expect(seen).toEqual([authorization, authorization]);
});

it("names Terraform's variable when there is no credential", async () => {
  await expect(open({ CI_JOB_TOKEN: 'job' }).readState('ops')).rejects.toThrow('TF_HTTP_PASSWORD is not set');
});

it("does not let the instance's token hide that Terraform has no password", async () => {
  const env = { ...instanceToken, TF_HTTP_USERNAME: 'runway' };
  expect(await open(env).checkAccess('read')).toMatchObject({ status: 'failed' });
});

it('checks a job token by reading a state', async () => {
  const backend = open({ ...job, TF_HTTP_PASSWORD: 'job' });
  expect((await backend.checkAccess('read')).status).toBe('ok');
  expect((await backend.checkAccess('write')).status).toBe('warning');
  expect(seen).toHaveLength(2);
});
