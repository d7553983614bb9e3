import parse from 'semver/functions/parse';
import { versionNumber } from '../fleet/pin';
import { UsageError } from '../support/errors';

/** False if either version can't be read. */
export function isNewer(version: string, than: string): boolean {
  const [one, other] = [parse(versionNumber(version)), parse(versionNumber(than))];
  return one !== null && other !== null && one.compare(other) > 0;
}

/** The major of an exact semantic version, such as `1.2.3`, `vpc-v1.2.3` or `2.0.0-rc.1`. `owner` is for the error. */
export function majorOf(version: string, owner: string): number {
  const parsed = parse(versionNumber(version));
  if (parsed) return parsed.major;
  throw new UsageError(
    `The version "${version}" of ${owner} can't be read, so it can't pass the major version gate. ` +
      'Use an exact semantic version, such as 1.2.3, v1.2.3 or 2.0.0-rc.1.',
  );
}
