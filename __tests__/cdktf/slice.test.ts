import { RepositoryFile } from '@cdktf/provider-gitlab/lib/repository-file';
import { DataResource, TerraformLocal, TerraformOutput } from 'cdktf';
import fc from 'fast-check';
import { addressOf, decodeStackState, encodeStackState } from '../../lib/backend/stack-state';
import { hasOwnResources } from '../../lib/cdktf/instance-stack';
import { runnable, sliceOf, withResult } from '../../lib/cdktf/slice';
import { partsOfMembers } from '../../lib/terraform/json-parts';
import { blocksIn } from '../../lib/terraform/references';
import { fleetOf } from '../support/inventory';
import { appOf, resourcesOf, synthesize } from '../support/synth';

const fleet = fleetOf({
  inventory: [
    { name: 'api', project_id: 1, members: ['alice'] },
    {
      name: 'web',
      project_id: 1,
      variables: { TEXT: 'gitlab_project.api__project ${gitlab_project.api__project.id}' },
    },
  ],
});
const { canonical } = synthesize(fleet);

function resourceAt(address: string, attributes = {}) {
  const [type, name] = address.replace(/^data\./, '').split('.');
  return { mode: address.startsWith('data.') ? 'data' : 'managed', type, name, instances: [{ attributes }] };
}
const stateOf = (...addresses: string[]): any => ({
  serial: 1,
  outputs: {},
  resources: addresses.map((each) => resourceAt(each)),
});
const slice = (config: any, workloads: string[], state = stateOf(), complete = false) =>
  sliceOf({ instance: 'canonical', config, state }, { workloads: new Set(workloads), complete });
const addressesIn = (config: any) => [...blocksIn(config).keys()];

function extended(extend: (stack: any) => void) {
  const [stack] = appOf(fleet).instances;
  extend(stack);
  stack!.prepareStack();
  return JSON.parse(JSON.stringify(stack!.toTerraform()));
}

describe('a slice', () => {
  it("has a workload's resources as the whole stack has them, and neither another's nor the users that only those name", () => {
    const { config } = slice(canonical, ['web']);
    const wanted = Object.entries(resourcesOf(canonical)).filter(([address]) => !/\.(api__|platform_)/.test(address));
    expect(resourcesOf(config)).toEqual(Object.fromEntries(wanted));
    expect([canonical, config].map(({ data }) => 'gitlab_user' in data)).toEqual([true, false]);
    expect(resourcesOf(slice(synthesize(fleet, {}, { only: ['web'] }).canonical, ['web']).config)).toEqual(
      resourcesOf(config),
    );
  });

  it('keeps of the state what is shared and what the workload no longer declares, and no similar name', () => {
    const names = ['web__old', 'web-2__project', 'web--x__project', 'cluster-handler'].map(
      (name) => `gitlab_project.${name}`,
    );
    expect(slice(canonical, ['web'], stateOf(...names)).state.resources.map(addressOf)).toEqual([names[0], names[3]]);
  });

  it('runs without the guards, and imports only what it declares', () => {
    const imports = ['web', 'api'].map((name) => ({ to: `gitlab_project.${name}__project`, id: '1' }));
    const config = runnable(slice(canonical, ['web']), { revisions: { web: 4 }, imports });
    expect([config.data!.external, config.output]).toEqual([undefined, undefined]);
    expect(config).toMatchObject({ import: [imports[0]], locals: { runway_revisions: { web: 4 } } });
  });

  it('leaves out what the app has added only if that refers to a workload which is left out, however indirectly', () => {
    const config = extended((stack) => {
      const [api, web] = stack.workloads.map(({ deploymentProject }) => deploymentProject.project);
      const local = new TerraformLocal(stack, 'id', api.id);
      const first = new DataResource(stack, 'first', { input: { id: local.asString } });
      new DataResource(stack, 'second', { dependsOn: [first] });
      new TerraformOutput(stack, 'of-api', { value: first.id });
      new TerraformOutput(stack, 'of-web', { value: web.id });
    });
    const state = { ...stateOf('terraform_data.first'), outputs: { 'of-api': { value: 1 } } };
    const part = slice(config, ['web'], state);
    expect(addressesIn(part.config).filter((each) => !addressesIn(canonical).includes(each))).toEqual([
      'output.of-web',
    ]);
    expect(withResult(state, part, part.state, true)).toMatchObject(state);
  });
});

describe("the app's own resources", () => {
  const hasOwn = (config: any, state = stateOf()) => hasOwnResources({ instance: 'canonical', config, state });

  it.each(['platform_alerts', 'identity_audit', 'cluster-handler-extra', 'runway_mine'])(
    'include %s, declared or dropped',
    (name) => {
      expect(hasOwn(extended((stack) => new DataResource(stack, 'mine').overrideLogicalId(name)))).toBe(true);
      expect(hasOwn(canonical, stateOf(`terraform_data.${name}`))).toBe(true);
    },
  );

  it('do not include one in a workload, whose revision waits for it', () => {
    const file = { project: '1', branch: 'main', filePath: 'a', content: '', commitMessage: 'a', encoding: 'text' };
    const config = extended((stack) => new RepositoryFile(stack.workloads[1], 'owners', file));
    expect(config.resource.terraform_data['web__runway-revision'].depends_on).toContain(
      'gitlab_repository_file.web__owners',
    );
    expect(hasOwn(config)).toBe(false);
  });
});

describe("a slice's result", () => {
  const OTHER =
    '{ "mode":"managed", "type":"t", "name":"api__big", "instances":[{"attributes":{"id":9007199254740993,"text":"\\u00e9 ]}\\\\"}}] }';
  const own = [resourceAt('t.web__old'), resourceAt('terraform_data.web__runway-revision', { input: 1 })];
  const text = `{"version":4,"serial":7,"lineage":"kept","resources":[${OTHER},${own.map((each) => JSON.stringify(each))}]}`;
  const stored = decodeStackState(Buffer.from(text), 'canonical');
  const result: any = {
    outputs: {},
    resources: [resourceAt('t.web__new'), resourceAt('terraform_data.web__runway-revision', { input: 2 })],
  };

  it.each([
    [true, 2],
    [false, 1],
  ])('goes back among the same bytes, and when confirmed is %s, has revision %i', (confirmed, revision) => {
    const merged = encodeStackState(
      withResult(stored, slice(canonical, ['web'], stored), result, confirmed),
    ).toString();
    expect(merged).toContain(OTHER);
    expect(JSON.parse(merged)).toMatchObject({
      lineage: 'kept',
      resources: [{ name: 'api__big' }, { instances: [{ attributes: { input: revision } }] }, { name: 'web__new' }],
    });
  });
});

it('splits any JSON list or object into the texts of its parts', () => {
  const spacing = fc.constantFrom(0, 2, '\t');
  const parsed = (bytes: Buffer) => JSON.stringify(JSON.parse(bytes.toString()));
  fc.assert(
    fc.property(
      fc.array(fc.unicodeJsonValue()),
      fc.dictionary(fc.string(), fc.jsonValue()),
      spacing,
      (list, object, space) => {
        const parts = partsOfMembers(
          Buffer.from(JSON.stringify({ before: 'a:[', list, count: 1, object }, null, space)),
        );
        const texts = (values: unknown[]) => values.map((value) => JSON.stringify(value));
        expect(parts.get('list')!.map(parsed)).toEqual(texts(list));
        expect(parts.get('object')!.map(parsed)).toEqual(texts(Object.entries(object).flat()));
      },
    ),
  );
});
