import { test } from 'node:test';
import { assertHclSnapshots } from 'runway-provisioner';

// The first run writes test/__snapshots__/STACK/. After a change that you meant, run: UPDATE_SNAPSHOTS=1 npm test
test('the HCL of every stack matches its snapshot', () => assertHclSnapshots());
