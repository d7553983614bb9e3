import { requestOf } from '../../lib/reconcile/pipeline';
import {
  failedRecord,
  passedImagesOf,
  recordSchema,
  recordText,
  recordWithRefusal,
  startedRecord,
} from '../../lib/reconcile/record';
import { db, manifestWith, passedWithImage } from './fixtures';

const manifest = manifestWith({ modules: { db: db('v1.0.0', { inputs: { image: { $runway: 'image' } } }) } });
const day = (number: number) => new Date(Date.UTC(2030, 0, number));
const request = (id: number, image?: string, env = {}, now = day(id)) =>
  requestOf({ manifest, file: '{}', env: { CI_PIPELINE_ID: String(id), ...env } }, image, now);
const start = (previous, asked) =>
  startedRecord(manifest, { image: asked.image ?? previous?.image }, previous, [], asked);
const deploy = (previous, asked) => passedWithImage(start(previous, asked), manifest, asked, new Date(asked.time));
const after = (...requests) => requests.reduce(deploy, undefined);

it('records the pipeline, the result and its time, and only the images that passed', () => {
  expect(failedRecord(start(after(request(1, 'web:1')), request(2, 'web:2')), day(3))).toMatchObject({
    status: 'failed',
    image: 'web:2',
    pipeline: { instance: 'canonical', id: 2 },
    time: day(3).toISOString(),
    passedImages: ['web:1'],
  });
});

it('is left as it is by a job that runs again', () => {
  const record = after(request(1, 'web:1'), request(2, 'web:2'));
  const again = request(2, 'web:2', {}, day(9));
  expect(recordText(start(record, again))).toBe(recordText(record));
  expect(recordText(deploy(record, again))).toBe(recordText(record));
});

it.each([
  ['of the build that serves, after a later one of its tag has failed', 'failed', 'serving'],
  ['that reconciler 1.1.0 did not give them, only with the next release', undefined, undefined],
])('gives modules the digest %s', (_, latest, expected) => {
  const previous = { ...after(request(1, 'web:main')), digest: latest };
  expect(startedRecord(manifest, { image: 'web:main', digest: 'serving' }, previous, [], request(2)).digest).toBe(
    expected,
  );
});

it('keeps the image that passed under release 1.0.0', () => {
  const old = recordSchema.parse({ format: 1, status: 'passed', revision: 'r', image: 'web:1', modules: {} });
  expect(passedImagesOf(old)).toEqual(['web:1']);
  expect(passedImagesOf({ ...old, status: 'failed' })).toEqual([]);
  expect(start(old, request(2, 'web:2')).passedImages).toEqual(['web:1']);
});

it('no longer counts an image that was rolled back as one to go back to', () => {
  const rollback = request(4, 'web:2', { RUNWAY_ROLLBACK: 'true' });
  const record = after(request(1, 'web:1'), request(2, 'web:2'), request(3, 'web:3'), rollback, request(5));
  expect(record).toMatchObject({ image: 'web:2', rollback: true, passedImages: ['web:2', 'web:1'] });
  expect(deploy(record, request(6, 'web:4')).rollback).toBeUndefined();
});

it('lists each refused pipeline once, until a deployment makes up for it', () => {
  const refused = (record) => record.refused?.map(({ pipeline }) => pipeline.id);
  const locked = [request(3, 'web:3'), request(4), request(4)].reduce(
    (record, asked) => recordWithRefusal(record, asked, 'Sale'),
    after(request(1, 'web:1')),
  );
  expect(refused(locked)).toEqual([4, 3]);
  expect(refused(deploy(locked, request(2, 'web:2')))).toEqual([4, 3]);
  expect(refused(deploy(locked, request(5)))).toEqual([3]);
  expect(refused(deploy(locked, request(5, 'web:5')))).toBeUndefined();
});
