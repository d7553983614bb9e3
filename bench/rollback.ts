/*
 * A release of a service in two regions, against its rollback. The release is the deploy job's process alone, with no
 * runner, queue or image pull around it. Build first: npm run build && npx tsx bench/rollback.ts [ROUNDS]
 */
import assert from 'node:assert';
import { chmodSync } from 'node:fs';
import path from 'node:path';
import { ServiceWorld } from '../__tests__/support/service-world';
import type { Env } from '../lib/support/context';
import { shellWord } from '../lib/support/shell';
import { medians, report, seconds } from './measure';

const ROUNDS = Number(process.argv[2] ?? 5);

async function measure(service: ServiceWorld): Promise<void> {
  const { world } = service;
  // A Terraform that notes each of its runs comes first on the PATH.
  const real = path.join(world.sandboxEnv.folder, 'bin', 'terraform');
  world.write('bin/terraform', `#!/bin/sh\necho >> ${shellWord(world.path('runs'))}\nexec ${shellWord(real)} "$@"\n`);
  chmodSync(world.path('bin/terraform'), 0o755);
  const PATH = [world.path('bin'), world.env.PATH].join(path.delimiter);

  const runs = { release: 0, direct: 0, job: 0 };
  async function timed(name: keyof typeof runs, serves: string, work: () => Promise<unknown>): Promise<number> {
    world.write('runs', '');
    const time = await seconds(work);
    assert.deepEqual(service.serving(), [serves, serves]);
    runs[name] = Math.max(runs[name], world.read('runs').length);
    return time;
  }
  let tags = 0;
  async function release(): Promise<number> {
    const tag = String(++tags);
    const image = await service.push(tag);
    return timed('release', tag, () => service.deployJob({ PATH, RUNWAY_IMAGE: image }));
  }
  const env: Env = { ...service.operatorEnv(), PATH };

  // Every rollback returns to this one.
  await release();
  const time = await medians(ROUNDS, {
    release,
    direct: () =>
      timed('direct', '1', () => world.runway(['rollback', 'web', '--env', 'staging', '--direct'], { env }).ok()),
    job: async () => {
      await release();
      return timed('job', '1', () => service.deployJob({ PATH, RUNWAY_ROLLBACK: 'true' }));
    },
  });
  assert(runs.release > 0, 'The count of Terraform runs missed those of a release.');

  report('Rolling a service back', [
    { name: "A release's deploy job", value: time.release, unit: 's' },
    { name: '  runs of Terraform', value: runs.release, unit: 'runs' },
    { name: 'runway rollback --direct', value: time.direct, unit: 's' },
    { name: '  against the release', value: time.direct / time.release, unit: 'x', atMost: 0.25 },
    { name: '  runs of Terraform', value: runs.direct, unit: 'runs', atMost: 0 },
    { name: "A rollback's deploy job", value: time.job, unit: 's' },
    { name: '  runs of Terraform', value: runs.job, unit: 'runs', atMost: 0 },
  ]);
}

async function main(): Promise<void> {
  const service = await ServiceWorld.create([], { tuning: {} });
  await measure(service).finally(() => service.world.close());
}

void main();
