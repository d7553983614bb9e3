import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FleetHistory } from '../../lib/backend/history';
import { encodeRecord, isInStack, PLATFORM, readRecord } from '../../lib/fleet/record';
import { allowUsesAfter } from '../../lib/guards/allow/spent';
import { reviewCommit, reviewDeploy } from '../../lib/guards/review-change';
import { fleetOf } from '../support/inventory';

/* There are no credentials here, so a guard that needs live facts blocks: every removal does. */
const offline = { env: {}, cwd: '.', progress: () => {}, warn: () => {} };
const entry = (name: string, more = {}) => ({ name, project_id: 1, standby: ['ops'], ...more });
const fleetWith = (names: string, allow: string[] = []) =>
  fleetOf({ inventory: [...names].map((name) => entry(name)), allow });

/** The two stacks' states, as applies leave them. */
class Stacks {
  readonly states = new Map<string, any>(['canonical', 'ops'].map((name) => [name, { outputs: {}, resources: [] }]));

  review = (head: any) => reviewDeploy({ history: FleetHistory.of(this.states), head }, offline);

  async blocks(head: any) {
    return (await this.review(head)).verdicts.filter(({ level }) => level === 'blocked').map(({ allow }) => allow);
  }

  /** The subjects in `failing` stay as they were. The record is stored all the same. */
  async apply(stack: string, head: any, failing = '') {
    const [history, review] = [FleetHistory.of(this.states), await this.review(head)];
    expect(review.verdicts.filter(({ level }) => level === 'blocked')).toEqual([]);
    const target = history.revisionsOf(head);
    const record = history.nextRecord(stack, target, allowUsesAfter(history, stack, head, review));
    const resources = [...target].flatMap(([subject, { revision, value }]) => {
      const name = `${subject === PLATFORM ? 'platform' : `${subject}_`}_runway-revision`;
      if (failing.includes(subject)) return this.states.get(stack).resources.filter((each) => each.name === name);
      const instances = [{ attributes: { input: { value: revision } } }];
      return isInStack(value, stack) ? [{ mode: 'managed', type: 'terraform_data', name, instances }] : [];
    });
    this.states.set(stack, { outputs: { runway_fleet: { value: encodeRecord(record) } }, resources });
  }

  async deploy(head: any) {
    for (const stack of this.states.keys()) await this.apply(stack, head);
    return this;
  }

  record = (stack: string): string => this.states.get(stack).outputs.runway_fleet.value;
}
const deployed = (names: string) => new Stacks().deploy(fleetWith(names));

describe('the fleet record', () => {
  it('gives the deployed fleet back, and does not change when that is deployed again', async () => {
    const stacks = await (await deployed('ab')).deploy(fleetWith('a', ['remove:b']));
    const before = stacks.record('canonical');
    await stacks.deploy(fleetWith('a', ['remove:b']));
    expect(stacks.record('canonical')).toBe(before);
    expect(FleetHistory.of(stacks.states).bases()).toEqual([fleetWith('a')]);
  });

  it('keeps the earlier entry of a workload whose apply failed, and of no other', async () => {
    const stacks = await deployed('abc');
    await stacks.apply('canonical', fleetWith('a', ['remove:b', 'remove:c']), 'b');
    expect(await stacks.blocks(fleetWith('a'))).toEqual(['remove:b']);
  });

  it('does not judge again what one stack has applied, while another catches up over several changes', async () => {
    const stacks = await deployed('abc');
    await stacks.apply('canonical', fleetWith('ab', ['remove:c']));
    await stacks.apply('canonical', fleetWith('a', ['remove:b']));
    await stacks.apply('ops', fleetWith('a'));
    expect(await stacks.blocks(fleetWith(''))).toEqual(['remove:a']);
  });

  it('does not take a stack that is merely behind for one that has applied a removal', async () => {
    const stacks = await deployed('a');
    await stacks.apply('canonical', fleetWith('ab'));
    expect(await stacks.blocks(fleetWith('a'))).toEqual(['remove:b']);
  });

  it('guards a workload whose first apply failed halfway', async () => {
    const stacks = await deployed('a');
    await stacks.apply('canonical', fleetWith('ab'), 'b');
    expect(await stacks.blocks(fleetWith('a'))).toEqual(['remove:b']);
  });

  it('forgets a removed workload once no stack has it, and takes it back as a new one', async () => {
    const stacks = await (await deployed('ab')).deploy(fleetWith('a', ['remove:b']));
    await stacks.deploy(fleetWith('ac'));
    expect(FleetHistory.of(stacks.states).subjects).toEqual([PLATFORM, 'a', 'c']);
    expect((await stacks.review(fleetWith('abc'))).workloads.added).toEqual(['b']);
  });

  it('is still read, and guarded, as version 1 stored it', async () => {
    const stacks = new Stacks();
    const outputs = JSON.parse(readFileSync(join(__dirname, 'fixtures', 'record-v1.json'), 'utf8'));
    stacks.states.set('canonical', { outputs, resources: [] });
    expect((await stacks.blocks(fleetWith(''))).sort()).toEqual(['remove:api', 'remove:web']);

    await stacks.deploy(fleetWith('', ['remove:api', 'remove:web']));
    expect(await stacks.blocks(fleetWith(''))).toEqual([]);
  });

  it.each([
    '{"version":4,"entries":{},"allowUses":{},"applying":{}}',
    '{"version":1,"fleets":[{}]}',
    '{"version":2,"entries":{"a":[{}]}}',
    'rubbish',
  ])('is refused when it reads %s', (value) => {
    expect(() => readRecord('ops', { runway_fleet: { value } })).toThrow(/stack ops .* this release cannot read/);
  });
});

