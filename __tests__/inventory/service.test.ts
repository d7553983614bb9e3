import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { exportsSecretId, secretId, SERVICE_OUTPUTS, serviceId } from '../../lib/fleet/service-names';
import { templatePath } from '../../lib/support/package';
import { fleetOf, inventoryData, problemsIn, readFiles } from '../support/inventory';
import { errors, pinned, warnings, web } from './support';

const defaults = { reconciler: { image: 'registry.example.com/reconciler', version: '1.1.0' }, regions: ['us-east1'] };
const withService = (service: any, more: any = {}) => ({ defaults, ...web({ service, ...more }) });
const staging = (overrides: any) => fleetOf(overrides).workloads.at(-1)!.environments[0]!;
const limits = (cpu: unknown, memory: unknown) => ({ resources: { limits: { cpu, memory } } });

describe('a service', () => {
  it('needs nothing but a region, and leaves the reconciler one role on the project', () => {
    expect(staging(withService({}))).toMatchObject({
      reconcilerRoles: ['projects/runway-staging/roles/runwayPollOperations'],
      standbyRoles: [],
      service: {
        public: false,
        strategy: 'expedited',
        steps: [100],
        container: { container_port: 8080, resources: { limits: { cpu: '1000m', memory: '512Mi' } } },
      },
    });
  });

  it('has no role where a stronger layer takes the service away, and written roles everywhere', () => {
    const off = withService({}, { environments: { staging: { service: null } } });
    expect(staging(off).service).toBeUndefined();
    expect(staging(off).reconcilerRoles).toEqual([]);
    expect(staging(withService({}, { reconciler_roles: ['roles/dns.admin'] })).reconcilerRoles).toHaveLength(2);
  });

  it("takes the values that Runway's manifests have, and keeps variables as they are written", () => {
    const text = stringify(inventoryData(withService('SERVICE'))).replace(
      'SERVICE',
      `{ request_timeout: 3600, resources: { limits: { cpu: 2000m, memory: 8G }, startup_cpu_boost: true },
        execution_environment: EXECUTION_ENVIRONMENT_GEN2, liveness_probe: { path: /live, timeout_seconds: 30 },
        deployment: { strategy: regional_rollout }, env: { RATE: 1.10, ZIP: 007, ON: true, JSON: '{"a": 1}' } }`,
    );
    const { service } = readFiles({ 'i.yaml': text }).fleet.workloads[0].environments[0];
    expect(service.env).toEqual({ RATE: '1.10', ZIP: '007', ON: 'true', JSON: '{"a": 1}' });
    expect(service.steps).toEqual([5, 25, 50, 75, 100]);
    expect(service.container.liveness_probe).toMatchObject({ timeout_seconds: 30, period_seconds: 30 });
  });

  it.each<[any, RegExp, any]>([
    [limits('3', '1Gi'), /"cpu" is "3".*Write 1, 2, 4, 6 or 8/, limits('4', '2Gi')],
    [limits(1, '512MB'), /"memory" is "512MB".*in Mi, Gi, M or G/, limits(1, '512Mi')],
    [limits(1, '512m'), /"memory" is "512m"/, limits(1, '512M')],
    [limits('1000m', '8G'), /Set resources.limits.cpu to 2,/, limits(2, '8G')],
    [limits(4, '1Gi'), /Set resources.limits.memory to 2Gi/, limits(4, '2Gi')],
    [
      { ...limits('500m', '1Gi'), scalability: { max_instance_request_concurrency: 5 } },
      /Set it to 1/,
      limits('500m', '1Gi'),
    ],
    [
      { ...limits(1, '256Mi'), execution_environment: 'EXECUTION_ENVIRONMENT_GEN2' },
      /second generation/,
      limits(1, '256Mi'),
    ],
    [
      { scalability: { min_instances: 101 } },
      /Set max_instances to 101/,
      { scalability: { min_instances: 101, max_instances: 101 } },
    ],
    [{ port: 80 }, /service.container_port/, { container_port: 80 }],
    [{ cpu: 2 }, /service.resources.limits.cpu/, { resources: { limits: { cpu: 2 } } }],
    [{ env: { PORT: 80 } }, /Cloud Run itself sets PORT \(from container_port\)/, { container_port: 80 }],
    [{ secrets: ['K_SERVICE'] }, /Item 1 of "secrets"/, { secrets: ['SERVICE'] }],
    [{ secrets: ['A'], env: { A: 'x' } }, /both a variable and a secret/, { secrets: ['A'] }],
    [{ env: { A: { b: 1 } } }, /A is a map. Put JSON in quotes/, { env: { A: '{"b":1}' } }],
    [{ env: { A: [1] } }, /Put it in quotes/, { env: { A: '[1]' } }],
    [{ env: { A: { $value: null } } }, /Write "" for an empty value/, { env: { A: '' } }],
    [{ env: { A: { $output: 'db.host' } } }, /no module db/, { env: { A: { $runway: 'environment' } } }],
    [{ env: { A: { $output: 'service.urls' } } }, /service → service/, {}],
    [
      { startup_probe: { timeout_seconds: 9, period_seconds: 5 } },
      /Set period_seconds to 9/,
      { startup_probe: { timeout_seconds: 9, period_seconds: 9 } },
    ],
    [
      { startup_probe: { failure_threshold: 61 } },
      /Set failure_threshold to 60/,
      { startup_probe: { failure_threshold: 60 } },
    ],
    [
      { deployment: { rollout_traffic_percentages: [50, 25, 100] } },
      /higher than the one before, and the last 100/,
      { deployment: { rollout_traffic_percentages: [25, 100] } },
    ],
    [{ deployment: { rollout_traffic_percentages: [25] } }, /and the last 100/, {}],
    [{ vpc_access: { enabled: true } }, /names no network/, { vpc_access: { enabled: true, network: 'shared' } }],
    [{ regions: ['us-east1'] }, /Move it out of "service"/, {}],
    [{ load_balancing: {} }, /Deploy a load balancer under "modules"/, {}],
  ])('refuses %j with a fix that works', (wrong, message, fixed) => {
    expect(errors(withService(wrong))[0]).toMatch(message);
    expect(warnings(withService(fixed))).toEqual([]);
  });

  it.each(['us-east-1', 'us-east1-b', 'us-eats1', 'us-east'])('names the line of the region %s', (region) => {
    const text = stringify(inventoryData(withService({}, { regions: ['europe-west1', region] })));
    const line = text.split('\n').findIndex((each) => each.endsWith(`- ${region}`)) + 1;
    expect(problemsIn({ 'i.yaml': text })).toMatchObject([{ line, fix: 'Did you mean "us-east1"?' }]);
  });

  it('only warns of a region that may be new, and leaves the regions of other workloads alone', () => {
    expect(warnings(withService({}, { regions: ['europe-west15'] }))).toEqual([expect.stringMatching(/new region/)]);
    expect(warnings(web({ regions: ['us-east-1'] }))).toEqual([]);
  });

  it.each<[any, RegExp]>([
    [{ regions: [] }, /has no region in/],
    [{ pipeline: 'external' }, /Set "pipeline: managed"/],
    [{ modules: { service: pinned() } }, /the module name service is taken/],
  ])('cannot go with %j', (more, message) => expect(errors(withService({}, more))[0]).toMatch(message));

  it('has ids that Google accepts, whatever the names, and that stay as they are', () => {
    const names = ['web', 'Web', 'w.e_b', '9lives', 'x'.repeat(60), `${'x'.repeat(60)}y`, `1${'x'.repeat(22)}-yy`];
    const ids = names.map((name) => serviceId(name, 'production-eu-and-more'));
    expect(new Set(ids).size).toBe(names.length);
    for (const id of ids) expect(id).toMatch(/^[a-z][a-z0-9-]{0,44}[a-z0-9]$/);
    expect([secretId('web', 'staging', 'API_KEY'), exportsSecretId('web', 'staging')]).toMatchInlineSnapshot(`
     [
       "web-staging-4q2ed359_API_KEY",
       "web-staging-4q2ed359-exports",
     ]
    `);
  });
});

