/* Synthesis against a bare CDKTF loop, and against a tenth of the fleet. */
import assert from 'node:assert';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import execa from 'execa';
import { stringify } from 'yaml';
import { inventoryData } from '../__tests__/support/inventory';
import { packageRoot } from '../lib/support/package';
import { median, medians, report, seconds } from './measure';

const ROUNDS = 3;
const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';

async function main(folder: string): Promise<void> {
  const peaks: Record<string, number[]> = {};
  const synth =
    (name: string, args: string[], env = {}) =>
    () =>
      seconds(async () => {
        const options = { cwd: packageRoot, env: { ...env, CDKTF_OUTDIR: path.join(folder, name) } };
        const { stdout } = await execa('node', ['--import', REPORT_PEAK, '--import', 'tsx', ...args], options);
        (peaks[name] ??= []).push(Number(stdout) / 1024);
      });
  const fleet = (name: string, length: number) => {
    const inventory = Array.from({ length }, (_, n) => ({
      name: `service-${n}`,
      project_id: n + 1,
      reconciler_roles: ['roles/run.developer'],
      variables: { LOG_LEVEL: 'info' },
    }));
    writeFileSync(path.join(folder, `${name}.yml`), stringify(inventoryData({ inventory })));
    return synth(name, ['main.ts'], { RUNWAY_INVENTORY: path.join(folder, `${name}.yml`) });
  };
  const resources = (name: string) =>
    JSON.parse(readFileSync(path.join(folder, name, 'stacks/canonical/cdk.tf.json'), 'utf8')).resource;
  const counts = (name: string) =>
    Object.entries<object>(resources(name)).map(([type, all]) => [type, Object.keys(all).length]);

  await fleet('one', 1)();
  const files = path.join(folder, 'files.json');
  writeFileSync(
    files,
    JSON.stringify(
      Object.values<any>(resources('one').gitlab_repository_file).map((file) => [file.file_path, file.content]),
    ),
  );

  const { small, large, bare } = await medians(ROUNDS, {
    small: fleet('small', 100),
    large: fleet('large', 1000),
    bare: synth('bare', ['bench/bare-synth.ts', '1000', files]),
  });
  assert.deepEqual(counts('bare'), counts('large'), 'The bare loop must make the same resources as the product.');

  report(`Synthesis, median of ${ROUNDS}`, [
    { name: '100 workloads', value: small, unit: 's' },
    { name: '1,000 workloads', value: large, unit: 's' },
    { name: '1,000 workloads, peak memory', value: median(peaks.large), unit: 'MB' },
    { name: 'Time over the bare loop', value: large / bare, unit: 'x', atMost: 1.25 },
    { name: 'Memory over the bare loop', value: median(peaks.large) / median(peaks.bare), unit: 'x', atMost: 1.25 },
    { name: '1,000 workloads over 100', value: large / small, unit: 'x', atMost: 11 },
  ]);
}

const folder = mkdtempSync(path.join(tmpdir(), 'runway-bench-'));
void main(folder).finally(() => rmSync(folder, { recursive: true }));
