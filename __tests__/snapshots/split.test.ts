import { TerraformLocal, TerraformOutput, TerraformResource } from 'cdktf';
import { differences } from '../../lib/snapshots/files';
import { blocksOf, splitByWorkload } from '../../lib/snapshots/split';
import { fleetOf } from '../support/inventory';
import { appOf } from '../support/synth';

function canonicalOf(inventory: object[], extend: (workload: any) => void = () => {}) {
  const stack = appOf(fleetOf({ inventory })).instances[0]!;
  stack.workloads.forEach(extend);
  stack.prepareStack();
  const { hcl } = stack.toHclTerraform();
  return { hcl, files: Object.fromEntries(splitByWorkload(hcl)) };
}

const web = { name: 'web', project_id: 101, members: ['zoe', 'alice'], groups: ['teams/web'] };
const api = { name: 'api', project_id: 102, members: ['bob', 'zoe'], groups: ['teams/api', 'teams/web'] };

test('a new workload adds its file and changes no other, whichever users and groups it shares', () => {
  const { files } = canonicalOf([api, web]);
  expect(files).toEqual({ ...canonicalOf([web]).files, 'api.tf': expect.stringContaining('"api__project"') });
  expect(files['_shared.tf']).toBe(canonicalOf([]).files['_shared.tf']);
  for (const file of ['web.tf', 'api.tf']) expect(files[file]).toContain('data "gitlab_user" "directory_user-zoe" {');
});

test('a new workload that uses resource types in another order changes no other file', () => {
  const service = { regions: ['us-east1'], service: {}, reconciler: { version: '1.1.0' } };
  const { files } = canonicalOf([
    { ...api, ...service, deploy_in_ops: true },
    { ...web, ...service },
  ]);
  expect(files).toMatchObject(canonicalOf([{ ...web, ...service }]).files);
});

test('every block of the stack is in some file', () => {
  const { hcl, files } = canonicalOf([api, web]);
  const headers = (text: string) => new Set(text.match(/^\w+( ".*")? \{$/gm));
  expect(headers(Object.values(files).join(''))).toEqual(headers(hcl));
  const unused = 'data "gitlab_user" "directory_user-carol" {\n  username = "carol"\n}\n';
  expect(splitByWorkload(unused)).toEqual(new Map([['_shared.tf', unused]]));
});

test("what the app's own code adds to a workload is in that workload's file, even text that looks like HCL", () => {
  const text = '}\n\nresource "a" "api__other" {\n  local = 1\n}\n';
  const extend = (workload: any) => {
    const own = new TerraformResource(workload, 'own', { terraformResourceType: 'terraform_data' });
    own.addOverride('input', text);
    own.cdktfStack.addOverride('moved', [{ from: 'terraform_data.earlier', to: 'terraform_data.web__own' }]);
    new TerraformLocal(workload, 'a-local-value-with-a-long-name', text);
    new TerraformOutput(workload, 'url', { value: 'https://example.com' });
  };
  const { files } = canonicalOf([web], extend);
  expect(Object.keys(files)).toEqual(['_shared.tf', 'web.tf']);
  expect(files['_shared.tf']).toBe(canonicalOf([]).files['_shared.tf']);
  expect(blocksOf(files['web.tf']!).filter((block) => block.includes(text))).toHaveLength(2);
  expect(files['web.tf']).toMatch(/^moved \{.*^output "web__url"/ms);
});

test.each([
  ['a.b_c-D', /^a\.b_c-D\.tf$/],
  ['9lives', /^9lives\.tf$/],
  ['shared', /^shared\.tf$/],
  ['aux', /^_aux-\w{8}\.tf$/],
  ['dns_override', /^_dns_override-\w{8}\.tf$/],
  ['a'.repeat(120), /^_a{100}-\w{8}\.tf$/],
])('the workload %s has a file that every checkout can hold', (name, file) => {
  const { files } = canonicalOf([{ name, project_id: 101 }]);
  expect(Object.keys(files)).toEqual(['_shared.tf', expect.stringMatching(file)]);
});

test('a change to many files shows the first ten differences, and names the rest', () => {
  const fleet = (hcl: string) => new Map(Array.from({ length: 11 }, (_, index) => [`ops/w${index}.tf`, hcl]));
  expect(differences(fleet('a\nb\n'), fleet('a\nc\n')).slice(-2)).toEqual([
    'ops/w9.tf differs:\n--- snapshot\n+++ now\n@@ -1,2 +1,2 @@\n a\n-b\n+c',
    'ops/w10.tf differs too.',
  ]);
});
