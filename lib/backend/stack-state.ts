import type { Fleet } from '../fleet/fleet';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import type { Attributes } from '../terraform/config';
import { partsOfMembers } from '../terraform/json-parts';
import { parseState } from '../terraform/state';
import type { Backend } from './backend';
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
  readonly serial: number;
  /** Absent until it is first stored. */
  readonly lineage?: string;
  readonly terraform_version?: string;
  readonly outputs: Readonly<Record<string, { readonly value?: unknown }>>;
  readonly resources: readonly StateResource[];
}

const EMPTY = { version: 4, serial: 0, outputs: {}, resources: [] };

export function addressOf({ module, mode, type, name }: StateResource): string {
  return `${module ? `${module}.` : ''}${mode === 'data' ? 'data.' : ''}${type}.${name}`;
}

/** The text that each resource and output was read from. Whatever is left as it is gets stored with the same bytes. */
const SOURCES = new WeakMap<object, Buffer>();

function rememberSources({ resources, outputs }: StackState, bytes: Buffer): void {
  const parts = partsOfMembers(bytes);
  parts.get('resources')?.forEach((source, index) => SOURCES.set(resources[index] ?? {}, source));
  parts.get('outputs')?.forEach((source, index, all) => {
    if (index % 2 === 1) SOURCES.set(outputs[JSON.parse(String(all[index - 1])) as string] ?? {}, source);
  });
}

/** A stack that was never deployed has no bytes, and an empty state. */
export function decodeStackState(bytes: Buffer | undefined, stack: string): StackState {
  if (!bytes?.length) return EMPTY;
  const parsed = parseState(bytes, `The state of stack ${stack}`);
  if (parsed.version !== EMPTY.version) {
    throw new RunwayError(
      `The state of stack ${stack} is encrypted or in an unknown format, so the guards cannot tell what is deployed. ` +
        'Store it as plain Terraform state, version 4.',
    );
  }
  const state = { ...EMPTY, ...parsed };
  rememberSources(state, bytes);
  return state;
}

export function encodeStackState({ outputs, resources, ...header }: StackState): Buffer {
  const line = (part: object, index: number, key = ''): (string | Buffer)[] => [
    `${index > 0 ? ',' : ''}\n    ${key}`,
    SOURCES.get(part) ?? JSON.stringify(part),
  ];
  const pieces = [
    `${JSON.stringify(header, null, 2).slice(0, -2)},\n  "outputs": {`,
    ...Object.entries(outputs).flatMap(([name, output], index) => line(output, index, `${JSON.stringify(name)}: `)),
    '\n  },\n  "resources": [',
    ...resources.flatMap((resource, index) => line(resource, index)),
    '\n  ]\n}\n',
  ];
  return Buffer.concat(pieces.map((piece) => (typeof piece === 'string' ? Buffer.from(piece) : piece)));
}

/** By instance, in the order of deployment. */
export type States = ReadonlyMap<string, StackState>;

export async function readStates(
  { platform }: Fleet,
  context: Context,
  backend: Backend = openBackend(platform, context),
): Promise<States> {
  const reads = platform.instances.map(
    async ({ name }) => [name, decodeStackState(await backend.readState(name), name)] as const,
  );
  return new Map(await Promise.all(reads));
}
