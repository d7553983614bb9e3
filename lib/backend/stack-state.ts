import type { Fleet, Platform } from '../fleet/fleet';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import type { Attributes } from '../terraform/config';
import { parseState } from '../terraform/state';
import { openBackend } from './open';

export interface StateResource {
  readonly module?: string;
  readonly mode: 'managed' | 'data';
  readonly type: string;
  readonly name: string;
  readonly provider?: string;
  readonly instances: readonly {
    readonly status?: 'tainted';
    readonly attributes: Attributes;
    /** Everything that it needed when it was last applied, directly or not. */
    readonly dependencies?: readonly string[];
  }[];
}

/** The state of one of the provisioner's own stacks. */
export interface StackState {
  readonly outputs: Readonly<Record<string, { readonly value?: unknown }>>;
  readonly resources: readonly StateResource[];
}

const EMPTY = { version: 4, serial: 0, outputs: {}, resources: [] };

export function addressOf({ module, mode, type, name }: StateResource): string {
  return [...(module ? [module] : []), ...(mode === 'data' ? ['data'] : []), type, name].join('.');
}

/** A stack that was never deployed has an empty state. */
export async function readStackState(platform: Platform, name: string, context: Context): Promise<StackState> {
  const bytes = await openBackend(platform, context).readState(name);
  if (!bytes?.length) return EMPTY;
  const state = parseState(bytes, `The state of stack ${name}`);
  if (state.version === EMPTY.version) return { ...EMPTY, ...state };
  throw new RunwayError(
    `The state of stack ${name} is encrypted or in an unknown format, so the guards cannot tell what is deployed. ` +
      'Store it as plain Terraform state, version 4.',
  );
}

/** By instance, in the order of deployment. */
export type States = ReadonlyMap<string, StackState>;

/** Terraform runs after this, and would not name the variable that it lacks, so that is checked here. */
export async function readStates({ platform }: Fleet, context: Context): Promise<States> {
  openBackend(platform, context).requireTerraformCredentials?.();
  const reads = platform.instances.map(
    async ({ name }) => [name, await readStackState(platform, name, context)] as const,
  );
  return new Map(await Promise.all(reads));
}
