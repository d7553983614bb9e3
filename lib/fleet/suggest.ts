import { closest, distance } from 'fastest-levenshtein';

const MAX_LISTED = 12;

/** Words that both have count for nothing: `migrating_to` is no misspelling of `migrating_from`. */
function isNear(wrong: string, choice: string): boolean {
  const shared = new Set(choice.split('_'));
  const differing = wrong.split('_').filter((word) => !shared.has(word));
  return distance(wrong, choice) <= Math.max(2, differing.join('_').length / 3);
}

/** One sentence on what to write instead of `wrong`: the nearest choice if one is near, otherwise the choices. */
export function suggest(wrong: string, choices: readonly string[]): string {
  if (choices.length === 0) return 'There are none to choose from.';
  const plain = wrong.toLowerCase();
  const nearest = closest(plain, [...choices]);
  if (isNear(plain, nearest)) return `Did you mean "${nearest}"?`;
  const more = choices.length > MAX_LISTED ? `, or one of ${choices.length - MAX_LISTED} more` : '';
  return `Choose from: ${choices.slice(0, MAX_LISTED).join(', ')}${more}.`;
}
