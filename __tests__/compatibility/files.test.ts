import { readdirSync, readFileSync } from 'node:fs';
import type { Fleet } from '../../lib/fleet/fleet';
import { environmentFile, environmentFilePath, manifestOf } from '../../lib/generated/environment-file';
import { PIPELINE_FILE, pipelineFile } from '../../lib/generated/pipeline-file';
import { loadBaseInventory, loadInventory } from '../../lib/inventory/load';
import { admitState } from '../../lib/reconcile/admission';
import { requestOf } from '../../lib/reconcile/pipeline';
import { recordText, startedRecord } from '../../lib/reconcile/record';
import { stateFacts } from '../../lib/reconcile/state';
import { passedWithImage } from '../reconcile/fixtures';
import { readFiles } from '../support/inventory';

/* Each release's folder holds an inventory, and what that release's own code wrote for it. */
const fixture = (release: string, file: string) => `${__dirname}/../fixtures/release-${release}/${file}`;

function writtenBy(release: string): Record<string, string> {
  const files = readdirSync(fixture(release, 'written'), { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.(json|yml)$/.test(file))
    .map((file) => [file, readFileSync(fixture(release, `written/${file}`), 'utf8')]);
  return Object.fromEntries(files);
}

function writtenToday({ workloads }: Fleet, { pipelines }: { pipelines: boolean }): Record<string, string> {
  const files = workloads.flatMap((workload) =>
    workload.placements.flatMap(({ instance }) =>
      [
        ...(pipelines ? [[PIPELINE_FILE, pipelineFile(workload, instance)]] : []),
        ...workload.environments.map((each) => [
          environmentFilePath(each.name),
          environmentFile(workload, each, instance),
        ]),
      ].map(([file, text]) => [`${instance}/${workload.name}/${file}`, text]),
    ),
  );
  return Object.fromEntries(files);
}

test('an inventory of 1.1.0 is still valid, and changes no environment file or pipeline', () => {
  const { fleet, warnings } = loadInventory(fixture('1.1.0', 'inventory.yaml'));
  expect(warnings).toEqual([]);
  expect(writtenToday(fleet, { pipelines: true })).toEqual(writtenBy('1.1.0'));
});

test('an inventory of 1.0.0 opens as a base, with the environment files that it had', () => {
  const { fleet } = loadBaseInventory(fixture('1.0.0', 'inventory.yaml'));
  expect(writtenToday(fleet, { pipelines: false })).toEqual(writtenBy('1.0.0'));
});

describe("a state with reconciler 1.0.0's record", () => {
  const records = JSON.parse(readFileSync(fixture('1.0.0', 'records.json'), 'utf8'));
  const factsOf = (value: string) =>
    stateFacts(Buffer.from(JSON.stringify({ version: 4, serial: 3, outputs: { runway: { value } } })), 'the state');

  test.each(['passed', 'deploying', 'held'])('opens whole: %s', (kind) => {
    expect(recordText(factsOf(records[kind]).record!)).toBe(records[kind]);
  });

  test('takes the next deployment, which keeps the image and the versions that passed', () => {
    const upgraded = readFileSync(fixture('1.0.0', 'inventory.yaml'), 'utf8').replace(
      'version: 1.0.0 }',
      'version: 1.1.0 }\n  reconciler_roles: []',
    );
    const web = readFiles({ 'i.yaml': upgraded }).fleet.workloads[1]!;
    const manifest = manifestOf(web, web.environments[1]!, 'canonical');
    const facts = factsOf(records.passed);
    admitState(manifest, facts, {});
    const request = requestOf({ manifest, file: '{}', env: { CI_PIPELINE_ID: '2' } }, 'web:2', new Date());
    const started = startedRecord(manifest, { image: 'web:2' }, facts.record, [], request);
    expect(passedWithImage(started, manifest, request)).toMatchObject({
      passedImages: ['web:2', 'web:1'],
      reconciler: { passed: ['1.1.0', '1.0.0'] },
      modules: { app: { passed: ['v1.4.0+build.7'] } },
    });
  });
});
