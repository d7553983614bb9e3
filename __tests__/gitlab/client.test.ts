import { gitlabFor, gitlabForJob } from '../../lib/gitlab/client';
import { activePipelines } from '../../lib/gitlab/pipelines';
import { lockState, readState, unlockState, writeState } from '../../lib/gitlab/states';
import { readVariable } from '../../lib/gitlab/variables';

const TOKEN = 'glpat-very-secret';
const OPS = { name: 'ops', url: 'https://ops.example.com' };
const CALL = { project: 'group/web', path: '/things', action: 'list the things', role: 'Maintainer' } as const;
const STATE = { project: 'group/web', name: 'staging' };

const reply = (status, body: unknown = {}, headers = {}) => ({
  status,
  headers,
  body: Buffer.from(typeof body === 'string' ? body : JSON.stringify(body)),
});
const failure = (code) => Object.assign(new Error(code), { code });

/** A client whose requests get these outcomes in turn, and the last one from then on. */
function scripted(...outcomes) {
  const requests = [];
  const waits = [];
  const options = {
    sleep: async (ms) => void waits.push(ms),
    transport: async (request) => {
      const next = outcomes[Math.min(requests.push(request), outcomes.length) - 1];
      if (next instanceof Error) throw next;
      return typeof next === 'function' ? next(request) : next;
    },
  };
  return { gitlab: gitlabFor(OPS, { env: { TF_VAR_gitlab_token_ops: TOKEN } }, options), requests, waits, options };
}

describe('retries', () => {
  it('repeats a read after 502 and after a reset, waiting longer each time', async () => {
    const { gitlab, waits } = scripted(reply(502), failure('ECONNRESET'), reply(200, { id: 1 }));
    expect(await gitlab.json(CALL)).toEqual({ id: 1 });
    expect(waits).toEqual([250, 500]);
  });

  it('gives up after four attempts', async () => {
    const { gitlab, requests } = scripted(reply(503));
    await expect(gitlab.json(CALL)).rejects.toThrow(/it answered 503/);
    expect(requests).toHaveLength(4);
  });

  it.each([reply(502), failure('ECONNRESET'), failure('UND_ERR_HEADERS_TIMEOUT')])(
    'never repeats a POST that may have taken effect (%#)',
    async (outcome) => {
      const { gitlab, requests } = scripted(outcome, reply(201));
      await expect(gitlab.request({ ...CALL, method: 'POST' })).rejects.toMatchObject({ unclear: true });
      expect(requests).toHaveLength(1);
    },
  );

  it('repeats a POST that was never sent, or was throttled, and waits as long as it is told', async () => {
    const { gitlab, waits } = scripted(failure('ECONNREFUSED'), reply(429, {}, { 'retry-after': '17' }), reply(201));
    await gitlab.request({ ...CALL, method: 'POST' });
    expect(waits).toEqual([250, 17_000]);
  });

  it('understands a Retry-After date', async () => {
    const date = new Date(Date.now() + 120_000).toUTCString();
    const { gitlab, waits } = scripted(reply(429, {}, { 'retry-after': date }), reply(200));
    await gitlab.request(CALL);
    expect(waits[0]).toBeGreaterThan(60_000);
  });

  it('does not wait for a day, and says how long GitLab asked for', async () => {
    const { gitlab, waits } = scripted(reply(429, {}, { 'retry-after': '86400' }));
    await expect(gitlab.request(CALL)).rejects.toThrow('Try again in 86400 seconds');
    expect(waits).toEqual([]);
  });

  it('stops even if every answer asks for no wait at all', async () => {
    const { gitlab, requests } = scripted(reply(429, {}, { 'retry-after': '0' }));
    await expect(gitlab.request(CALL)).rejects.toMatchObject({ status: 429 });
    expect(requests).toHaveLength(10);
  });
});

describe('where the token goes', () => {
  it('follows a read that is redirected within the instance', async () => {
    const { gitlab, requests } = scripted(reply(301, '', { location: '/api/v4/projects/7/things' }), reply(200, [1]));
    expect(await gitlab.json(CALL)).toEqual([1]);
    expect(requests[1].url.href).toBe('https://ops.example.com/api/v4/projects/7/things');
  });

  it.each([
    'https://other.example.com/x',
    'http://ops.example.com/x',
    'https://ops.example.com:8443/x',
    '//example.net',
  ])('does not follow a redirect to %s', async (location) => {
    const { gitlab, requests } = scripted(reply(302, '', { location }), reply(200));
    await expect(gitlab.request(CALL)).rejects.toThrow('The redirect was not followed');
    expect(requests).toHaveLength(1);
  });

  it('takes only the page number from a link to the next page', async () => {
    const link =
      '<https://other.example.com/things?page=1>; rel="first", <https://other.example.com/things?per_page=100&page=2>; rel="next"';
    const { gitlab, requests } = scripted(
      reply(200, [1], { link }),
      reply(200, [], { 'x-next-page': '3' }),
      reply(200, [2]),
    );
    expect(await gitlab.list(CALL)).toEqual([1, 2]);
    expect(requests.map(({ url }) => url.host + url.search)).toEqual(
      [1, 2, 3].map((page) => `ops.example.com?per_page=100&page=${page}`),
    );
  });

  it('sends a job token as a password to the state routes, and as a header elsewhere', async () => {
    const { options, requests } = scripted(reply(204));
    const gitlab = gitlabForJob({ CI_JOB_TOKEN: 'job', CI_API_V4_URL: `${OPS.url}/api/v4` }, options);
    await readState(gitlab, STATE);
    await gitlab.request(CALL);
    expect(requests.map(({ headers }) => headers)).toEqual([
      { authorization: `Basic ${btoa('gitlab-ci-token:job')}` },
      { 'job-token': 'job' },
    ]);
  });
});