describe('an allow entry', () => {
  const ALLOW = 'google-project:runway-production';
  const elsewhere = { environments: { production: { google_project: 'runway-other' } } };
  const moved = (names: string, allow = [ALLOW]) =>
    fleetOf({ inventory: [...'ab'].map((name) => entry(name, names.includes(name) ? elsewhere : {})), allow });

  it('is spent once every stack holds its change, and the entry that the block prints then works', async () => {
    const stacks = await (await deployed('ab')).deploy(moved('a'));
    expect((await stacks.review(moved('a'))).verdicts).toMatchObject([{ rule: 'allow-spent', subject: ALLOW }]);

    const [block] = (await stacks.review(moved('ab'))).verdicts;
    expect(block).toMatchObject({ level: 'blocked', allow: `${ALLOW}#2` });
    expect(block.details.at(-1)).toContain('is spent');
    await stacks.deploy(moved('ab', [`${ALLOW}#2`]));
    expect(await stacks.blocks(moved('', [`${ALLOW}#2`]))).toEqual(['google-project:runway-other']);
  });

  it.each([
    ['fails to come back', 'b', 'a'],
    ['comes back after the record forgot it', '', 'ac'],
  ])('stays spent when its workload %s', async (_, failing, between) => {
    const stacks = await (await deployed('ab')).deploy(fleetWith('a', ['remove:b']));
    await stacks.deploy(fleetWith(between, ['remove:b']));
    await stacks.apply('canonical', fleetWith(`${between}b`, ['remove:b']), failing);
    expect(await stacks.blocks(fleetWith(between, ['remove:b']))).toEqual(['remove:b#2']);
  });

  it('lasts while its change is unfinished', async () => {
    const stacks = await deployed('ab');
    await stacks.apply('canonical', moved('a'), 'a');
    expect(await stacks.blocks(moved('a'))).toEqual([]);
  });

  it('is not spent by a deploy in which it overruled nothing', async () => {
    const stacks = await new Stacks().deploy(moved(''));
    expect(await stacks.blocks(moved('a'))).toEqual([]);
  });

  it('covers what is left of a mass removal that failed halfway, and no later one', async () => {
    const allow = ['mass-removal:6', 'remove:a,b,c,d,e,f'];
    const stacks = await deployed('abcdefg');
    await stacks.apply('canonical', fleetWith('g', allow), 'abcd');
    expect(await stacks.blocks(fleetWith('g', allow))).toEqual([]);
    expect(await stacks.blocks(fleetWith('', allow))).toEqual(['mass-removal:5', 'remove:g']);
  });

  it('that the base has too is not taken on trust by an offline check', async () => {
    const { verdicts } = await reviewCommit({ base: moved('a'), head: moved('ab') });
    expect(verdicts[0]).toMatchObject({ level: 'blocked', allow: `${ALLOW}#2` });
    expect((await reviewCommit({ base: moved('a'), head: moved('ab', [`${ALLOW}#2`]) })).blocked).toBe(false);
  });
});
