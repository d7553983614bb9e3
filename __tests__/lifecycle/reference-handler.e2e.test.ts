import { existsSync } from 'node:fs';
import path from 'node:path';
import execa from 'execa';
import { eventVariables, receivedEvent } from '../../lib/lifecycle/events';
import { handleEvent } from '../../lib/lifecycle/reference/handle';
import { BlockedError } from '../../lib/support/errors';
import { bundledChartVersion } from '../../lib/fleet/bundled-chart';
import { templatePath } from '../../lib/support/package';
import { KUBE_CONTEXT, type Kubernetes, startKubernetes } from '../support/kubernetes';
import { serveCharts } from './chart-server';

const CHART = templatePath('charts', 'runway-app');
const IMAGE = 'registry.example.com/web';

let cluster: Kubernetes;
let charts: Awaited<ReturnType<typeof serveCharts>>;
beforeAll(async () => {
  cluster = await startKubernetes();
  charts = await serveCharts(cluster, ['1.4.0', '1.5.0', '2.0.0']);
});
afterAll(async () => {
  charts?.stop();
  await cluster?.stop();
});

/** Handles an event as a job would get it, and returns the warnings. */
async function handle(event: string, rest: object = {}, env: object = {}) {
  const warnings: string[] = [];
  const payload: any = {
    version: 1,
    id: 'id',
    event,
    cluster: { name: 'gke', instance: 'ops', context: KUBE_CONTEXT },
    ...rest,
  };
  const context = {
    env: { ...cluster.env, ...charts.env, ...env },
    cwd: cluster.env.HOME,
    progress() {},
    warn: (text: string) => warnings.push(text),
  };
  await handleEvent(receivedEvent(eventVariables(payload)), context);
  return warnings;
}

const project = (workload: string, namespace = `${workload}-staging`) => ({
  project: {
    workload,
    environment: 'staging',
    tenant: null,
    namespace,
    home: 'ops',
    deployment_project: '',
    runtime_account: '',
  },
});

/** No pod can start without a node, so only a release with no replicas becomes ready. */
const app = (name: string, settings: object = {}, values: object = {}) => ({
  app: {
    name,
    namespace: `runway--${name}`,
    chart: 'runway-app',
    version: bundledChartVersion(),
    allow_major: null,
    values: { image: IMAGE, replicas: 0, ...values },
    ...settings,
  },
});

const release = async (name: string) =>
  JSON.parse(await cluster.helm(['get', 'metadata', name, `--namespace=runway--${name}`, '--output=json']));

async function versionsIn(namespace: string) {
  const { items } = await cluster.get(
    `namespace/${namespace}`,
    'serviceaccount/runway',
    'rolebinding/runway',
    `--namespace=${namespace}`,
  );
  return items.map(({ metadata }: any) => metadata.resourceVersion);
}

