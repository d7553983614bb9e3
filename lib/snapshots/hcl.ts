import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { openApp, synthesize, withOwnOutput, type Stack } from '../cdktf/app';
import { inventoryPath } from '../inventory/load';
import type { Context } from '../support/context';
import { packageName, packageRoot } from '../support/package';
import type { Snapshots } from './files';
import { splitByWorkload } from './split';

/** The variables that point a run at other servers or states, as the sandbox does. */
const REDIRECTS = /^RUNWAY_(URL_\w+|STATE_FOLDER)$/;

async function snapshotsOf({ name, folder }: Stack): Promise<[string, string][]> {
  const hcl = await readFile(path.join(folder, 'cdk.tf'), 'utf8');
  // Where the package is installed depends on the package manager, and on `npm link`.
  const installed = path.relative(folder, path.join(packageRoot, 'dist'));
  const files = splitByWorkload(hcl.replaceAll(`"${installed}/`, `"(${packageName})/dist/`));
  return [...files].map(([file, text]) => [`${name}/${file}`, text]);
}

/** Runs the project's own app, and gives its HCL. That is the same wherever the project is. */
export async function synthesizeSnapshots(context: Context): Promise<Snapshots> {
  const env = Object.fromEntries(Object.entries(context.env).filter(([name]) => !REDIRECTS.test(name)));
  const app = await openApp(inventoryPath(undefined, context), context);
  // Stacks hold paths relative to their folders, so those are in the same place whatever CDKTF_OUTPUT says.
  return withOwnOutput({ ...app, output: path.join(context.cwd, 'cdktf.out'), hcl: true }, async (own) => {
    const stacks = await synthesize(own, { ...context, env });
    return new Map((await Promise.all(stacks.map(snapshotsOf))).flat());
  });
}
