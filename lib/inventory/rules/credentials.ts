import { maskAddress, maskUrls } from '../../fleet/credentials';
import type { RuleViolation, Path } from '../../fleet/problems';
import { writtenValues, type RuleContext } from './rule';

const FREE_TEXT = /\.(variables|env|inputs|values|command)\./;

/** The keys that hold an address, by the end of their path, and what to do in place of a credential there. */
const ADDRESSES: readonly (readonly [RegExp, string])[] = [
  [
    /\.modules\.[^.]+\.source(\.[^.]+)?$/,
    "A deploy job fetches modules from its own instance with its job token, once the modules' project allows that.",
  ],
  [/\.checks\.\d+\.url$/, 'For a check that must log in, use a command that reads a masked CI/CD variable.'],
  [/^platform\.chart_sources\.\d+$/, "Log in to the registry in the handler's job instead."],
  [/\.reference_handler\.image$/, "Give the runner the registry's login in DOCKER_AUTH_CONFIG instead."],
];

function* checkText(text: string, path: Path): Iterable<RuleViolation> {
  if (maskAddress(text) === text) return;
  const place = path.join('.');
  const advice = ADDRESSES.find(([key]) => key.test(place))?.[1];
  if (advice && !/\.modules\.[^.]+\.inputs\.|^clusters\./.test(place)) {
    yield {
      path,
      toleratedInBase: true,
      cause: 'This address holds a password or a token, which everyone who reads the inventory or a plan would see.',
      fix: `Remove it from the address, and revoke it if it was ever committed. ${advice}`,
    };
  } else if (FREE_TEXT.test(place) && maskUrls(text) !== text && !/[:=]\$[{(\w]/.test(text)) {
    yield {
      path,
      warning: true,
      cause: 'This URL seems to hold a password or a token, and values in the inventory are shown in plans and notes.',
      fix: 'Keep the secret in a secret manager, or in a masked CI/CD variable that is set by hand.',
    };
  }
}

/** Checks every value as it is written: a credential is exposed whether or not any workload uses it. */
export function* addressesHoldNoCredentials(context: RuleContext): Iterable<RuleViolation> {
  for (const [path, value] of writtenValues(context)) {
    if (typeof value === 'string') yield* checkText(value, path);
  }
}
