import { Readable } from 'node:stream';
import { Google } from '../../lib/google/client';
import { secretVersions } from '../../lib/reconcile/secrets';
import { FORMATS, render } from '../../lib/report/format';
import { listSecrets, secretsExitCode, secretsLayout } from '../../lib/secrets/list';
import { setLayout, setSecret } from '../../lib/secrets/set';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox';
import { fleetOf } from '../support/inventory';
import { envWith, NEW_RECONCILER, PROJECT, secretOf, serveRevision } from './support';

const VALUE = 'correct-horse-battery';
const [ADDER, VIEWER] = ['roles/secretmanager.secretVersionAdder', 'roles/secretmanager.viewer'];
const fleet = fleetOf({
  defaults: NEW_RECONCILER,
  inventory: [
    { name: 'plain', project_id: 5 },
    { name: 'web', project_id: 101, regions: ['us-east1'], service: { secrets: ['API_KEY', 'DB_URL', 'NEW'] } },
  ],
});

let sandbox: Sandbox;
let apiKey: ReturnType<typeof secretOf>;
beforeEach(async () => {
  sandbox = await startSandbox(fleet);
  apiKey = secretOf(sandbox, 'API_KEY');
  await apiKey.create();
  await secretOf(sandbox, 'DB_URL').create();
});
afterEach(() => sandbox.stop());

describe('setting a secret', () => {
  const set = (choice = {}, role = ADDER, input = Readable.from([`${VALUE}\n`])) =>
    setSecret(fleet, { workload: 'web', environment: 'staging', name: 'API_KEY', ...choice }, input, {
      env: envWith(sandbox, role),
      progress: () => {},
    });

  it('needs only the right to add a version, says how to roll it out, and shows the value in no format', async () => {
    await apiKey.add('old');
    const report = await set();
    expect(await apiKey.values()).toEqual(['old', VALUE]);
    expect(render(report, 'text', setLayout)).toMatch(
      /version 2, 21 bytes. The newline at its end was removed.\n.*`runway release web --env staging`\.$/,
    );
    expect(report.newPipelineUrl).toMatch(/^https:.*\/deployments\/web\/-\/pipelines\/new$/);
    for (const format of FORMATS) expect(render(report, format, setLayout)).not.toContain(VALUE);
  });

  it.each([
    [{ name: 'api_key' }, 'Did you mean "API_KEY"?'],
    [{ workload: 'plain' }, 'add it to `service.secrets`'],
    [{ workload: 'wbe' }, 'Did you mean "web"?'],
    [{ environment: 'stagin' }, 'Did you mean "staging"?'],
    [{ name: `API_KEY=${VALUE}` }, 'Give the value on standard input'],
  ])('refuses %j before it asks for a value', async (choice, fix) => {
    const input = Readable.from([VALUE]);
    const error = await set(choice, ADDER, input).catch((thrown) => thrown);
    expect(error).toMatchObject({ exitCode: 2, message: expect.stringContaining(fix) });
    expect(error.message).not.toContain(VALUE);
    expect(input.readableDidRead).toBe(false);
  });

  it('says when the secret has not been deployed yet', async () => {
    await expect(set({ name: 'NEW' })).rejects.toThrow(/does not exist yet.*`runway deploy`/);
  });

  it('names the role that is missing', async () => {
    await expect(set({}, VIEWER)).rejects.toThrow(`${apiKey.name}. Ask for ${ADDER}`);
  });

  it.each(['drop', 503] as const)(
    'sends the value once when the reply is %s, and says how to find out',
    async (reply) => {
      sandbox.traffic.inject({ path: ':addVersion' }, { reply, takeEffect: true }, 1);
      await expect(set()).rejects.toThrow(/may or may not have been set.*`runway secret list web --env staging`/);
      expect(await apiKey.values()).toEqual([VALUE]);
    },
  );

  it('waits when Google asks it to', async () => {
    sandbox.traffic.inject({ path: ':addVersion' }, { reply: 429, headers: { 'Retry-After': '0' } }, 1);
    expect(await set()).toMatchObject({ version: 1 });
  });
});

