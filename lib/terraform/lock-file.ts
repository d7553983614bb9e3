import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';

export const LOCK_FILE = '.terraform.lock.hcl';

const LOCKED_PROVIDER = /^provider "[^"]*\/([^/"]+)" \{\n +version += "([^"]+)"\n(?: .*\n)*\}\n/gm;

/**
 * Takes out of a folder's lock file each provider that is locked at another version than its pin, which would make
 * `terraform init` fail. The other providers keep their versions and checksums.
 */
export function unlockRepinned(folder: string, pins: Readonly<Record<string, string | undefined>>): void {
  const file = path.join(folder, LOCK_FILE);
  if (!existsSync(file)) return;
  const before = readFileSync(file, 'utf8');
  const after = before.replace(LOCKED_PROVIDER, (block, name: string, locked: string) =>
    (pins[name] ?? locked) === locked ? block : '',
  );
  if (after !== before) writeFileSync(file, after);
}

/** The providers that `terraform init` has installed in a folder, with their versions, by source. */
export function lockedVersions(folder: string): Record<string, string> {
  const file = path.join(folder, LOCK_FILE);
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const found = [...text.matchAll(/^provider "(.+)" \{\n +version += "(.+)"/gm)];
  return Object.fromEntries(found.map(([, source = '', version = '']) => [source, version]));
}

/** A lock file that has `terraform init` install these versions. It adds the checksums, and drops what nothing needs. */
export function lockFileText(versions: Readonly<Record<string, string>>): string {
  return Object.entries(versions)
    .map(([source, version]) => `provider "${source}" {\n  version = "${version}"\n}\n`)
    .join('');
}
