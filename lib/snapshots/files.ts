import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createTwoFilesPatch } from 'diff';

/** HCL by the path of its file within the snapshots' folder, such as `canonical/web.tf`. */
export type Snapshots = ReadonlyMap<string, string>;

const MAX_DIFF_LINES = 200;
/** An upgrade can change the file of every workload in the same way. */
const MAX_DIFFS = 10;

export function readSnapshots(folder: string): Snapshots {
  const paths = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [];
  const files = paths.filter((file) => /^([^/]+\/)?[^/]+\.tf$/.test(file)).sort();
  return new Map(files.map((file) => [file, readFileSync(path.join(folder, file), 'utf8')]));
}

/** Makes the folder's `.tf` files those of `current`. */
export function writeSnapshots(folder: string, current: Snapshots): void {
  // Removing comes first, because some file systems take `Web.tf` and `web.tf` for one file.
  for (const stale of [...readSnapshots(folder).keys()].filter((file) => !current.has(file))) {
    const parent = path.dirname(path.join(folder, stale));
    rmSync(path.join(folder, stale));
    if (readdirSync(parent).length === 0) rmdirSync(parent);
  }
  for (const [file, hcl] of current) {
    mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
    writeFileSync(path.join(folder, file), hcl);
  }
}

function unifiedDiff(stored: string, current: string): string {
  const patch = createTwoFilesPatch('snapshot', 'now', stored, current, undefined, undefined, { context: 3 });
  const lines = patch.slice(patch.indexOf('--- ')).trimEnd().split('\n');
  const rest = lines.splice(MAX_DIFF_LINES).length;
  return [...lines, ...(rest > 0 ? [`... and ${rest} more lines.`] : [])].join('\n');
}

/** A paragraph for each file that has changed, appeared or vanished. */
export function differences(stored: Snapshots, current: Snapshots): string[] {
  let diffs = 0;
  return [...new Set([...current.keys(), ...stored.keys()])].flatMap((file) => {
    const [before, now] = [stored.get(file), current.get(file)];
    if (now === before) return [];
    if (before === undefined) return `${file} is missing.`;
    if (now === undefined) {
      return file.includes('/')
        ? `${file} is stale: the app no longer makes what it holds.`
        : `${file} is stale: each stack now has a folder, with a file for each workload.`;
    }
    return ++diffs > MAX_DIFFS ? `${file} differs too.` : `${file} differs:\n${unifiedDiff(before, now)}`;
  });
}
