import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { servingRevision } from '../runtime/serving';
import { BlockedError } from '../support/errors';
import { indent } from '../support/text';
import type { Job } from './job';
import type { Deployment, JobFacts, Plan } from './planning';

/*
 * What a person approves is the plan that the job before showed. That job leaves this summary as an artifact. It has
 * digests in place of values, since Terraform's own plan file would hold the state's secrets and go stale with any write.
 */

const shownSchema = z.object({
  image: z.object({ image: z.string(), digest: z.string().optional() }).optional(),
  /** The release that served. */
  serving: z.string().optional(),
  /** By address, the action and a digest of each attribute that it sets. */
  changes: z.record(z.string(), z.object({ action: z.string(), values: z.record(z.string(), z.string()) })),
});
export type ShownPlan = z.infer<typeof shownSchema>;

const values = z.record(z.string(), z.unknown()).nullish();
const planSchema = z.object({
  resource_changes: z
    .array(z.object({ address: z.string(), change: z.object({ before: values, after: values }) }))
    .nullish(),
});

/** A revision's origin has the job's own time and user, and so differs between any two plans. */
function digestOf(value: unknown): string {
  const text = JSON.stringify(value ?? null, (key, each: unknown) => (key.startsWith('runway/') ? undefined : each));
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

export function summarize(
  { live }: Pick<JobFacts, 'live'>,
  deployment: Pick<Deployment, 'image'> | undefined,
  plan?: Pick<Plan, 'json' | 'changes'>,
): ShownPlan {
  const planned = new Map(
    plan && planSchema.parse(JSON.parse(plan.json)).resource_changes?.map(({ address, change }) => [address, change]),
  );
  const changes = (plan?.changes ?? []).map(({ address, action }) => {
    const { before, after } = planned.get(address) ?? {};
    const set = Object.entries(after ?? {}).filter(([name, value]) => digestOf(value) !== digestOf(before?.[name]));
    return [
      address,
      { action, values: Object.fromEntries(set.map(([name, value]) => [name, digestOf(value)])) },
    ] as const;
  });
  return { image: deployment?.image, serving: servingRevision(live)?.release.id, changes: Object.fromEntries(changes) };
}

/** What the present plan does and the shown one did not. It may do less, as on a retry after half of it was applied. */
export function differences(shown: ShownPlan, now: ShownPlan): string[] {
  const changes = Object.entries(now.changes).flatMap(([address, { action, values: set }]) => {
    const approved = shown.changes[address];
    const others = Object.keys(set).filter((name) => approved?.values[name] !== set[name]);
    if (
      action === 'import' ||
      (action === 'update' && approved && others.length === 0) ||
      (action === approved?.action && others.length === 0)
    )
      return [];
    return action === approved?.action
      ? `${address}: other values for ${others.join(', ')}`
      : `${address}: ${action}, which was not shown`;
  });
  const [then, present] = [shown, now].map(({ image }) => image?.digest ?? image?.image);
  const hasWork = Object.keys(now.changes).length > 0;
  return [
    ...(hasWork && then !== present ? [`The image is ${present}, and was ${then ?? 'none'}.`] : []),
    ...(hasWork && shown.serving !== now.serving ? ['Another release serves than when the plan was made.'] : []),
    ...changes,
  ];
}

export function writeShownPlan({ cwd }: Job, file: string, shown: ShownPlan): Promise<void> {
  return writeFile(path.resolve(cwd, file), JSON.stringify(shown, null, 2));
}

const planAgain = ({ manifest }: Job): string =>
  `Retry the job plan:${manifest.environment}, read its plan, and then retry this one.`;

export async function readShownPlan(job: Job, file: string): Promise<ShownPlan> {
  try {
    return shownSchema.parse(JSON.parse(await readFile(path.resolve(job.cwd, file), 'utf8')));
  } catch {
    throw new BlockedError(
      `Nothing was applied, because the plan that was approved, the artifact ${file}, is gone. ${planAgain(job)}`,
    );
  }
}

export function requireShown(job: Job, shown: ShownPlan, now: ShownPlan): void {
  const found = differences(shown, now);
  if (found.length === 0) return;
  throw new BlockedError(
    `Nothing was applied, because this is no longer the plan that was approved:\n${indent(found.join('\n'))}\n${planAgain(job)}`,
  );
}