describe('exports', () => {
  const fleet = (network: any, reference: unknown = 'net.work.vpc_id', more: any = {}) => ({
    defaults,
    inventory: [
      { name: 'net.work', project_id: 2, modules: { vpc: pinned() }, exports: { vpc_id: 'vpc.id' }, ...network },
      { name: 'web', project_id: 1, service: { env: { VPC: { $import: reference } } }, ...more },
    ],
  });

  it("are read from the publisher's Google project, in the same environment", () => {
    const secret = `projects/shared-network/secrets/${exportsSecretId('net.work', 'staging')}`;
    expect(staging(fleet({ google_project: 'shared-network' })).imports).toEqual([
      { workload: 'net.work', secret, names: ['vpc_id'] },
    ]);
  });

  it.each<[string, any, RegExp]>([
    ['removed while in use', fleet({ exports: {} }), /does not export "vpc_id".*remove this import first/],
    ['misspelt', fleet({}, 'net.work.vpcid'), /Did you mean "vpc_id"/],
    ['of no workload', fleet({}, 'network.vpc_id'), /Did you mean "net.work"/],
    ['not named in full', fleet({}, 'vpc_id'), /Write WORKLOAD.NAME/],
    [
      'missing in an environment',
      fleet({ environments: { staging: { enabled: false } } }),
      /has no environment staging/,
    ],
    ['about to be destroyed', fleet({ retiring: true }), /net.work is retiring/],
    ['of no module', fleet({ exports: { vpc_id: 'vcp.id' } }), /no module vcp/],
    [
      'imported by their publisher',
      fleet({}, 'web.urls', { exports: { urls: 'service.urls' } }),
      /imports from itself/,
    ],
    [
      'in a circle',
      fleet({ modules: { vpc: pinned({ inputs: { a: { $import: 'web.urls' } } }) } }, undefined, {
        exports: { urls: 'service.urls' },
      }),
      /net.work → web → net.work/,
    ],
  ])('are refused when %s', (_, overrides, message) => expect(errors(overrides)[0]).toMatch(message));
});

