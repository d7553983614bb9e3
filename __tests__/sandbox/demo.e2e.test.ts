import { join } from 'node:path';
import execa from 'execa';
import { loadInventory } from '../../lib/inventory/load';
import { packageRoot } from '../../lib/support/package';
import { QUICK_TERRAFORM } from '../support/world';

const { fleet, warnings } = loadInventory(join(packageRoot, 'inventory'));

test('the example fleet has no warning', () => {
  expect(warnings).toEqual([]);
});

test('the demo deploys every workload of the example fleet that needs no cluster, refuses a broken image, moves a workload, and changes it and rolls it back with canonical down', async () => {
  const { stdout } = await execa('scripts/demo.sh', {
    cwd: packageRoot,
    env: { NO_COLOR: '1', ...QUICK_TERRAFORM },
  });
  const [, deploy, release, move, outage, last] = stdout.split('━━');

  for (const { name, home, environments } of fleet.workloads) {
    for (const environment of environments.filter(({ service }) => !service?.cluster)) {
      expect(environment.service ? release : deploy).toContain(`${name} on ${home}: deploy:${environment.name} passed`);
    }
  }
  expect(release).toMatch(/Copying registry\.gitlab\.example\.com\/\S+:1\.0 to us-east1-docker/);
  expect(release).toMatch(/deploy:staging failed[^]*before it got any traffic/);
  expect(move).toMatch(/production +canonical +(\d+ +\w+) +fenced\nproduction +ops +\1 +open/);
  expect(outage).toMatch(
    /example-service on ops: deploy:production passed[^]*Check passed.*\n *Moved 25%.*\n *Pausing.*\n *Moved 100%/,
  );
  expect(outage).toMatch(/--direct\n[^]*env\.GREETING/);
  expect(last).toMatch(/^example-service +production .*:1\.0/m);
  expect(stdout.split('\n').length).toBeLessThan(100);
});
