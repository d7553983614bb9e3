import { execSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RepositoryFile } from '@cdktf/provider-gitlab/lib/repository-file';
import { TerraformOutput } from 'cdktf';
import { codeDigest } from '../../lib/cdktf/code-digest';
import { isSeparable, narrow } from '../../lib/cdktf/narrowing';
import { declaredIn } from '../../lib/terraform/config';
import { fleetOf } from '../support/inventory';
import { appOf, synthesize } from '../support/synth';
import { scratchFolder } from '../support/world';

const fleet = fleetOf({ inventory: ['api', 'web'].map((name) => ({ name, project_id: 1 })) });
const stateOf = (...addresses: string[]): any => ({
  outputs: {},
  resources: addresses.map((address) => ({
    mode: 'managed',
    type: address.split('.')[0],
    name: address.split('.')[1],
  })),
});
const scope = (workloads: string[], complete = false) => ({
  workloads: new Set(workloads),
  shared: complete,
  complete,
});

function extended(extend: (stack: any) => void) {
  const [stack] = appOf(fleet).instances;
  extend(stack);
  stack.prepareStack();
  return JSON.parse(JSON.stringify(stack.toTerraform()));
}

describe('narrowing a stack', () => {
  const { canonical } = synthesize(fleet);

  it('leaves a whole one without targets', () => {
    expect(narrow(canonical, stateOf(), scope(['api', 'web'], true)).targets).toBeUndefined();
  });

  it("targets the guards, the workload's revision and what it no longer declares, and nothing of the others", () => {
    const state = stateOf('gitlab_project_variable.web__project__var-OLD', 'gitlab_project.gone__project');
    const { config, targets } = narrow(canonical, state, scope(['web']));
    expect(targets).toEqual([
      'data.external.runway_guards',
      'terraform_data.web__runway-revision',
      'gitlab_project_variable.web__project__var-OLD',
    ]);
    expect([...declaredIn(config).keys()].filter((address) => address.includes('api__'))).toEqual([]);
  });

  it.each([
    ['some workloads', canonical, ['web']],
    [
      'a partial synthesis, even if the state has no other workload',
      synthesize(fleet, { RUNWAY_PLAN_ONLY: 'web' }).canonical,
      ['web'],
    ],
  ])('gives the configuration for %s a program that fails any plan without targets', (_, config, workloads) => {
    const { program }: any = narrow(config, stateOf(), scope(workloads, true)).config.data!.external.runway_partial;
    expect(() => execSync(`${program[0]} -`, { input: program[2], stdio: 'pipe' })).toThrow(/would destroy the rest/);
  });

  it("has a workload's revision wait for a resource that the app added to it", () => {
    const file = { project: '1', branch: 'main', filePath: 'a', content: '', commitMessage: 'a', encoding: 'text' };
    const config = extended((stack) => new RepositoryFile(stack.workloads[1], 'owners', file));
    expect(config.resource.terraform_data['web__runway-revision'].depends_on).toContain(
      'gitlab_repository_file.web__owners',
    );
    expect(isSeparable(config, stateOf())).toBe(true);
  });

  it('keeps every workload in the configuration when an output of the app may refer to any', () => {
    const config = extended(
      (stack) => new TerraformOutput(stack, 'id', { value: stack.workloads[0].deploymentProject.project.id }),
    );
    expect(isSeparable(config, stateOf())).toBe(false);
    const narrowed = narrow(config, stateOf(), scope(['web']));
    expect([
      declaredIn(narrowed.config).has('gitlab_project.api__project'),
      narrowed.targets!.join().includes('api__'),
    ]).toEqual([true, false]);
  });
});

describe('the digest of the code', () => {
  const cwd = scratchFolder();
  afterAll(() => rmSync(cwd, { recursive: true }));

  it.each([
    ['main.ts', true],
    ['package-lock.json', true],
    ['owners.yaml', true],
    ['inventory/workloads.yaml', false],
    ['README.md', false],
    ['test/__snapshots__/ops.tf', false],
  ])('after %s is committed, has changed: %s', async (file, changes) => {
    const before = await codeDigest({ cwd, env: process.env });
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), 'text');
    execSync('git init -q && git add .', { cwd });
    expect((await codeDigest({ cwd, env: process.env })) !== before).toBe(changes);
  });
});
