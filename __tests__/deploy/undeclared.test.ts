import { driftExitCode, findDrift } from '../../lib/diff/drift';
import { driftLayout } from '../../lib/diff/drift-summary';
import { renderText } from '../../lib/report/text';
import { kill } from './model/faults';
import type { ModelProvisioner } from './model/provisioner';
import { inModel } from './model/scenario';
import { deploy, fleetWith, projectOf } from './model/shorthand';
import type { Step } from './model/steps';

/* What `runway drift` says of access that no state holds, in the model. */

const workload = 'web';
const FLEET = fleetWith({ web: 'ops' });
const DECLARED = (['member', 'group', 'secret'] as const).map((kind): Step => ({ kind, workload }));

async function drift(model: ModelProvisioner) {
  const report = await findDrift(model.fleet, {}, model.tools(), model.context);
  const found = report.undeclared.map(({ instance, grant }) => `${instance} ${grant.to}`);
  return { exitCode: driftExitCode(report), found, text: renderText(driftLayout(report)) };
}

it('names a member, a share and `allUsers` that were added by hand, and nothing that is declared', () =>
  inModel(FLEET, async (scenario, model) => {
    await scenario.play([...DECLARED, deploy()]);
    expect(await drift(model)).toMatchObject({ exitCode: 0, text: expect.stringContaining('No drift') });

    const [home, standby] = [projectOf(model, workload, 'ops'), projectOf(model, workload)];
    home.members.set(home.gitlab.addUser('bob'), 30);
    standby.shares.set(standby.gitlab.addGroup('contractors'), 30);
    for (const { policy } of model.sandbox.google.services.values()) policy.grant('roles/run.invoker', 'allUsers');
    const { exitCode, found, text } = await drift(model);
    expect([exitCode, found]).toEqual([3, ['canonical contractors', 'canonical allUsers', 'ops bob']]);
    for (const name of ['contractors', 'allUsers', 'bob']) expect(text).toContain(name);
  }));

it('names what a killed bare deploy has granted, once the edit is reverted', () =>
  inModel(FLEET, async (scenario, model) => {
    await scenario.play([...DECLARED, deploy(), { kind: 'public', workload }]);
    const wasKilled = kill(model, { at: 1, of: 'POST .*/services/.*:setIamPolicy' });
    await model.deployBare();
    expect([wasKilled(), await model.unlock()]).toEqual([true, ['canonical']]);
    await scenario.play([{ kind: 'revert' }]);
    expect(await drift(model)).toMatchObject({ exitCode: 3, found: ['canonical allUsers'] });
  }));

it('lists what the next deploy takes back after a kill, and does not ask a person to remove it', () =>
  inModel(FLEET, async (scenario, model) => {
    await scenario.play([...DECLARED, deploy(), { kind: 'public', workload }]);
    const wasKilled = kill(model, { at: 1, of: 'POST .*/services/.*:setIamPolicy' });
    await model.deploy({ changed: true });
    expect(wasKilled()).toBe(true);
    await model.unlock();
    await scenario.play([{ kind: 'revert' }]);
    const text = expect.stringMatching(/destroy .*web__left-by-an-unfinished-deploy .*allUsers/);
    expect(await drift(model)).toMatchObject({ exitCode: 3, found: [], text });
    await scenario.play([deploy()]);
    expect(await drift(model)).toMatchObject({ exitCode: 0 });
  }));
