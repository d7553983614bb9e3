import type { Changes } from '../fleet/changes';
import { sortedSet } from '../fleet/data';
import type { Fleet } from '../fleet/fleet';
import type { Verdict } from '../fleet/verdict';
import { unaskedInstance } from '../gitlab/errors';
import type { ClusterPlan } from '../lifecycle/plan';
import type { ExistingResources } from '../restore/restore';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';

/** Something that only a live system can say. Questions with the same key are asked once. */
export interface Question<T> {
  readonly key: string;
  /** Only reads. A `RunwayError` that it throws becomes the reason why the fact is unknown. */
  readonly ask: (context: Context) => Promise<T>;
}

export interface Unknown {
  readonly known: false;
  readonly reason: string;
  /** The GitLab instances that could not be asked for it. */
  readonly unasked?: readonly string[];
}

export type Fact<T> = { readonly known: true; readonly value: T; readonly unasked?: never } | Unknown;

/** The answers gathered so far. Looking one up is how a rule asks for it. */
export type Facts = <T>(question: Question<T>) => Fact<T>;

/** A guard on a change to the inventory. It is pure, and is run again whenever the facts that it looked up have arrived. */
export type Rule = (changes: Changes, facts: Facts) => readonly Verdict[];

export interface ExistingFacts extends ExistingResources {
  /** Set during a plan by bare `cdktf`, which adds no import blocks to the stack. */
  readonly withoutImports?: { readonly stack: string; readonly hasState: boolean };
}

/** A guard on what the stacks are about to create, and that exists already. */
export type ExistingRule = (head: Fleet, existing: ExistingFacts) => readonly Verdict[];

/** A guard on the lifecycle events that would bring one cluster from its record in the ledger to the inventory. */
export type LedgerRule = (head: Fleet, plan: ClusterPlan) => readonly Verdict[];

/** What an expected failure leaves of a fact. Any other error is thrown again. */
export function unknownFrom(error: unknown): Unknown {
  if (!(error instanceof RunwayError)) throw error;
  const instance = unaskedInstance(error);
  return { known: false, reason: error.message, ...(instance && { unasked: [instance] }) };
}

/** The detail of a verdict that is blocked because a fact is unknown. */
export function unverified({ reason }: Pick<Unknown, 'reason'>): string {
  return `Unverified: ${reason}`;
}

/** The `unasked` of a block that needs these facts. */
export function unaskedFor(...facts: readonly Pick<Fact<unknown>, 'unasked'>[]): Pick<Verdict, 'unasked'> {
  const unasked = sortedSet(facts.flatMap((fact) => fact.unasked ?? []));
  return unasked.length > 0 ? { unasked } : {};
}
