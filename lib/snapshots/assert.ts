import path from 'node:path';
import type { Env } from '../support/context';
import { RunwayError } from '../support/errors';
import { differences, readSnapshots, writeSnapshots } from './files';
import { synthesizeSnapshots } from './hcl';

export interface HclSnapshotOptions {
  /** The folder that holds cdktf.json. The default is the working directory. */
  readonly project?: string;
  /** A folder named `__snapshots__`, relative to the project. The default is `test/__snapshots__`. */
  readonly folder?: string;
  /** The default is `process.env`. */
  readonly env?: Env;
}

const isOn = (value = ''): boolean => !['', '0', 'false'].includes(value);

/**
 * Runs the project's app, and rejects unless each stack's HCL equals the files in `test/__snapshots__/STACK/`. It
 * writes them instead when `UPDATE_SNAPSHOTS` is set, or when there are none yet and `CI` is not set.
 */
export async function assertHclSnapshots({
  project = '.',
  folder = 'test/__snapshots__',
  env = process.env,
}: HclSnapshotOptions = {}): Promise<void> {
  const cwd = path.resolve(project);
  const place = path.resolve(cwd, folder);
  if (path.basename(place) !== '__snapshots__') {
    throw new RunwayError(
      `${folder} cannot hold the snapshots, since an update deletes other .tf files. Use a folder named __snapshots__.`,
    );
  }
  const current = await synthesizeSnapshots({ cwd, env, progress: () => {}, warn: () => {} });
  const stored = readSnapshots(place);
  if (isOn(env.UPDATE_SNAPSHOTS) || (stored.size === 0 && !isOn(env.CI))) return writeSnapshots(place, current);

  const found = differences(stored, current);
  if (found.length === 0) return;
  const fix = `If that is what you meant, run \`UPDATE_SNAPSHOTS=1 npm test\`, and commit ${folder}.`;
  throw new RunwayError(['The HCL does not match its snapshots.', ...found, fix].join('\n\n'));
}
