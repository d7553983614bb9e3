import { countChanges, parsePlan } from '../../lib/terraform/plan';

const planOf = (changes: Record<string, object>) =>
  JSON.stringify({
    format_version: '1.2',
    resource_changes: Object.entries(changes).map(([address, change]) => ({
      address,
      mode: address.startsWith('data.') ? 'data' : 'managed',
      change,
    })),
  });

describe('a plan', () => {
  const changes = parsePlan(
    planOf({
      'a.same': { actions: ['no-op'] },
      'a.new': { actions: ['create'], before: null, after: { value: 'hunter2' } },
      'a.edited': {
        actions: ['update'],
        before: { id: 1, key: 'K', value: 'hunter1' },
        after: { key: 'K', value: 'hunter2' },
      },
      'a.replaced': { actions: ['delete', 'create'], replace_paths: [['key']] },
      'a.gone': { actions: ['delete'], before: { value: 'hunter1' }, after: null },
      'a.taken': { actions: ['no-op'], importing: { id: '7' } },
      'data.a.read': { actions: ['read'] },
    }),
  );

  it('lists what changes, with the names of attributes and none of their values', () => {
    expect(changes).toEqual([
      { address: 'a.edited', action: 'update', attributes: ['value'] },
      { address: 'a.gone', action: 'delete', attributes: [] },
      { address: 'a.new', action: 'create', attributes: [] },
      { address: 'a.replaced', action: 'replace', attributes: ['key'] },
      { address: 'a.taken', action: 'import', attributes: [], imported: true },
    ]);
  });

  it('counts a replacement as one create and one delete', () => {
    expect(countChanges(changes)).toEqual({ create: 2, update: 1, delete: 2 });
  });

  it.each(['{"hunter2', '{"format_version":"2.0"}'])('is refused, and not quoted, when it reads %s', (text) => {
    expect(() => parsePlan(text)).toThrow(/^Terraform showed a plan in an unknown format/);
  });
});
