import fc from 'fast-check';
import { ACCESS_KINDS, type Shape, type Step } from './steps';

function roundsOf(shape: Shape): fc.Arbitrary<Step[][]> {
  // Faults hide in sequences of steps that concern the same thing, so the last name is chosen less often.
  const [instance, environment, workload] = [shape.instances, shape.environments, shape.workloads].map((names) =>
    fc.constantFrom(...names.flatMap((name, index) => Array<string>(index < names.length - 1 ? 3 : 1).fill(name))),
  );
  const step = (weight: number, kinds: string[], fields = {}) => ({
    weight,
    arbitrary: fc.record({ kind: fc.constantFrom(...kinds), ...fields }, { noNullPrototype: true }),
  });
  const sometimes = (arbitrary, freq: number) => fc.option(arbitrary, { nil: undefined, freq });
  const allow = fc.constantFrom(true, false, false);
  const version = fc.constantFrom('1.1.0', '1.2.0', '1.3.0');
  const access = step(4, [...ACCESS_KINDS, 'role'], { workload });
  const changes = [
    [step(2, ['remove', 'remove', 'add'], { workload, instance, allow })],
    [step(2, ['environment'], { workload, environment, allow })],
    [step(2, ['move', 'move', 'finish move'], { workload, instance })],
    [step(1, ['change home'], { workload, instance })],
    [step(1, ['standby'], { workload, instance })],
    [step(1, ['variable', 'role'], { workload }), step(1, ['defaults', 'platform'])],
    [step(2, ['revert', 'revert', 'clear allow'])],
    [access],
    [access, step(3, ['revert'])],
    [step(2, ['pin'], { workload, environment, version }), step(2, ['promote'], { workload })],
    [step(2, ['google project'], { workload }), step(1, ['delete google project'], { workload })],
    [step(1, ['delete project'], { workload, instance })],
  ];
  const [few, how] = [fc.integer({ min: 1, max: 4 }), fc.constantFrom('full', 'changed', 'changed')];
  const moments = [
    { at: fc.integer({ min: 1, max: 60 }) },
    { at: fc.integer({ min: 1, max: 20 }), of: fc.constant('writes') },
    { at: few, of: fc.constant('writes') },
  ];
  const stop = (kinds: string[]) => moments.map((at) => step(1, kinds, { ...at, checkpoint: sometimes(few, 2) }));
  const part = fc.constantFrom('reads', 'writes', 'files', 'states', 'access');
  const other = { edit: access.arbitrary, how: fc.constantFrom('changed', 'bare') };
  const faults = [
    step(1, ['outage'], { instance, after: fc.constant(0) }),
    step(1, ['outage'], { instance, after: fc.integer({ min: 1, max: 25 }) }),
    step(2, ['refusal'], { instance, workload, part }),
    step(1, ['rate limit'], { instance, after: fc.nat(5), times: few }),
    step(1, ['slow accounts'], { applies: few }),
    step(1, ['overlap'], { ...other, ...moments[0] }),
  ];
  const fault = fc.oneof(...faults, ...stop(['kill', 'kill', 'signal']));
  // Nothing remembers what a killed bare deploy has granted. Only `runway drift` finds it.
  const bareFault = fc.oneof(...faults, ...stop(['signal']));
  const deploy = fc.oneof(
    step(4, ['deploy'], { how, fault: sometimes(fault, 3) }),
    step(2, ['deploy'], { how, instance, fault: sometimes(fault, 2) }),
    step(1, ['deploy'], { how: fc.constant('bare'), fault: sometimes(bareFault, 3) }),
  );
  const passes = fc.constantFrom(true, true, false);
  const job = sometimes(step(1, ['resources', 'job'], { workload, environment, passes }).arbitrary, 3);
  const advice = sometimes(fc.constant({ kind: 'follow advice' }), 2);
  // A scenario that keeps to a few kinds of change gets further with each than one that has them all.
  return fc.subarray(changes, { minLength: 2, maxLength: 5 }).chain((kinds) => {
    const change = fc.oneof(...kinds.flat());
    const round = fc
      .tuple(job, advice, change, sometimes(change, 2), deploy)
      .map((steps) => steps.filter(Boolean) as unknown as Step[]);
    return fc.array(round, { minLength: shape.rounds, maxLength: shape.rounds });
  });
}

/** The same seed always gives the same steps. */
export function stepsOf(seed: number, shape: Shape): Step[] {
  return fc.sample(roundsOf(shape), { seed, numRuns: 1, unbiased: true })[0]!.flat();
}
