import { useScenario } from './model/in-process';
import { stateIn } from '../reconcile/repository';
import { db } from '../reconcile/fixtures';
import type { Scenario } from './model/scenario';
import { rollback, ship } from './model/steps';

/* Releasing and rolling back modules that take the image. */

const start = useScenario();
const app = (size: string) => ({ app: db('v1.0.0', { inputs: { image: { $runway: 'image' }, size } }) });
const withoutService = () =>
  start({
    service: undefined,
    modules: app('small'),
    checks: [{ command: ['sh', '-c', 'case "$RUNWAY_IMAGE" in *:bad*) exit 1; esac'] }],
  });

/** The build and the input that the module was last applied with. */
function applied({ home, services }: Scenario) {
  const { image, size } = stateIn(home, 'production').resources.at(-1).instances[0].attributes;
  return `${services.builds.get(image.split('@')[1])?.build} ${size}`;
}

it('goes to the build before, though that had the same tag, and no further when it is repeated', async () => {
  const web = await withoutService();
  await web.play(ship('A', { tag: '0.1' }), ship('B', { tag: 'main' }), ship('C', { tag: 'main' }));
  expect([(await web.play(rollback({ twice: true }))).exitCode, applied(web)]).toEqual([0, 'B small']);
  expect([(await web.play(rollback())).report.changed, applied(web)]).toEqual([false, 'B small']);

  const { log } = await web.play({ kind: 'trigger', tag: 'main', environment: 'production' });
  expect([log, applied(web)]).toEqual([expect.stringContaining('was rolled back in production'), 'B small']);
  await web.play({ kind: 'release', tag: 'main' });
  expect(applied(web)).toBe('C small');
});

it('goes from an image that failed to the last that passed, with the file that passed', async () => {
  const web = await withoutService();
  await web.play(ship('A'), ship('B'));
  web.web.modules = app('large');
  await web.provision();
  expect([(await web.play(ship('bad'))).status, applied(web)]).toEqual(['failed', 'bad large']);
  expect([(await web.play(rollback())).exitCode, applied(web)]).toEqual([0, 'B small']);
});

it("gives a service's modules the earlier image too, without an input that is pending", async () => {
  const web = await start({ modules: app('small') });
  await web.play(ship('A'), ship('B'));
  web.web.modules = app('large');
  await web.provision();
  expect(await web.trafficDuring(rollback())).toMatchObject({ exitCode: 0, releases: ['A'] });
  expect(applied(web)).toBe('A small');
});
