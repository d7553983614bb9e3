import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { applyEdits, modify } from 'jsonc-parser';
import { isMap } from '../fleet/data';
import { messageOf, UsageError } from '../support/errors';
import { packageName, packageRoot, packageVersion } from '../support/package';

type Dependencies = Readonly<Record<string, string | undefined>>;

export const TEST_SCRIPT = 'node --import tsx --test --test-reporter=spec test/*.ts';
/** What `npm init` writes. */
const PLACEHOLDER_SCRIPT = 'echo "Error: no test specified" && exit 1';

interface PackageJson {
  readonly scripts?: { readonly test?: string };
  readonly dependencies?: Dependencies;
  readonly devDependencies?: Dependencies;
  readonly peerDependencies?: Dependencies;
}

function parseManifest(text: string, file: string): PackageJson {
  try {
    const manifest: unknown = JSON.parse(text.replace(/^\uFEFF/, ''));
    if (isMap(manifest)) return manifest;
    throw new Error('it does not hold a map');
  } catch (error) {
    throw new UsageError(
      `${file} cannot be read: ${messageOf(error)}. Fix it and run this again; nothing was written.`,
    );
  }
}

function readManifest(folder: string): PackageJson {
  const file = path.join(folder, 'package.json');
  return existsSync(file) ? parseManifest(readFileSync(file, 'utf8'), file) : {};
}

/** The npm specifier with which a repository in `folder` installs this package from the same source as this copy. */
function ownSpecifier(folder: string): string {
  if (existsSync(path.join(packageRoot, '.git'))) return `git+${pathToFileURL(packageRoot).href}`;
  const installer = path.resolve(packageRoot, '../..');
  const { dependencies, devDependencies } = readManifest(installer);
  const specifier = dependencies?.[packageName] ?? devDependencies?.[packageName] ?? `^${packageVersion}`;
  const file = /^file:(.*)/.exec(specifier)?.[1];
  return file ? `file:${path.relative(folder, path.resolve(installer, file))}` : specifier;
}

/** The text of a package.json with the dependencies and the test script that it lacks. The rest, and its layout, stay. */
export function completeManifest(text: string, file: string): string {
  const { dependencies, devDependencies, scripts } = parseManifest(text, file);
  const own = readManifest(packageRoot);
  const needed = {
    [packageName]: ownSpecifier(path.dirname(file)),
    ...own.peerDependencies,
    'cdktf-cli': own.dependencies?.['cdktf-cli'],
    tsx: own.dependencies?.tsx,
  };
  const margin = /^[ \t]+/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: margin.startsWith(' '), tabSize: margin.length };
  const set = (soFar: string, keys: string[], value: unknown): string =>
    applyEdits(soFar, modify(soFar, keys, value, { formattingOptions }));
  const hasTests = scripts?.test && scripts.test !== PLACEHOLDER_SCRIPT;
  return Object.entries(needed)
    .filter(([name]) => !dependencies?.[name] && !devDependencies?.[name])
    .reduce(
      (soFar, [name, version]) => set(soFar, ['dependencies', name], version),
      hasTests ? text : set(text, ['scripts', 'test'], TEST_SCRIPT),
    );
}
