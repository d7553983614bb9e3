import { bundledChartVersion } from '../../lib/fleet/bundled-chart';
import { packageVersion } from '../../lib/support/package';
import { instance } from '../support/inventory';
import { warnings } from './support';

const reconciler = (version: string) => ({ reconciler: { image: 'registry.example.com/runway/reconciler', version } });

function withApp(app: any, { cluster = {}, ops = {}, ...layers }: any = {}) {
  return {
    defaults: reconciler('1.1.0'),
    ...layers,
    platform: {
      chart_sources: ['oci://registry.example.com/charts'],
      instances: { canonical: instance('gitlab'), ops: { ...instance('ops'), ...ops } },
    },
    clusters: { shared: { instance: 'ops', apps: { status: { chart: 'runway-app', ...app } }, ...cluster } },
  };
}

test("warns when the reconciler is raised without the chart in the handler's image", () => {
  expect(warnings(withApp({ version: '1.0.0' }))).toEqual([
    expect.stringMatching(
      /ops runs reconciler 1\.1\.0, so it cannot install or update runway-app 1\.0\.0.*Pin version: 1\.1\.0/s,
    ),
  ]);
});

test("this release's handler installs the chart that it ships, whatever the two versions are", () => {
  const current = { defaults: reconciler(packageVersion) };
  expect(warnings(withApp({ version: bundledChartVersion() }, current))).toEqual([]);
  expect(warnings(withApp({ version: '1.0.0' }, current))).toEqual([
    expect.stringContaining(`Pin version: ${bundledChartVersion()}`),
  ]);
});

test('compares with an enforced reconciler', () => {
  const layers = { defaults: { reconciler: undefined }, enforced: reconciler('1.1.0') };
  expect(warnings(withApp({ version: '1.0.0' }, layers))).toEqual([expect.stringContaining('Pin version: 1.1.0')]);
});

test.each([
  ['the same version', { version: '1.1.0' }, {}],
  ['a later release, whose chart is unknown', { version: '1.1.0' }, { defaults: reconciler('99.0.0') }],
  ['the same version with a v', { version: 'v1.1.0' }, {}],
  ['another chart', { chart: 'oci://registry.example.com/charts/ingress', version: '4.1.0' }, {}],
  [
    "an instance's own image",
    { version: '1.0.0' },
    { ops: { reference_handler: { image: 'registry.example.com/h:7.0.0' } } },
  ],
  [
    "a handler of the user's own",
    { version: '1.0.0' },
    {
      cluster: { management: 'pipeline' },
      ops: { reference_handler: {}, lifecycle_handler: { project: 'platform/handler' } },
    },
  ],
])('says nothing of %s', (_, app, rest) => {
  expect(warnings(withApp(app, rest))).toEqual([]);
});
