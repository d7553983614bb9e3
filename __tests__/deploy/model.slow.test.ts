import { EXISTING_RULES, INVENTORY_RULES } from '../../lib/guards/rules';
import { WAIT_RULES } from '../../lib/guards/waiting';
import { inModel } from './model/scenario';
import { stepsOf, type Shape } from './model/steps';

// The retries against an instance that is down would spend most of the time asleep.
jest.mock('node:timers/promises', () => ({
  ...jest.requireActual('node:timers/promises'),
  setTimeout: async () => {},
}));

/** Set these to search further than the suite has time for. A failure prints every step with its outcome. */
const FIRST_SEED = Number(process.env.MODEL_SEED ?? 1);
const RUNS = Number(process.env.MODEL_RUNS ?? 12);

const FIRST_HOMES = [{ api: 'ops' }, { api: 'canonical' }, { api: 'ops', web: 'canonical' }];

function shapeOf(seed: number): Shape {
  return {
    instances: ['canonical', 'ops', 'dr'],
    environments: ['staging', 'production'],
    workloads: ['api', 'web'],
    homes: FIRST_HOMES[seed % FIRST_HOMES.length],
    rounds: 6,
  };
}

it.each(Array.from({ length: RUNS }, (_, index) => FIRST_SEED + index))(
  'keeps one home, removes no resources without allow, and ends with no drift: seed %i',
  (seed) =>
    inModel(shapeOf(seed), async (scenario) => {
      await scenario.play(stepsOf(seed, shapeOf(seed)));
      await scenario.settle(seed % 2 ? 'changed' : 'full');
      expect(scenario.outcomes.at(-1)).toMatchObject({ exitCode: 0, failures: [], waiting: [] });
    }),
);

describe('a dropped rule', () => {
  /** Plays a seed up to its first deploy, without the guards and the wait rules of these names. */
  async function playWithout(dropped: string[], seed: number): Promise<void> {
    const isKept = ({ name }) => !dropped.includes(name);
    const steps = stepsOf(seed, shapeOf(seed));
    const lists = [INVENTORY_RULES, EXISTING_RULES, WAIT_RULES].map((list: any) => ({ list, whole: [...list] }));
    for (const { list, whole } of lists) list.splice(0, Infinity, ...whole.filter(isKept));
    try {
      await inModel(shapeOf(seed), (scenario) => {
        return scenario.play(steps.slice(0, steps.findIndex(({ kind }) => kind === 'deploy') + 1));
      });
    } finally {
      for (const { list, whole } of lists) list.splice(0, Infinity, ...whole);
    }
  }

  it('is caught when it lets an environment with resources be removed', async () => {
    await playWithout([], 53);
    await expect(playWithout(['environmentRemoved'], 53)).rejects.toThrow('was removed without allow');
  });

  // This seed changes a home without `migrating_from`, and deploys the new home alone.
  it('is caught when it is the last of the three that each prevent a second home', async () => {
    const defences = ['homeChanged', 'secondHome', 'removedOrMoved'];
    for (const kept of defences)
      await playWithout(
        defences.filter((name) => name !== kept),
        1117,
      );
    await expect(playWithout(defences, 1117)).rejects.toThrow('Two projects of api name themselves.');
  });
});
