import { readFileSync } from 'node:fs';
import isOlder from 'semver/functions/lt';
import isSameVersion from 'semver/functions/eq';
import { parse } from 'yaml';
import { packageVersion, templatePath } from '../support/package';
import { BUNDLED_CHART } from './fleet';

/** The version of the chart in this package. It rises only when the chart changes, since a new major stops at the gate. */
export function bundledChartVersion(): string {
  return (parse(readFileSync(templatePath('charts', BUNDLED_CHART, 'Chart.yaml'), 'utf8')) as { version: string })
    .version;
}

/** The version of the chart in a release's image, if this release can know it. */
export function chartVersionIn(release: string): string | undefined {
  if (isSameVersion(release, packageVersion)) return bundledChartVersion();
  return isOlder(release, '2.0.0-0') ? release : undefined;
}
