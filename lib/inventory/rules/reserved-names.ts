import type { Path, RuleViolation } from '../../fleet/problems';
import { writtenValues, type RuleContext } from './rule';

/** Where a name is declared, by its path. These names key plain objects in CDKTF, in records and in deploy jobs. */
const LAYER = /(defaults|enforced|tenants\/[^/]+|inventory\/\d+)(\/environments\/[^/]+)?/.source;
const AS_KEY = new RegExp(
  `^(platform/instances|clusters|clusters/[^/]+/apps|${LAYER}/(modules|exports|modules/[^/]+/providers))/[^/]+$`,
);
const AS_VALUE = new RegExp(`^((inventory|platform/environments)/\\d+/name|${LAYER}/service/secrets/\\d+)$`);

function isReserved(name: unknown, path: Path, places: RegExp): name is string {
  return typeof name === 'string' && name in Object.prototype && places.test(path.join('/'));
}

/** Every JavaScript object already has a `constructor`, a `toString` and a few more. As data, such keys are fine. */
export function* namesAreNotReserved(context: RuleContext): Iterable<RuleViolation> {
  for (const [path, value] of writtenValues(context)) {
    const atKey = isReserved(path.at(-1), path, AS_KEY);
    if (!atKey && !isReserved(value, path, AS_VALUE)) continue;
    yield {
      path,
      atKey,
      toleratedInBase: true,
      cause: `"${String(atKey ? path.at(-1) : value)}" cannot be a name, because JavaScript, in which CDKTF runs, reserves it.`,
      fix: 'Choose another name.',
    };
  }
}
