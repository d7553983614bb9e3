import { parse } from 'yaml';
import { baseOf, fleetOf } from '../support/inventory';
import { synthesize } from '../support/synth';
import { errors, pinned, web } from './support';

/** The tests' own defaults set reconciler_roles, which these take away. */
const unstated = (keys = {}, layers: any = {}) => ({
  ...web({ regions: ['us-east1'], standby: ['ops'], ...keys }),
  ...layers,
  defaults: { reconciler_roles: undefined, ...layers.defaults },
});
const modules = { a: pinned() };
const projectGrants = (fleet): any[] =>
  Object.values<any>(synthesize(fleet)).flatMap(({ resource }) =>
    Object.values(resource.google_project_iam_member ?? {}),
  );

test('a bare entry gets no role on the Google project, on its home or on a standby', () => {
  expect(projectGrants(fleetOf(unstated()))).toEqual([]);
});

describe('reconciler_roles', () => {
  test.each([{ modules }, { pipeline: 'external' }, { adopt: true }])(
    "must be set with %j, and the error's lines keep what a base has",
    (keys) => {
      const [error, ...others] = errors(unstated(keys));
      expect(others).toEqual([]);
      expect(error).toContain('No layer sets reconciler_roles for staging, production');
      const lines = parse([...error.matchAll(/"(.*?)"/g)].map(([, line]) => line).join('\n'));
      expect(lines).toEqual({ reconciler_roles: ['roles/run.developer'], standby_roles: ['roles/run.viewer'] });
      expect(fleetOf(unstated({ ...keys, ...lines }))).toEqual(baseOf(unstated(keys)));
    },
  );

  test.each([
    ['the workload', { reconciler_roles: [] }, {}],
    ['the workload, as null', { reconciler_roles: null }, {}],
    ['a tenant', { tenant: 't' }, { tenants: { t: { reconciler_roles: [] } } }],
    ['enforced', {}, { enforced: { reconciler_roles: [] } }],
  ])('may be empty in %s', (_, keys, layers) => {
    expect(projectGrants(fleetOf(unstated({ modules, ...keys }, layers)))).toEqual([]);
  });

  test('is needed only in the environments without a service', () => {
    const keys = { modules, standby: [], service: {}, environments: { staging: { service: null } } };
    expect(errors(unstated(keys))).toEqual([
      expect.stringMatching(
        /for staging, and.*add "reconciler_roles: \[roles\/run.developer\]" under its environments.staging\./,
      ),
    ]);
  });
});

describe('a custom role', () => {
  const role = 'projects/runway-staging/roles/deployer';

  test.each(['additional_roles', 'reconciler_roles', 'standby_roles'])('in %s holds only in its own project', (key) => {
    const everywhere = unstated({ [key]: [role] });
    expect(errors(everywhere)).toEqual([expect.stringContaining('but production is in runway-production')]);
    expect(baseOf(everywhere).workloads).toHaveLength(1);
    const granted = projectGrants(fleetOf(unstated({ environments: { staging: { [key]: [role] } } })));
    expect(granted).toMatchObject([{ project: 'runway-staging', role }]);
  });

  test('of the organization holds in every project', () => {
    expect(projectGrants(fleetOf(unstated({ additional_roles: ['organizations/1/roles/deployer'] })))).toHaveLength(2);
  });
});

test("the limit on a project's grants counts what is synthesized", () => {
  const keys = { project_id: 1, regions: ['us-east1'], service: {}, additional_roles: ['roles/pubsub.viewer'] };
  const moving = { deploy_from: 'ops', migrating_from: 'canonical', project_ids: { ops: 2 } };
  const services = (length: number) => ({
    platform: { environments: [{ name: 'live', google_project: 'runway-live' }] },
    inventory: Array.from({ length }, (_, n) => ({ name: `w${n}`, ...keys, ...moving })),
  });
  expect(projectGrants(fleetOf(services(1)))).toHaveLength(3);
  expect(fleetOf(services(500)).workloads).toHaveLength(500);
  expect(errors(services(501))).toEqual([expect.stringContaining('would have 1503 grants')]);
});
