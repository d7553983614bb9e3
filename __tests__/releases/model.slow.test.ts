import { playInProcess } from './model/in-process';
import { LiveReader } from '../../lib/deployments/live';
import * as decide from '../../lib/reconcile/decide';
import * as releases from '../../lib/reconcile/releases';
import { REPAIR, stepsOf } from './model/generate';
import { rollback, setting, ship, type Step } from './model/steps';

/** The module, with spies in place of its functions. */
function mockSpies(path: string) {
  const entries = Object.entries<any>(jest.requireActual(path));
  return Object.fromEntries(entries.map(([name, value]) => [name, jest.fn(value)]));
}
jest.mock('../../lib/reconcile/decide', () => mockSpies('../../lib/reconcile/decide'));
jest.mock('../../lib/reconcile/releases', () => mockSpies('../../lib/reconcile/releases'));

/** Set these to search further than the suite has time for. A failure prints every step with its outcome. */
const FIRST_SEED = Number(process.env.MODEL_SEED ?? 1);
const RUNS = Number(process.env.MODEL_RUNS ?? 4);

it.each(Array.from({ length: RUNS }, (_, index) => FIRST_SEED + index))(
  'gives no traffic to a withdrawn release, deploys one digest, says what serves, and can be repaired: seed %i',
  async (seed) => {
    const story = await playInProcess([...stepsOf([seed]), ...REPAIR]);
    expect(story.at(-1)).toMatch(/: 0; .*, Z\S* \(passed\)$/);
  },
);

describe('a dropped rule', () => {
  const NO_TRAFFIC = 'had failed or been rolled back in production, and got traffic that no person asked for';
  const BACK_BY_HAND: Step[] = [...ship('A'), ...ship('B'), { kind: 'hand', to: 'A' }];

  /** The steps pass as the product is, and break this rule of the oracle's with `rule` replaced. */
  async function expectCaught(rule: any, replacement: (...args: any[]) => unknown, steps: Step[], violation: string) {
    await playInProcess(steps);
    await rule.withImplementation(replacement, () => expect(playInProcess(steps)).rejects.toThrow(violation));
  }

  it('is caught when a job tries a failed setting again', () =>
    expectCaught(
      decide.releaseRefusal,
      () => undefined,
      [...ship('A'), setting('broken'), { kind: 'release' }],
      `A+broken ${NO_TRAFFIC}`,
    ));

  it('is caught when a job goes by its record, and undoes a rollback', () =>
    expectCaught(
      releases.recordWithWhatServes,
      (record) => record,
      [...ship('A'), ...ship('B'), rollback({ direct: true }), { kind: 'release' }],
      `B ${NO_TRAFFIC}`,
    ));

  it('is caught when a retry looks the tag up again', () =>
    expectCaught(
      decide.resolvedIn,
      () => undefined,
      [...ship('A', { tag: 'main' }), { kind: 'push', tag: 'main', build: 'B' }, { kind: 'retry' }],
      'One pipeline has deployed both A and B.',
    ));

  it('is caught when `deployments` does not ask the runtime', () =>
    expectCaught(
      jest.spyOn(LiveReader.prototype, 'read'),
      async () => ({}),
      BACK_BY_HAND,
      '`deployments` says that production serves B',
    ));
});
