import pLimit from 'p-limit';
import { changedValues } from '../fleet/changed-values';
import { changesOf, type Changes } from '../fleet/changes';
import type { BaseAndHead, Review, Verdict } from '../fleet/verdict';
import type { Context } from '../support/context';
import { count } from '../support/text';
import { type Fact, type Facts, type Question, unknownFrom } from './rule';
import { INVENTORY_RULES } from './rules';

const QUESTIONS_AT_ONCE = 8;
const OFFLINE: Fact<never> = { known: false, reason: 'this takes live facts. Run `runway check` with `--live`.' };

/** The verdicts on a change, before `allow` is applied. `live` lets them ask GitLab; without it, nothing is read. */
export async function runInventoryRules(comparison: BaseAndHead, live?: Context): Promise<Review> {
  const changes = changesOf(comparison);
  const answers = new Map<string, Fact<unknown>>();
  // One answer can raise another question, so the rules run until they ask nothing new.
  for (;;) {
    const open = new Map<string, Question<unknown>>();
    const facts: Facts = <T>(question: Question<T>) => {
      if (!answers.has(question.key)) open.set(question.key, question);
      return (answers.get(question.key) ?? OFFLINE) as Fact<T>;
    };
    const verdicts = INVENTORY_RULES.flatMap((rule) => rule(changes, facts));
    if (!live || open.size === 0) return conclude(changes, verdicts, Boolean(live));

    live.progress(`Looking up ${count(open.size, 'live fact')}`);
    const limit = pLimit(QUESTIONS_AT_ONCE);
    await Promise.all([...open].map(([key, asked]) => limit(async () => answers.set(key, await answer(asked, live)))));
  }
}

async function answer<T>(question: Question<T>, context: Context): Promise<Fact<T>> {
  try {
    return { known: true, value: await question.ask(context) };
  } catch (error) {
    return unknownFrom(error);
  }
}

function conclude(changes: Changes, verdicts: readonly Verdict[], live: boolean): Review {
  const { added, edited, removed } = changes;
  const values = changedValues(changes);
  return {
    blocked: verdicts.some(({ level }) => level === 'blocked'),
    live,
    workloads: {
      added: added.map(({ name }) => name),
      edited: edited.map(({ after }) => after.name),
      removed: removed.map(({ name }) => name),
    },
    verdicts,
    ...(values.length > 0 && { values }),
  };
}
