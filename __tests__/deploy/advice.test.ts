import { FleetHistory } from '../../lib/backend/history';
import { changedExtent } from '../../lib/deploy/extent';
import { adviceFor } from '../../lib/deploy/failures';
import { PLATFORM } from '../../lib/fleet/record';
import { fleetOf } from '../support/inventory';

test.each([
  ['GET https://gitlab.example.com/api/v4/user: 401 {message: 401 Unauthorized}', /token/],
  ['Error acquiring the state lock\nHTTP remote state endpoint requires auth', /token/],
  ['Error acquiring the state lock\ndial tcp 127.0.0.1:9: connect: connection refused', /server is up/],
  ['GET https://gitlab.example.com/api/v4/projects/7: 429', /rate limit/],
  ['Error acquiring the state lock\nHTTP remote state already locked: ID=1', /force-unlock/],
])('the advice for "%s" is for that cause only', (problem, cause) => {
  const causes = [/token/, /server is up/, /rate limit/, /force-unlock/];
  expect(causes.filter((each) => each.test(adviceFor(problem)))).toEqual([cause]);
});

describe('--changed', () => {
  const { platform, clusters } = fleetOf();
  function extentAfter(head: any, code: string, ...unfinished: object[]) {
    const entries = new Map<string, any>([
      [PLATFORM, [{ revision: 1, value: { platform, clusters }, code: 'one' }, ...unfinished]],
    ]);
    const stack = {
      entries,
      allowUses: new Map(),
      applying: new Map(),
      incomplete: new Set<string>(),
      applied: new Map([[PLATFORM, 1]]),
    };
    return changedExtent(new FleetHistory(new Map([['canonical', stack]]), code), head, [], ['canonical']);
  }

  it('needs no full deploy for a change to the clusters', () => {
    expect(extentAfter(fleetOf({ clusters: { a: { instance: 'ops', management: 'manual' } } }), 'one').kind).toBe(
      'changed',
    );
  });

  it.each([
    ['the platform', fleetOf({ platform: { runs_on: 'ops' } }), 'one', [], 'The platform has changed'],
    ['the code', fleetOf(), 'two', [], 'code or a package has changed'],
    [
      'code that was half deployed, and then reverted',
      fleetOf(),
      'one',
      [{ revision: 2, value: { platform, clusters }, code: 'two' }],
      'code',
    ],
  ])('deploys everything after a change to %s', (_, head, code, unfinished, reason) => {
    expect(extentAfter(head, code, ...unfinished)).toEqual({ kind: 'full', reason: expect.stringContaining(reason) });
  });
});
