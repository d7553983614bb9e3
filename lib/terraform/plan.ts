import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { RunwayError } from '../support/errors';
import type { ProgramOptions } from '../support/program';
import { terraform } from './run';

/** `import` adds an existing resource to the state. `forget` drops one from the state without destroying it. */
export type Action = 'create' | 'update' | 'replace' | 'delete' | 'import' | 'forget';

/** What a plan does to one resource. It holds no values, since a provider may not have marked every secret. */
export interface Change {
  readonly address: string;
  readonly action: Action;
  /** The names of the attributes that an update changes, or that force a replacement. */
  readonly attributes: readonly string[];
  /** Set when the resource is imported, whatever else happens to it. */
  readonly imported?: true;
}

/** The content of GitLab's `artifacts:reports:terraform`. */
export interface ChangeCounts {
  readonly create: number;
  readonly update: number;
  readonly delete: number;
}

const values = z.record(z.string(), z.unknown()).nullish();
const plannedResource = z.object({
  address: z.string(),
  mode: z.string(),
  change: z.object({
    actions: z.array(z.string()),
    before: values,
    after: values,
    importing: z.unknown().optional(),
    replace_paths: z.array(z.array(z.union([z.string(), z.number()]))).optional(),
  }),
});
const plan = z.object({
  format_version: z.string().startsWith('1.'),
  resource_changes: z.array(plannedResource).nullish(),
});
const planChecks = z.object({
  checks: z.array(z.object({ status: z.string(), address: z.object({ to_display: z.string() }) })).optional(),
});
type ResourceChange = z.infer<typeof plannedResource>['change'];

function actionOf({ actions, importing }: ResourceChange): Action | undefined {
  if (actions.length > 1) return 'replace';
  const action = (['create', 'update', 'delete', 'forget'] as const).find((known) => known === actions[0]);
  return action ?? (importing ? 'import' : undefined);
}

/** An attribute that is known only after the apply is absent from `after`: it follows the change and is not its cause. */
function attributesOf(action: Action, { before, after, replace_paths = [] }: ResourceChange): string[] {
  if (action === 'replace') return [...new Set(replace_paths.map((steps) => String(steps[0])))].sort();
  if (action !== 'update') return [];
  const names = Object.keys({ ...before, ...after }).filter(
    (name) => !isDeepStrictEqual(before?.[name], after?.[name]),
  );
  const known = names.filter((name) => after?.[name] !== undefined);
  return (known.length > 0 ? known : names).sort();
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's message would quote the plan.
    return undefined;
  }
}

/** The changes in the output of `terraform show -json`, by address. */
export function parsePlan(json: string): Change[] {
  const parsed = plan.safeParse(parseJson(json));
  if (!parsed.success) {
    throw new RunwayError(
      'Terraform showed a plan in an unknown format. Use Terraform 1.10, OpenTofu 1.11, or a later 1.x of either.',
    );
  }
  return (parsed.data.resource_changes ?? [])
    .flatMap(({ address, mode, change }): Change[] => {
      const action = mode === 'managed' ? actionOf(change) : undefined;
      if (!action) return [];
      return [
        { address, action, attributes: attributesOf(action, change), ...(change.importing ? { imported: true } : {}) },
      ];
    })
    .sort((a, b) => (a.address < b.address ? -1 : 1));
}

/** The changes in a saved plan file. */
export async function readPlan(file: string, { cwd, env }: ProgramOptions): Promise<Change[]> {
  return parsePlan(await terraform(['show', '-json', file], { cwd, env }));
}

/** The resources whose conditions stopped a plan. Terraform saves such a plan all the same. */
export async function readFailedChecks(file: string, { cwd, env }: ProgramOptions): Promise<string[]> {
  const { checks = [] } =
    planChecks.safeParse(parseJson(await terraform(['show', '-json', file], { cwd, env }))).data ?? {};
  return checks.filter(({ status }) => status === 'fail').map(({ address }) => address.to_display);
}

export function destroys(change: Change): boolean {
  return change.action === 'delete' || change.action === 'replace';
}

/** A replacement counts as one create and one delete, as GitLab has it. */
export function countChanges(changes: readonly Change[]): ChangeCounts {
  const having = (...actions: Action[]): number => changes.filter(({ action }) => actions.includes(action)).length;
  return { create: having('create', 'replace'), update: having('update'), delete: having('delete', 'replace') };
}
