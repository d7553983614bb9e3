import { parseAllDocuments } from 'yaml';
import { manifestOf } from '../../lib/generated/environment-file';
import { pipelineFile } from '../../lib/generated/pipeline-file';
import { readBaseInventory } from '../../lib/inventory/load';
import { admitJob } from '../../lib/reconcile/admission';
import { planPromotion, promotionEdits } from '../../lib/versions/promotion';
import { fleetOf, inventoryData, readFiles } from '../support/inventory';
import { errors, web } from './support';

const REPOSITORY = 'registry.example.com:5050/runway/reconciler';
const [image, newer] = ['a', 'b'].map((digit) => `${REPOSITORY}@sha256:${digit.repeat(64)}`);
const jobOf = (workload: any) => parseAllDocuments(pipelineFile(workload, 'canonical'))[1].toJS()['.staging'];

test.each([
  [{ version: '1.1.0+build.5' }, 'no registry allows the tag "1.1.0+build.5"'],
  [{ version: `1.1.0-${'a'.repeat(130)}` }, 'at most 128 characters'],
  [{ image: 'registry.example.com/Runway/reconciler' }, 'No registry allows the image'],
  [{ image: 'registry.example.com/runway-/reconciler' }, 'No registry allows the image'],
])('%j is refused, except in a base or where no pipeline names it', (reconciler, words) => {
  expect(errors(web({ reconciler }))).toEqual([expect.stringContaining(words)]);
  const { files, fleet } = readFiles({ 'i.json': inventoryData(web({ reconciler, pipeline: 'external' })) });
  const managed = files.map((file) => ({
    ...file,
    bytes: Buffer.from(String(file.bytes).replace('external', 'managed')),
  }));
  expect(readBaseInventory(managed).fleet.workloads[0].environments).toEqual(fleet.workloads[0].environments);
});

test("the reference handler's tag is checked too", () => {
  const defaults = { reconciler: { image: REPOSITORY, version: '1.1.0+5' } };
  expect(errors({ defaults, clusters: { c: {} }, inventory: [] })).toEqual([expect.stringContaining('the tag')]);
});

describe('a reconciler pinned by digest', () => {
  test.each([image, image.replace('@', ':1.1.0@')])('%s is what jobs and the reference handler pull', (pin) => {
    const reconciler = { image: pin, version: '1.1.0+build.5' };
    const { workloads, platform } = fleetOf({ defaults: { reconciler }, clusters: { c: {} } });
    expect(workloads[0].environments[0].reconciler).toEqual(reconciler);
    expect(jobOf(workloads[0]).image).toBe(pin);
    expect(platform.instances[0].referenceHandler).toEqual({ image: pin });
  });

  test('is admitted, and another digest is not', () => {
    const [workload] = fleetOf(web({ reconciler: { image } })).workloads;
    const manifest = manifestOf(workload, workload.environments[0], 'canonical');
    const admit = (running: string) => admitJob(manifest, { RUNWAY_CI_DEPLOY_ENV: 'canonical', CI_JOB_IMAGE: running });
    expect(() => admit(image)).not.toThrow();
    expect(() => admit(newer)).toThrow(`${image} is pinned`);
  });

  test('must be whole', () => {
    expect(errors(web({ reconciler: { image: image.slice(0, -1) } }))).toEqual([expect.stringContaining('64 digits')]);
  });

  test('cannot be upgraded by its version alone', () => {
    const environments = { staging: { reconciler: { version: '1.2.0' } } };
    expect(errors(web({ reconciler: { image }, environments }))).toEqual([
      expect.stringContaining('The digest decides what runs'),
    ]);
  });

  test('is promoted with its version', () => {
    const environments = { staging: { reconciler: { image: newer, version: '1.2.0' } } };
    const { fleet, draft } = readFiles({ 'i.json': inventoryData(web({ reconciler: { image }, environments })) });
    expect(promotionEdits(planPromotion(fleet.workloads[0], 'production'), draft)).toEqual([
      { path: ['environments', 'production', 'reconciler', 'version'], value: '1.2.0' },
      { path: ['environments', 'production', 'reconciler', 'image'], value: newer },
    ]);
  });
});