describe('the reference handler', () => {
  test.concurrent('changes nothing when an event is repeated', async () => {
    await handle('project:add', project('again'));
    await handle('managed-app:install', app('again'));
    const before = await versionsIn('again-staging');

    await handle('project:add', project('again'));
    await handle('managed-app:install', app('again'));
    expect(before).toHaveLength(3);
    expect(await versionsIn('again-staging')).toEqual(before);
    expect(await release('again')).toMatchObject({ revision: 1, status: 'deployed', version: bundledChartVersion() });

    for (let time = 0; time < 2; time++) {
      const removals = [handle('project:remove', project('again')), handle('managed-app:uninstall', app('again'))];
      expect(await Promise.all(removals)).toEqual([[], []]);
      expect(await cluster.kubectl('get', 'namespaces', '--output=name')).not.toContain('again');
    }
  });

  test.concurrent('neither takes over nor deletes a namespace that it did not make', async () => {
    await cluster.kubectl('create', 'namespace', 'theirs-staging');
    await cluster.kubectl('create', 'namespace', 'runway--theirs');
    await cluster.helm(['install', 'theirs', CHART, '--namespace=runway--theirs', `--set=image=${IMAGE}`]);
    const before = await cluster.get('namespace', 'theirs-staging', 'runway--theirs');

    await expect(handle('project:add', project('theirs'))).rejects.toThrow(
      /theirs-staging exists.*will not take it over/,
    );
    await expect(handle('managed-app:install', app('theirs'))).rejects.toThrow(/will not take it over/);
    expect(await handle('project:remove', project('theirs'))).toEqual([expect.stringContaining('was not deleted')]);
    expect(await handle('managed-app:uninstall', app('theirs'))).toEqual([expect.stringContaining('was not deleted')]);

    expect(await cluster.get('namespace', 'theirs-staging', 'runway--theirs')).toEqual(before);
    expect((await cluster.get('rolebindings', '--namespace=theirs-staging')).items).toEqual([]);
    expect(await release('theirs')).toMatchObject({ revision: 1, status: 'deployed' });
  });

  test.concurrent(
    "keeps one workload out of another's namespace, until an operator runs the commands that it gives",
    async () => {
      await handle('project:add', project('first'));
      const error = await handle('project:add', project('second', 'first-staging')).catch((thrown) => thrown);
      const commands = [...error.message.matchAll(/^ {2}kubectl (.*)$/gm)].map(([, args]) => args.split(' '));
      expect(commands).toHaveLength(2);

      for (const args of commands) await cluster.kubectl(...args);
      await handle('project:add', project('second', 'first-staging'));
      expect(await handle('cluster:remove')).toEqual([
        expect.stringMatching(/so they were not deleted: .*first-staging/),
      ]);
    },
  );

  test.concurrent('stops a chart of another major against the installed release, and both ways on work', async () => {
    const install = (version: string, more = {}, env = {}) =>
      handle('managed-app:install', app('gated', { chart: charts.inRepository, version, ...more }), env);
    await install('1.4.0');

    const stop = await install('2.0.0').catch((error) => error);
    expect(stop).toBeInstanceOf(BlockedError);
    expect(stop.message).toMatch(
      /`1\.4\.0` to `2\.0\.0`.*`allow_major: 2`.*RUNWAY_FORCE_DEPLOY_V2=true.*`version: 1\.4\.0`/s,
    );
    await install('1.4.0');
    expect(await release('gated')).toMatchObject({ version: '1.4.0', revision: 1 });

    await install('2.0.0', { allow_major: 2, chart: charts.inRegistry });
    expect(await release('gated')).toMatchObject({ version: '2.0.0' });
    await expect(install('1.5.0', { allow_major: 2 })).rejects.toThrow(/major downgrade/);
    await install('1.5.0', {}, { RUNWAY_FORCE_DEPLOY_V1: 'true' });
    expect(await release('gated')).toMatchObject({ version: '1.5.0' });
  });

  test.concurrent('hands text to the cluster as it is, and drops a value that the inventory drops', async () => {
    const marker = path.join(cluster.env.HOME, 'a-shell-ran');
    const text = `\`touch ${marker}\`; touch ${marker} # "' %PATH% {{ .Release.Name }} \\n\né`;
    const annotations = { note: `$(touch ${marker}) $HOME ${text}` };
    await handle(
      'managed-app:install',
      app('text', {}, { env: { TEXT: text }, ingress: { host: 'web.example.com', annotations } }),
    );

    const { spec } = await cluster.get('deployment', 'text-stable', '--namespace=runway--text');
    expect(spec.template.spec.containers[0].env).toContainEqual({ name: 'TEXT', value: text });
    expect((await cluster.get('ingress', 'text', '--namespace=runway--text')).metadata.annotations).toMatchObject(
      annotations,
    );
    const elsewhere = { cluster: { name: 'gke', instance: 'ops', context: `x; touch ${marker}` } };
    await expect(handle('cluster:add', elsewhere)).rejects.toThrow(/can't create namespaces on gke/);
    expect(existsSync(marker)).toBe(false);

    await handle('managed-app:install', app('text'));
    expect((await cluster.get('ingresses', '--namespace=runway--text')).items).toEqual([]);
  });

  test.concurrent('finishes an install, and an upgrade, whose job was killed', async () => {
    const namespace = '--namespace=runway--killed';
    async function killHelmWhile(status: string) {
      const args = ['upgrade', 'killed', CHART, namespace, '--install', '--wait', `--set=image=${IMAGE},replicas=1`];
      const helm = execa('helm', args, { env: cluster.env, reject: false });
      while (!(await cluster.kubectl('get', 'secrets', namespace, `--selector=status=${status}`)));
      helm.kill('SIGKILL');
      await helm;
    }
    await expect(handle('managed-app:install', app('killed', {}, { image: '' }))).rejects.toThrow(
      /helm upgrade .* failed.*image/s,
    );

    for (const status of ['pending-install', 'pending-upgrade']) {
      await killHelmWhile(status);
      await handle('managed-app:install', app('killed'));
      expect(await release('killed')).toMatchObject({ status: 'deployed' });
      expect((await cluster.get('deployment', 'killed-stable', namespace)).spec.replicas).toBe(0);
    }
  });

  test.concurrent('refuses a bundled chart of another version than its own, and clusters to create', async () => {
    await expect(handle('managed-app:install', app('old', { version: '0.9.0' }))).rejects.toThrow(
      `pins runway-app 0.9.0, but this handler's image has ${bundledChartVersion()}`,
    );
    await expect(handle('cluster:create')).rejects.toThrow(/does not create or destroy clusters/);
    await expect(handle('cluster:add', {}, { PATH: '' })).rejects.toThrow(/Could not start kubectl.*on the PATH/);
    expect(await cluster.kubectl('get', 'namespaces', '--output=name')).not.toContain('runway--old');
  });
});

describe('the runway-app chart', () => {
  test.concurrent("runs three tracks, and the canary's weight can be changed without restarting any", async () => {
    const namespace = '--namespace=tracks';
    const deploy = (values: object) =>
      cluster.helm(['upgrade', '3web', CHART, namespace, '--install', '--create-namespace', '--values=-'], {
        image: `${IMAGE}:1`,
        replicas: 4,
        healthPath: '/health',
        envFromSecrets: ['web'],
        resources: { requests: { cpu: '100m' } },
        ingress: { host: 'web.example.com', tlsSecret: 'web-tls' },
        ...values,
      });
    const tracks = async () =>
      (await cluster.get('deployments', namespace)).items.map(({ metadata, spec }: any) => [
        metadata.labels['runway/track'],
        spec.template.spec.containers[0].image,
        spec.replicas,
        metadata.generation,
      ]);
    /** Each ingress's weight, and the tracks whose pods its service selects. */
    async function routes() {
      const { items } = await cluster.get('ingresses,services,deployments', namespace);
      const all = (kind: string) => items.filter((item: any) => item.kind === kind);
      return all('Ingress').map(({ metadata, spec }: any) => {
        const service = all('Service').find(
          (it: any) => it.metadata.name === spec.rules[0].http.paths[0].backend.service.name,
        );
        const selected = all('Deployment')
          .map((it: any) => it.spec.template.metadata.labels)
          .filter((labels: any) =>
            Object.entries(service.spec.selector).every(([key, value]) => labels[key] === value),
          );
        return [
          metadata.annotations['nginx.ingress.kubernetes.io/canary-weight'],
          ...selected.map((it: any) => it['runway/track']),
        ];
      });
    }

    const rollout = { image: `${IMAGE}:2`, percentage: 10 };
    await deploy({ rollout, canary: { image: `${IMAGE}:3`, weight: 5 } });
    const running = await tracks();
    expect(running).toEqual([
      ['canary', `${IMAGE}:3`, 1, 1],
      ['rollout', `${IMAGE}:2`, 1, 1],
      ['stable', `${IMAGE}:1`, 3, 1],
    ]);
    expect(await routes()).toEqual([
      [undefined, 'rollout', 'stable'],
      ['5', 'canary'],
    ]);

    await deploy({ rollout, canary: { image: `${IMAGE}:3`, weight: 50 } });
    expect((await routes())[1]).toEqual(['50', 'canary']);
    expect(await tracks()).toEqual(running);

    await expect(deploy({ canary: { image: IMAGE, weight: 101 } })).rejects.toThrow(/canary.weight/);
    await expect(deploy({ canary: { image: IMAGE, weight: 5, replicas: 0 } })).rejects.toThrow(
      /a canary that has no pods/,
    );
    await deploy({ image: `${IMAGE}:3` });
    expect(await tracks()).toEqual([['stable', `${IMAGE}:3`, 4, 2]]);
    expect(await routes()).toEqual([[undefined, 'stable']]);
  });
});
