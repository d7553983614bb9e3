import { changesOf } from '../../lib/fleet/changes';
import { reconcilerImages } from '../../lib/guards/rules/reconciler-image';
import { failedRecord, recordSchema, recordText, startedRecord } from '../../lib/reconcile/record';
import { fleetWith, manifestWith, recordAfter } from '../reconcile/fixtures';
import { fleetOf } from '../support/inventory';

const [OLD, NEW] = ['registry.example.com/runway/reconciler', `registry.example.com/fork@sha256:${'0a'.repeat(32)}`];
const images = (staging: string, production: string) => ({
  reconciler: { image: production },
  environments: { staging: { reconciler: { image: staging } } },
});
const ran = (...all: string[]) => recordAfter(...all.map((image) => manifestWith({ reconciler: { image } })));
/** Release 1.0.0 writes no list of images. */
const byRelease = (record: object) => ({ ...record, passedReconcilers: undefined });

function judge(base: object, head: object, records: object) {
  const changes = changesOf({ base: fleetWith(base), head: fleetWith(head) });
  const verdicts = reconcilerImages(changes, ({ key }): any => ({
    known: true,
    value: records[key.split('/').at(-1)!],
  }));
  return verdicts.map(({ level, stops, details }) => `${level}${stops ? ' alone' : ''}: ${details.join(' ')}`);
}

describe("another reconciler's image, at the same version,", () => {
  it.each([
    ['has passed with it', ran(OLD, NEW), /^flagged.*passed its checks/],
    ['has passed with it under release 1.0.0', byRelease(ran(OLD, NEW)), /^flagged.*passed its checks/],
    ['has passed only with the old image', ran(OLD), /^blocked.*has not deployed it/],
    ['has passed only with the old image under release 1.0.0', byRelease(ran(OLD)), /^blocked/],
    ['has failed since', { ...ran(NEW), status: 'failed' }, /^blocked alone/],
    ['has never deployed', undefined, /^blocked/],
  ])('is judged for production when staging %s', (_, staging, verdict) => {
    expect(judge(images(NEW, OLD), images(NEW, NEW), { staging })).toEqual([expect.stringMatching(verdict)]);
  });

  it('is blocked in production when one change gives it to both', () => {
    expect(judge(images(OLD, OLD), images(NEW, NEW), { staging: ran(OLD) })).toEqual([
      expect.stringMatching(/^flagged.*tried here first/),
      expect.stringMatching(/^blocked: .*must have it first/),
    ]);
  });

  describe('after a deploy that failed between the files of two environments', () => {
    const NEXT = 'registry.example.com/next';
    const failedWith = (image: string, record: any) =>
      failedRecord(startedRecord(manifestWith({ reconciler: { image } }), undefined, record, []));

    it.each([
      ['passed with it, and then with its next', NEW, NEXT, ran(NEW, NEXT), /^flagged.*passed its checks/],
      [
        'passed with it, and failed with its next',
        NEW,
        NEXT,
        failedWith(NEXT, ran(NEW)),
        /^flagged.*passed its checks/,
      ],
      ['went on without passing with it', NEW, NEXT, ran(OLD, NEXT), /^blocked alone/],
      ['has passed with it, although the base lacks it', OLD, NEW, ran(OLD, NEW), /^flagged.*passed its checks/],
      ['has failed with it, and the base lacks it', OLD, NEW, failedWith(NEW, ran(OLD)), /^blocked alone/],
      ['once had it, and gave it up', OLD, NEW, ran(NEW, OLD), /^blocked: .*must have it first/],
    ])('is judged for production when staging %s', (_, base, head, staging, verdict) => {
      expect(judge(images(base, OLD), images(head, NEW), { staging }).at(-1)).toMatch(verdict);
    });
  });

  it('may be rolled back to one that has passed there', () => {
    const records = { staging: ran(NEW), production: ran(OLD, NEW) };
    expect(judge(images(NEW, NEW), images(NEW, OLD), records)).toEqual([expect.stringMatching(/^flagged.*rollback/)]);
  });

  it('is flagged on a new workload, unless the fleet runs it already', () => {
    const adding = (image: string) => {
      const head = fleetOf({ inventory: [{ name: 'api', project_id: 2, reconciler: { image } }] });
      return reconcilerImages(changesOf({ base: fleetOf(), head }), () => ({ known: false, reason: '' }));
    };
    expect([adding(OLD), adding(NEW)]).toMatchObject([[], [{ level: 'flagged' }, { level: 'flagged' }]]);
  });
});

it('stores the images in a record that keeps its format, beside the keys of release 1.0.0', () => {
  const { passedReconcilers, ...rest } = JSON.parse(recordText(ran(OLD, NEW, OLD)));
  expect(passedReconcilers).toEqual([OLD, NEW].map((image) => ({ image, version: '1.1.0' })));
  expect(Object.keys(rest)).toEqual(['format', 'status', 'revision', 'reconciler', 'modules']);
  expect(recordSchema.parse(rest)).toMatchObject({ format: 1, reconciler: { version: '1.1.0', passed: ['1.1.0'] } });
});
