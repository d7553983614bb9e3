import { rmSync } from 'node:fs';
import { pinsDigest, wantedVersions, withProviders } from '../../lib/reconcile/provider-versions';
import { lockedVersions } from '../../lib/terraform/lock-file';
import { scratchFolder } from '../support/world';
import { db, manifestWith } from './fixtures';

const GOOGLE = 'registry.terraform.io/hashicorp/google';
const at = (version) => manifestWith({ modules: { db: db(version) } });
/** A record in which each module's version passed with a provider's, newest first. */
const passed = (...pairs): any => ({
  providers: pairs.map(([pin, version]) => ({ pins: pinsDigest(at(pin)), versions: { [GOOGLE]: version } })),
});

it.each([
  ['stays while the pins do', [passed(['v1.1.0', '6.1.0'])], '6.1.0'],
  ['is the newest, for new pins in the first environment', [passed(['v1.0.0', '6.0.0'])], undefined],
  [
    'is what these pins passed with in staging, which has gone on since',
    [passed(['v1.0.0', '6.0.0']), passed(['v1.2.0', '7.0.0'], ['v1.1.0', '6.1.0'])],
    '6.1.0',
  ],
  ["is staging's latest, if that never had these pins", [undefined, passed(['v1.2.0', '6.2.0'])], '6.2.0'],
])("a provider's version %s", (_, records, expected) => {
  expect(wantedVersions(at('v1.1.0'), records)[GOOGLE]).toBe(expected);
});

it("gives a service without modules the platform's pin, whatever has passed", () => {
  expect(wantedVersions({ ...at('v1.1.0'), googleProvider: '6.50.0' }, [passed(['v1.1.0', '6.1.0'])])[GOOGLE]).toBe(
    '6.50.0',
  );
});

it('lets Terraform choose, and says so, if a module forbids the version that has passed', async () => {
  const [folder, warn, locked] = [scratchFolder(), jest.fn(), [] as unknown[]];
  await withProviders({ manifest: at('v1.1.0'), warn }, folder, [passed(['v1.1.0', '6.1.0'])], async () => {
    if (locked.push(lockedVersions(folder)[GOOGLE]) === 1)
      throw new Error('6.1.0 does not match\nconfigured version constraint');
  });
  rmSync(folder, { recursive: true });
  expect(locked).toEqual(['6.1.0', undefined]);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('Terraform chooses new ones'));
});