describe('tenants in one Google project', () => {
  const shared = (a: any, b: any) => ({
    defaults,
    tenants: { a: {}, b: {} },
    inventory: [
      { name: 'one', project_id: 1, tenant: 'a', ...a },
      { name: 'two', project_id: 2, tenant: 'b', ...b },
    ],
  });

  it('get a warning when one can write to all of it', () => {
    expect(warnings(shared({ service: {} }, { reconciler_roles: ['roles/run.developer'] }))).toEqual([
      expect.stringMatching(/runway-production is shared by a and b, and two has roles\/run.developer/),
      expect.stringMatching(/runway-staging is shared/),
    ]);
  });

  it('get none with services, with roles that only read, or with projects of their own', () => {
    expect(warnings(shared({ service: {} }, { service: {}, additional_roles: ['roles/pubsub.viewer'] }))).toEqual([]);
    expect(warnings(shared({}, { google_project: 'tenant-b', reconciler_roles: ['roles/run.developer'] }))).toEqual([]);
  });
});

describe("a check of a path on the service's URL", () => {
  const checks = [{ url: '/health?deep=1' }];

  it('is taken for a public service', () => {
    expect(staging(withService({ public: true }, { checks })).checks).toEqual([{ url: '/health?deep=1', status: 200 }]);
  });

  it.each([
    [withService({}, { checks }), 'that service is not public'],
    [web({ checks }), 'there is no service'],
    [withService({ public: true }, { checks: [{ url: '//web.example.com/' }] }), 'or like /health'],
    [withService({ public: true }, { checks: [{ url: 'health' }] }), 'or like /health'],
  ])('is refused where it could not pass (%#)', (inventory, message) => {
    expect(errors(inventory).join()).toContain(message);
  });
});

describe("the service's outputs", () => {
  it('are those of the bundled module', () => {
    const declared = readFileSync(templatePath('modules', 'service', 'outputs.tf'), 'utf8').matchAll(
      /^output "(\w+)"/gm,
    );
    expect([...declared].map(([, name]) => name)).toEqual(SERVICE_OUTPUTS);
  });

  it.each([
    [{ exports: { url: 'service.url' } }],
    [
      {
        modules: {
          dns: {
            source: 'example.com/team/dns/google',
            version: '1.0.0',
            inputs: { to: { $output: 'service.url["us-east1"]' } },
          },
        },
      },
    ],
  ])('are checked for typos (%#)', (more) => {
    expect(errors(withService({}, more)).join()).toMatch(/no output "url"[^]*Did you mean "urls"/);
  });
});
