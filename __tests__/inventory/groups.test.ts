import { fleetOf } from '../support/inventory';
import { synthesize } from '../support/synth';

/** Each share's name, with the name of the lookup that it uses and the group that this finds. */
function sharesOf(groups: Record<string, string[]>) {
  const inventory = Object.entries(groups).map(([name, paths]) => ({ name, project_id: 1, groups: paths }));
  const { resource, data } = synthesize(fleetOf({ inventory })).canonical;
  return Object.entries<any>(resource.gitlab_project_share_group).map(([name, { group_id }]) => {
    const lookup = /gitlab_group\.([\w-]+)/.exec(group_id)![1];
    return { name, lookup, group: data.gitlab_group[lookup].full_path };
  });
}

test.each(['team--sre', 'team/sre'])('%s alone has the addresses that release 1.0.0 gave it', (group) => {
  expect(sharesOf({ web: [group] })).toEqual([
    { name: 'web__project__group-team---sre', lookup: 'directory_group-team---sre', group },
  ]);
});

test.each([
  ['team--sre', 'team/sre'],
  ['team/sre', 'team--sre'],
])('%s on one workload and %s on another each get their own group, at the released address', (first, second) => {
  expect(sharesOf({ api: [first], web: [second] })).toMatchObject([
    { name: 'api__project__group-team---sre', lookup: 'directory_group-team---sre', group: first },
    { name: 'web__project__group-team---sre', group: second },
  ]);
});

test('one workload may have every spelling, and the one with slashes keeps its address', () => {
  const groups = ['a--b--c', 'a--b/c', 'a/b--c', 'a/b/c', 'a---b', 'a-/b'];
  const shares = sharesOf({ web: groups });
  expect(shares.map(({ group }) => group).sort()).toEqual(groups.sort());
  expect(shares).toContainEqual(expect.objectContaining({ name: 'web__project__group-a---b---c', group: 'a/b/c' }));
});

test('a group is not taken for the deployments group', () => {
  const group = 'platform--runway/deployments';
  expect(sharesOf({ web: [group] })).toMatchObject([{ group }]);
});

test('members, roles, variables and grants that differ only in punctuation each get a resource', () => {
  const members = ['a.b', 'a-b', 'a--b', 'a---b', 'a_b', 'a__b', 'ab'];
  const roles = [
    'roles/a.b',
    'roles/a_b',
    'roles/a..b',
    ...['a', 'a.b', 'a_b'].map((id) => `projects/runway-staging/roles/${id}`),
  ];
  const accounts = ['a-b@p', 'a--b@p', 'a@b-p', 'a@b.p', 'a@b--p'].map((each) => `${each}.iam.gserviceaccount.com`);
  const modules = accounts.map((account, n) => [
    `m${n}`,
    { source: 'a/b/google', version: '1.0.0', impersonate: { account, grant: true } },
  ]);
  const workload = {
    name: 'web',
    project_id: 1,
    members,
    additional_roles: roles,
    modules: Object.fromEntries(modules),
    variables: { A: 'v', _A: 'v', A_: 'v', a: 'v', staging_A: 'v' },
    environments: { staging: { variables: { A: 'w', _A: 'w' } }, production: { enabled: false } },
  };
  const { resource, data } = synthesize(fleetOf({ inventory: [workload] })).canonical;
  const all = (named: any, key: string) => Object.values<any>(named).map((body) => body[key]);

  expect(all(data.gitlab_user, 'username').sort()).toEqual(members.sort());
  expect(new Set(all(resource.gitlab_project_membership, 'user_id')).size).toBe(members.length);
  expect(all(resource.google_project_iam_member, 'role')).toEqual(expect.arrayContaining(roles));
  expect(all(resource.gitlab_project_variable, 'value').filter((value) => /^[vw]$/.test(value))).toHaveLength(7);
  expect(all(resource.google_service_account_iam_member, 'service_account_id')).toEqual(
    expect.arrayContaining(accounts.map((account) => `projects/-/serviceAccounts/${account}`)),
  );
});
