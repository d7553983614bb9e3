import { accountEmail, runtimeAccountId } from '../../lib/fleet/accounts';
import {
  exportsSecretId,
  repositoryImage,
  repositoryName,
  secretId,
  secretName,
  serviceId,
  serviceName,
} from '../../lib/fleet/service-names';
import { Google } from '../../lib/google/client';
import { addVersion, listVersions, readVersion } from '../../lib/google/secrets';
import { reconcile } from '../../sandbox/google/run/reconcile';
import { ServiceSettings } from '../../sandbox/google/run/settings';
import type { Sandbox } from '../../sandbox/sandbox';

export const PROJECT = 'runway-staging';
export const NEW_RECONCILER = { reconciler: { image: 'registry.example.com/runway/reconciler', version: '1.1.0' } };

/** The variables of someone who has only these roles. */
export const envWith = (sandbox: Sandbox, ...roles: string[]) => ({
  ...sandbox.env,
  GOOGLE_OAUTH_ACCESS_TOKEN: sandbox.google.addToken(roles),
  RUNWAY_GOOGLE_WAIT_SECONDS: '0',
});

/** One of staging's secrets, as its administrator sees it. */
function secretIn(sandbox: Sandbox, id: string) {
  const google = new Google(envWith(sandbox, 'roles/secretmanager.admin'));
  const name = secretName(PROJECT, id);
  const secret = {
    name,
    add: (text: string) => addVersion(google, name, Buffer.from(text)),
    change: (version: number, verb: 'disable' | 'destroy') =>
      google.post('secretManager', `${name}/versions/${version}:${verb}`),
    /** Oldest first. */
    async values() {
      const versions = (await listVersions(google, name))!.reverse();
      return Promise.all(
        versions.map(async ({ number }) => (await readVersion(google, name, number))?.data.toString()),
      );
    },
    async create(...values: string[]) {
      await google.post('secretManager', `projects/${PROJECT}/secrets?secretId=${id}`, {
        replication: { automatic: {} },
      });
      for (const value of values) await secret.add(value);
    },
  };
  return secret;
}

export const secretOf = (sandbox: Sandbox, name: string, workload = 'web') =>
  secretIn(sandbox, secretId(workload, 'staging', name));

export const exportsOf = (sandbox: Sandbox, workload: string) =>
  secretIn(sandbox, exportsSecretId(workload, 'staging'));

/**
 * Gives `web` in staging a revision with these versions of secrets, which are made if need be, and gives its name. The
 * rest of the traffic stays on the revision before it. `image` is the digit that its digest repeats.
 */
export function serveRevision(
  { google }: Sandbox,
  { region = 'us-east1', image = 'a', secrets = {} as Record<string, number>, percent = 100 },
): string {
  const [id, digest] = [serviceId('web', 'staging'), `sha256:${image.repeat(64)}`];
  const serviceAccount = accountEmail(runtimeAccountId('web', 'staging'), PROJECT);
  const service = google.addService(serviceName(PROJECT, region, id), serviceAccount);
  google.addRepository(repositoryName(PROJECT, region, id)).addImage({ path: 'app', digest });
  const env = Object.entries(secrets).map(([name, version]) => {
    const secret = google.addSecret(secretName(PROJECT, secretId('web', 'staging', name)));
    secret.policy.grant('roles/secretmanager.secretAccessor', `serviceAccount:${serviceAccount}`);
    while (secret.versions.length < version) secret.addVersion('a value');
    return { name, valueSource: { secretKeyRef: { secret: `${id}_${name}`, version: String(version) } } };
  });
  const revision = `${id}-${++service.generation}`;
  const shares = { [revision]: percent, [service.latestReady!.id]: 100 - percent };
  service.settings = ServiceSettings.parse({
    template: {
      revision,
      serviceAccount,
      containers: [{ image: `${repositoryImage(PROJECT, region, id)}@${digest}`, env }],
    },
    traffic: Object.entries(shares).map(([name, share]) => ({
      type: 'TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION',
      revision: name,
      percent: share,
    })),
  });
  reconcile(google, service);
  if (service.failure) throw new Error(service.failure);
  return revision;
}