describe('errors', () => {
  it('name the instance, the project, the missing role and the variable that holds the token', async () => {
    await expect(scripted(reply(403, { message: '403 Forbidden' })).gitlab.request(CALL)).rejects.toThrow(
      'Cannot list the things in group/web on ops: it answered 403 (Forbidden). ' +
        'The token in TF_VAR_gitlab_token_ops needs the Maintainer role there',
    );
  });

  it('never quote the token, a page that is not JSON, or the reply to a state', async () => {
    const said = (promise) => promise.catch((error) => error.message);
    const quoting = reply(400, { message: `bad ${TOKEN} hunter2` });
    expect(await said(scripted(quoting).gitlab.request(CALL))).toContain('bad [token] hunter2');
    expect(await said(scripted(reply(200, '<p>hunter2')).gitlab.json(CALL))).toMatch(/^(?!.*hunter2).*not JSON/);
    const written = writeState(scripted(quoting).gitlab, STATE, Buffer.from('{"hunter2":1}'));
    expect(await said(written)).toMatch(/^(?!.*hunter2).*answered 400/);
  });

  it('say which variable to set', () => {
    expect(() => gitlabFor(OPS, { env: {} })).toThrow('TF_VAR_gitlab_token_ops is not set');
    expect(() => gitlabFor(OPS, { env: { TF_VAR_gitlab_token_ops: 'a\nb' } })).toThrow('characters that no token has');
    expect(() => gitlabForJob({})).toThrow('Run this in a GitLab CI job');
  });

  it('are raised for a GraphQL reply that has errors beside its data', async () => {
    const { gitlab } = scripted(reply(200, { data: {}, errors: [{ message: 'Timeout' }] }));
    await expect(gitlab.graphql('{ x }', {}, CALL)).rejects.toThrow('on ops: Timeout');
  });

  it('tell a missing project from a missing state or variable', async () => {
    const missing = (message) => scripted(reply(404, { message })).gitlab;
    expect(await readState(missing('404 Not found'), STATE)).toBeUndefined();
    expect(await readVariable(missing('404 Variable Not Found'), 'group/web', 'A')).toBeUndefined();
    for (const message of ['404 Project Not Found', '404 Not Found']) {
      await expect(readState(missing(message), STATE)).rejects.toThrow('the token cannot see it');
      await expect(readVariable(missing(message), 'group/web', 'A')).rejects.toThrow('the token cannot see it');
    }
  });
});

describe('states', () => {
  const bytes = Buffer.from('{"serial":2}');

  it('writes again when an unclear write did not arrive', async () => {
    const { gitlab, requests } = scripted(reply(502), reply(200, '{"serial":1}'), reply(200));
    await writeState(gitlab, STATE, bytes, 'mine');
    expect(requests.map(({ method, url }) => method + url.search)).toEqual(['POST?ID=mine', 'GET', 'POST?ID=mine']);
  });

  it('fails when the serial is taken by other bytes', async () => {
    const { gitlab } = scripted(reply(422), reply(200, '{"serial":2,"other":1}'));
    await expect(writeState(gitlab, STATE, bytes)).rejects.toMatchObject({ status: 422 });
  });

  it("asks again after a clash in GitLab's database, which says nothing about the lock", async () => {
    const clash = reply(409, { message: '409 Conflict: Resource lock' });
    const granted = reply(200, { ID: 'mine', Who: 'bot', Created: 'now' });
    expect(await lockState(scripted(clash, granted).gitlab, STATE, 'mine')).toMatchObject({ id: 'mine', taken: true });
    expect(await unlockState(scripted(clash, reply(200)).gitlab, STATE, 'mine')).toBe(true);
  });

  it('never unlocks without an ID, which would break any lock', async () => {
    const { gitlab, requests } = scripted(reply(200));
    await expect(unlockState(gitlab, STATE, '')).rejects.toThrow('must not be empty');
    expect(requests).toEqual([]);
  });
});

it('finds a child pipeline that is still running, and ignores one that waits for a person', async () => {
  const pipelines = [
    { id: 1, status: 'manual', source: null },
    { id: 2, status: 'running', source: 'parent_pipeline' },
  ];
  const { gitlab } = scripted(({ url: { searchParams: query } }) =>
    reply(
      200,
      pipelines.filter((p) => p.source === query.get('source') && p.status === (query.get('status') ?? p.status)),
    ),
  );
  expect((await activePipelines(gitlab, 'group/web')).map(({ id }) => id)).toEqual([2]);
});

it('takes a status that an older GitLab does not know for none, and no other refusal', async () => {
  const refusing = (...statuses) =>
    scripted(({ url }) => (statuses.includes(url.searchParams.get('status')) ? reply(400) : reply(200, [{ id: 1 }])));
  expect(await activePipelines(refusing('canceling', 'waiting_for_callback').gitlab, 1)).toEqual([{ id: 1 }]);
  await expect(activePipelines(refusing('running').gitlab, 1)).rejects.toMatchObject({ status: 400 });
});
