import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isUsedByPlatform, PROVISIONED_VARIABLES } from '../../lib/fleet/reserved-variables';
import { fleetOf } from '../support/inventory';
import { synthesize } from '../support/synth';
import { errors, pinned, warnings, web } from './support';

const withInput = (x: unknown) => web({ modules: { a: pinned({ inputs: { x } }) } });

test.each([
  [web({ runway_service_id: 'web' }), 'Write it as the workload\'s "name"'],
  [web({ gcp_project_group: 'cells' }), 'Write "tenant: NAME"'],
  [web({ exclude_name_suffix: true }), 'with no suffix'],
  [{ gcp_project_groups: [] }, 'under "tenants"'],
  [{ networks: {} }, 'under "modules"'],
  [web({ toString: 1 }), 'Choose from'],
  [web({ regions: ['us-east1'], service: { readiness_probe: {} } }), 'Write it as "startup_probe"'],
  [web({ regions: ['us-east1'], service: { readinessProbe: {} } }), 'Write it as "startup_probe"'],
  [web({ regions: ['us-east1'], service: { livenes_probe: {} } }), 'Did you mean "liveness_probe"?'],
  [web({ migrating_to: 'ops' }), 'Choose from'],
  [web({ reconcilerRoles: [] }), 'Did you mean "reconciler_roles"?'],
  [
    { platform: { state: { type: 'LOCAL' } } },
    '"type" is "LOCAL", which is not a state backend. Did you mean "local"?',
  ],
  [{ platform: { state: { type: 'gsc', bucket: 'b' } } }, 'Did you mean "gcs"?'],
  [{ platform: { state: { folder: 'state' } } }, '"type" is missing'],
  [web({ pipeline: 'External' }), 'Did you mean "external"?'],
  [{ clusters: { c: { management: 'helm' } } }, 'Choose from: runway, manual, pipeline.'],
])('case %#: the error says what to write', (overrides, words) => {
  expect(errors(overrides)).toEqual([expect.stringContaining(words)]);
});

test.each([
  [withInput({ $ouput: 'a.b' }), 'Did you mean "$output"?'],
  [withInput([{ y: { $rnuway: 'image' } }]), 'Did you mean "$runway"?'],
  [withInput({ $secret: 'X' }), "Pass the secret's name"],
  [withInput({ $env: 'X' }), 'A reference is {'],
  [
    { clusters: { c: { apps: { a: { chart: 'runway-app', version: '1.1.0', values: { x: { $output: 'a.b' } } } } } } },
    'means nothing in chart values',
  ],
  [web({ variables: { DESCRIPTION: null } }), 'Write "" for an empty variable'],
  [{ defaults: { environments: { staging: { variables: { A: null } } } } }, 'variables.A has no value'],
  [web({ approval: null }), 'approval has no value'],
  [{ ...web({ modules: { stroage: null } }), defaults: { modules: { storage: pinned() } } }, 'check its spelling'],
  [withInput(null), "The module's default applies"],
])('case %#: what would be dropped or passed on silently gets one warning', (overrides, words) => {
  expect(warnings(overrides)).toEqual([expect.stringContaining(words)]);
});

test.each([
  withInput({ $schema: 'x', items: [null, { $ref: '#' }], image: { $runway: 'image' } }),
  { ...web({ variables: { A: null } }), defaults: { environments: { production: { variables: { A: '1' } } } } },
  web({ reconciler_roles: null }),
  { enforced: { variables: { DEBUG: null } } },
])('case %#: data, and a null with a purpose, get none', (overrides) => expect(warnings(overrides)).toEqual([]));

describe('reserved variables', () => {
  const variables = { CI_DEBUG_TRACE: 'false', RUNWAY_DEPLOY_HOST: 'ops.example.com', TF_HTTP_RETRY_MAX: '5' };

  test.each([{ pipeline: 'external' }, { adopt: true }])(
    'with %j, keys that the platform does not use are free',
    (how) => {
      const [workload] = fleetOf(web({ ...how, variables })).workloads;
      expect(workload.variables.map(({ key }) => key)).toEqual(Object.keys(variables));
      expect(errors(web({ ...how, variables: { RUNWAY_CI_DEPLOY_ENV: 'ops' } }))).toEqual([
        expect.stringContaining('reserved'),
      ]);
    },
  );

  test('a managed pipeline cannot get them from a shared layer', () => {
    expect(errors({ defaults: { variables } })).toEqual(Array(3).fill(expect.stringContaining('pipeline: external')));
  });

  test('are all that the provisioner sets', () => {
    const set = Object.values<any>(synthesize(fleetOf()).canonical.resource.gitlab_project_variable);
    expect(new Set(set.map(({ key }) => key))).toEqual(new Set(PROVISIONED_VARIABLES));
  });

  test('and all that the reconciler names', () => {
    const folder = join(__dirname, '../../lib');
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
      /^(reconcile|generated)\/(?!handler).*\.ts$/.test(file),
    );
    const named = files.flatMap(
      (file) => readFileSync(join(folder, file), 'utf8').match(/\b(RUNWAY|CI|TF_HTTP)_[A-Z]\w+/g) ?? [],
    );
    expect(named).toContain('RUNWAY_IMAGE');
    expect(named.filter((key) => !isUsedByPlatform(key))).toEqual([]);
  });
});
