import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { CANONICAL, type Platform, type ResolvedWorkload } from '../fleet/fleet';
import { nameSome } from '../report/names';
import { type CheckOutcome, type DoctorContext, type Finding, ok, warning } from './finding';

/* What a workload whose home is another instance would still need from canonical during an outage. */

/** The host in an image, a module source or a package's URL, after any `git::`, scheme and user. */
const HOST = /^(?:\w+::)?(?:[\w+]+:\/\/)?(?:[^/@]*@)?([\w.-]+)/;

/** Whether an address is on canonical's host or below it, as its registry is, and no other instance is as close. */
function isOnCanonical(address: string, { instances }: Platform): boolean {
  const host = `.${HOST.exec(address)?.[1]?.toLowerCase()}`;
  const closeness = ({ url }: { readonly url: string }): number => {
    const { hostname } = new URL(url);
    return host.endsWith(`.${hostname}`) ? hostname.length : 0;
  };
  const closest = Math.max(...instances.map(closeness));
  return closest > 0 && instances.every((each) => each.name === CANONICAL || closeness(each) < closest);
}

function imagesOutcome(workloads: readonly ResolvedWorkload[], platform: Platform): CheckOutcome | undefined {
  const names = workloads
    .filter(({ environments }) => environments.some(({ reconciler }) => isOnCanonical(reconciler.image, platform)))
    .map(({ name }) => name);
  if (names.length === 0) return undefined;
  return warning(
    `The deploy jobs of ${nameSome(names)} run in an image from \`${CANONICAL}\`. ` +
      'Set `reconciler.image` to a copy in another registry.',
  );
}

function modulesOutcome(workloads: readonly ResolvedWorkload[], platform: Platform): CheckOutcome | undefined {
  const names = workloads.flatMap(({ name, home, environments }) =>
    environments
      .flatMap(({ modules }) => modules)
      .filter(({ sources }) => isOnCanonical(sources[home] ?? '', platform))
      .map((module) => `${name}/${module.name}`),
  );
  if (names.length === 0) return undefined;
  return warning(
    `These modules are fetched from \`${CANONICAL}\`: ${nameSome([...new Set(names)])}. ` +
      "Mirror them, and write each `source` as a map that names the mirror for the workload's home.",
  );
}

function stateOutcome({ state }: Platform): CheckOutcome | undefined {
  if (state.type !== 'gitlab' || state.instance !== CANONICAL) return undefined;
  return warning(
    `The provisioner's states are on \`${CANONICAL}\`, so nothing can be planned or deployed while it is down. ` +
      'Move them to another instance or a bucket, and change `platform.state`.',
  );
}

function pipelineOutcome({ runsOn }: Platform): CheckOutcome | undefined {
  if (runsOn !== CANONICAL) return undefined;
  return warning(
    `Only the pipeline on \`${CANONICAL}\` may deploy. Mirror the repository to another instance, ` +
      'and name that in `platform.runs_on`.',
  );
}

const packageFile = z.object({
  dependencies: z.record(z.string(), z.unknown()).optional(),
  devDependencies: z.record(z.string(), z.unknown()).optional(),
  packages: z.record(z.string(), z.object({ resolved: z.string().optional() })).optional(),
});

/** Each package that package.json or its lock file names, and where it comes from. */
function packageSources(file: string): [name: string, source: string][] {
  const { dependencies, devDependencies, packages = {} } = packageFile.parse(JSON.parse(readFileSync(file, 'utf8')));
  const locked = Object.entries(packages).map(([folder, { resolved }]): [string, unknown] => [
    folder.replace(/^.*node_modules\//, ''),
    resolved,
  ]);
  return [...Object.entries({ ...dependencies, ...devDependencies }), ...locked].filter(
    (entry): entry is [string, string] => typeof entry[1] === 'string',
  );
}

/** It names no URL, since one may hold a token. */
function packagesOutcome(folder: string, platform: Platform): CheckOutcome | undefined {
  const names = new Set<string>();
  for (const file of ['package.json', 'package-lock.json'].filter((name) => existsSync(path.join(folder, name)))) {
    try {
      const sources = packageSources(path.join(folder, file));
      for (const [name, source] of sources) if (isOnCanonical(source, platform)) names.add(name);
    } catch {
      return warning(`\`${file}\` is not a file that npm can read, so its packages were not checked. Repair it.`);
    }
  }
  if (names.size === 0) return undefined;
  return warning(
    `\`npm ci\` fetches ${nameSome([...names])} from \`${CANONICAL}\`, so no job of the provisioner can start while ` +
      'it is down. Install from a mirror, or commit the file from `npm pack` and install that.',
  );
}

/** It reads only the inventory and the project's files. A fleet that lives wholly on canonical has nothing to prepare. */
export function examineOutage({ fleet: { platform, workloads }, context }: DoctorContext): Finding[] {
  const elsewhere = workloads.filter(({ home }) => home !== CANONICAL);
  if (elsewhere.length === 0) return [];
  const managed = elsewhere.filter(({ pipeline }) => pipeline === 'managed');
  const warnings = Object.entries({
    'reconciler image': imagesOutcome(managed, platform),
    modules: modulesOutcome(managed, platform),
    state: stateOutcome(platform),
    runs_on: pipelineOutcome(platform),
    packages: packagesOutcome(context.cwd, platform),
  }).flatMap(([what, outcome]) => (outcome ? [{ subject: `outage: ${what}`, ...outcome }] : []));
  const clear = ok(`No image, module, state or package that another home needs is on the host of \`${CANONICAL}\`.`);
  return warnings.length > 0 ? warnings : [{ subject: 'outage', ...clear }];
}