describe('listing secrets', () => {
  const staging = { workloads: [], environment: 'staging' };

  it('shows the read-only identity which have a value, and reads none', async () => {
    for (const value of ['one', VALUE, 'three']) await apiKey.add(value);
    await apiKey.change(1, 'destroy');
    await apiKey.change(3, 'disable');
    const report = await listSecrets(fleet, staging, { ...sandbox.env, ...sandbox.readOnlyCredentials() });
    expect(report.secrets).toMatchObject([
      { name: 'API_KEY', status: 'set', version: 2, storedVersions: 2, time: expect.stringMatching(/^\d{4}-/) },
      { name: 'DB_URL', status: 'empty' },
      { name: 'NEW', status: 'missing' },
    ]);
    expect(render(report, 'text', secretsLayout)).toMatch(
      /web +staging +API_KEY +set +2 .*UTC +2 +\?\n[^]*`runway secret set web DB_URL --env staging`[^]*3 secrets: 1 empty, 1 missing, 1 set/,
    );
    expect([secretsExitCode(report), sandbox.traffic.count({ path: ':access' })]).toEqual([0, 0]);
  });

  describe('beside a service', () => {
    const list = (of = fleet) => listSecrets(of, staging, { ...sandbox.env, ...sandbox.readOnlyCredentials() });
    const text = async (of = fleet) => render(await list(of), 'text', secretsLayout);
    beforeEach(() => void serveRevision(sandbox, { secrets: { API_KEY: 1 } }));

    it('shows the version that serves, and says when a newer one waits for a release', async () => {
      expect(await text()).toMatch(/API_KEY .* 1\n.*DB_URL .* unused\n/);
      expect(await text()).not.toContain('runway release');
      await apiKey.add(VALUE);
      expect((await list()).secrets[0].serving).toEqual([{ version: '1', state: 'enabled', next: '2' }]);
      expect(await text()).toMatch(/API_KEY .* 1 \(behind\)\n[^]*`runway release web --env staging`/);
      serveRevision(sandbox, { secrets: { API_KEY: 2 }, percent: 25 });
      expect(await text()).toMatch(/API_KEY .* 2, 1 \(behind\)\n/);
    });

    it.each([
      ['disable', 'disabled'],
      ['destroy', 'destroyed'],
    ] as const)('says that no instance can start after a %s of that version', async (verb, state) => {
      await apiKey.add(VALUE);
      await apiKey.change(1, verb);
      expect(await text()).toContain(`1 (${state})`);
      expect(await text()).toContain(`No new instance of web in staging can start: version 1 of API_KEY is ${state}.`);
    });

    it('says when a kept secret can be deleted', async () => {
      const service = { kept_secrets: ['API_KEY'] };
      const keeping = fleetOf({ inventory: [{ name: 'web', project_id: 101, regions: ['us-east1'], service }] });
      expect(await text(keeping)).not.toContain('no longer uses');
      serveRevision(sandbox, {});
      expect(await text(keeping)).toMatch(/API_KEY \(kept\) .* unused\n[^]*no longer uses API_KEY/);
    });

    it('still lists the secrets for someone who may not read the service', async () => {
      const report = await listSecrets(fleet, staging, envWith(sandbox, VIEWER));
      expect([report.secrets[0].status, report.secrets[0].serving, secretsExitCode(report)]).toEqual([
        'set',
        undefined,
        0,
      ]);
    });
  });

  it('fails, and names the role once, if it may not see them', async () => {
    const report = await listSecrets(fleet, staging, envWith(sandbox, ADDER));
    expect(report.secrets.map(({ status }) => status)).toEqual(['unknown', 'unknown', 'unknown']);
    expect(render(report, 'text', secretsLayout).split(VIEWER)).toHaveLength(2);
    expect(secretsExitCode(report)).toBe(1);
  });

  it('needs no credentials for a workload without secrets, and refuses an unknown environment', async () => {
    expect(render(await listSecrets(fleet, { workloads: ['plain'] }, {}), 'text', secretsLayout)).toContain(
      'no secrets',
    );
    await expect(listSecrets(fleet, { workloads: [], environment: 'stage' }, {})).rejects.toThrow('no environment');
  });
});

describe("a deploy job's secrets", () => {
  const versions = (names: string[], role = VIEWER) =>
    secretVersions({ workload: 'web', environment: 'staging', googleProject: PROJECT }, names, envWith(sandbox, role));

  it('are the newest enabled versions, by number', async () => {
    for (let version = 1; version <= 11; version++) await apiKey.add(VALUE);
    await apiKey.change(11, 'disable');
    expect(await versions(['API_KEY'])).toEqual({ API_KEY: '10' });
  });

  it('stop the job with the command for each one that has no enabled version', async () => {
    await apiKey.change(await apiKey.add(VALUE), 'disable');
    await expect(versions(['API_KEY', 'DB_URL'])).rejects.toMatchObject({
      exitCode: 3,
      message: expect.stringContaining(
        '  runway secret set web API_KEY --env staging\n  runway secret set web DB_URL --env staging',
      ),
    });
  });

  it.each([
    ['NEW', VIEWER],
    ['API_KEY', ADDER],
  ])('are worth waiting for if the secret or the grant is not there yet (%s)', async (name, role) => {
    await expect(versions([name], role)).rejects.toMatchObject({ reason: expect.stringContaining('`runway deploy`') });
  });
});

it('reads every page of a list', async () => {
  for (const value of ['a', 'b', 'c', 'd', 'e']) await apiKey.add(value);
  const google = new Google(envWith(sandbox, VIEWER));
  expect(await google.list('secretManager', `${apiKey.name}/versions?pageSize=2`, 'versions')).toHaveLength(5);
  expect(sandbox.traffic.count({ method: 'GET', path: /\/versions$/ })).toBe(3);
});
