import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, rename, writeFile } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import { decodeStackState, encodeStackState, type StackState } from '../backend/stack-state';
import type { Context } from '../support/context';
import type { ProgramOptions } from '../support/program';
import { terraformBinary } from '../terraform/binary';
import type { Config } from '../terraform/config';
import { LOCK_FILE } from '../terraform/lock-file';
import { terraform } from '../terraform/run';
import { tunedForPlanning } from '../terraform/tuning';
import { CONFIG_FILE, type Stack } from './app';
import { withStateServer } from './state-server';

/** One run of Terraform, in a stack that was synthesized for this command alone. */
export interface TerraformRun {
  readonly stack: Stack;
  readonly config: Config;
  /** A slice's state. Without one, the stack's own backend is used. */
  readonly state?: StackState;
  /** Hears each version of that state that Terraform stores. */
  readonly onState?: (state: StackState) => Promise<void>;
}

/** Terraform's plugin cache is not safe for two installs at once. */
const oneAtATime = pLimit(1);

/**
 * A command's folders are thrown away, so the providers and the versions that were chosen are kept in .runway/providers.
 * Other constraints get another lock file.
 */
async function initialize(
  { terraform: settings }: Config,
  project: string,
  { cwd, env }: ProgramOptions,
): Promise<void> {
  const cache = path.join(project, '.runway', 'providers');
  const wanted = JSON.stringify([terraformBinary(env), env.TF_CLI_CONFIG_FILE, settings?.required_providers]);
  const kept = path.join(cache, `${createHash('sha256').update(wanted).digest('hex').slice(0, 16)}.lock.hcl`);
  const [own, draft] = [path.join(cwd, LOCK_FILE), `${kept}.${randomUUID()}`];
  await mkdir(cache, { recursive: true });
  if (existsSync(kept)) await copyFile(kept, own);
  await terraform(['init'], { cwd, env: { TF_PLUGIN_CACHE_DIR: cache, ...env } });
  if (existsSync(own)) await copyFile(own, draft).then(() => rename(draft, kept));
}

/** `terraform init` reads a state only to learn its providers, and takes seconds over a large one. */
function onePerProvider(state: StackState): StackState {
  return { ...state, resources: [...new Map(state.resources.map((each) => [each.provider, each])).values()] };
}

/** Prepares a stack's folder for a plan, an apply or `cdktf diff`, and lends the options that run Terraform in it. */
export async function withFolder<T>(
  { stack, config, state, onState }: TerraformRun,
  context: Context,
  work: (options: ProgramOptions) => Promise<T>,
): Promise<T> {
  const cwd = stack.folder;
  const env = { ...tunedForPlanning(context.env), TF_DATA_DIR: undefined };
  // A later slice of the same stack has less in it, and so needs no other providers or modules.
  const prepare = async (written: Config, options: ProgramOptions): Promise<void> => {
    await writeFile(path.join(cwd, CONFIG_FILE), JSON.stringify(written));
    if (!existsSync(path.join(cwd, LOCK_FILE))) await oneAtATime(initialize, written, context.cwd, options);
  };
  if (!state) return prepare(config, { cwd, env }).then(() => work({ cwd, env }));

  const own = { ...state, lineage: state.lineage ?? randomUUID(), check_results: null };
  let bytes = encodeStackState(onePerProvider(own));
  const write = async (stored: Buffer): Promise<void> => onState?.(decodeStackState((bytes = stored), stack.name));
  return withStateServer({ read: () => bytes, write }, async (address) => {
    const backend = { TF_HTTP_ADDRESS: address, TF_HTTP_LOCK_ADDRESS: undefined, TF_HTTP_UPDATE_METHOD: undefined };
    const options = { cwd, env: { ...env, ...backend, TF_WORKSPACE: undefined } };
    await prepare({ ...config, terraform: { ...config.terraform, backend: { http: {} } } }, options);
    bytes = encodeStackState(own);
    return work(options);
  });
}
