import { distance } from 'fastest-levenshtein';
import { isMap, membersOf, valueAt } from '../../fleet/data';
import { REFERENCE_FORMS, REFERENCE_KEYS, referencesIn } from '../../fleet/inputs';
import type { RuleViolation, Path } from '../../fleet/problems';
import { modulesOf } from '../derive';
import { originOf, type DraftWorkload } from '../draft';
import { leavesOf, mergeLayers, type Layer } from '../layers';
import type { Settings } from '../schema/settings';
import type { RuleContext } from './rule';

/* Warnings for values that are valid, but are silently ignored or passed on unresolved. */

function adviceOnNull([setting, ...rest]: Path): string {
  if (setting === 'variables' && rest.length > 0) return 'Write "" for an empty variable, or remove the key.';
  if (setting === 'reconciler_roles') return 'Write [] for no roles.';
  if (rest[1] === 'inputs' && rest.length > 2)
    return "The module's default applies. To pass a real null, write { $value: null }. Otherwise give it a value, or remove the key.";
  if (rest[1] === 'providers' && rest.length === 3)
    return 'Write {} for a provider with no settings, or remove the key.';
  return 'Give it a value, check its spelling, or remove the key.';
}

/**
 * A key with no value removes what a weaker layer set. In `enforced` it also forbids the setting, so it always has an
 * effect there.
 */
export function* nullsRemoveSomething({ workloads, isWhole }: RuleContext): Iterable<RuleViolation> {
  const nulls = new Map<Settings, Path[]>();
  const nullsIn = ({ settings }: Layer): Path[] => {
    const found = nulls.get(settings) ?? leavesOf(settings).flatMap(([path, value]) => (value === null ? [path] : []));
    nulls.set(settings, found);
    return found;
  };

  // Workloads share layers, and one use of a null is enough.
  const candidates = new Map<string, RuleViolation>();
  const used = new Set<string>();
  for (const { layers } of workloads.flatMap(({ allEnvironments }) => allEnvironments)) {
    for (const [index, layer] of layers.entries()) {
      if (layer.kind === 'enforced' || nullsIn(layer).length === 0) continue;
      const weaker = layers.slice(0, index);
      const below = mergeLayers(weaker);
      for (const setting of nullsIn(layer)) {
        const path = [...layer.path, ...setting];
        const key = JSON.stringify(path);
        if (valueAt(below, setting) !== undefined || !weaker.every((each) => isWhole(...each.path))) used.add(key);
        const cause = `${setting.join('.')} has no value, and no weaker layer sets one for it to remove, so it is left out.`;
        candidates.set(key, { path, atKey: true, warning: true, cause, fix: adviceOnNull(setting) });
      }
    }
  }
  for (const [key, violation] of candidates) if (!used.has(key)) yield violation;
}

/** JSON Schema's own keys are plainly data. */
const SCHEMA_KEYWORD = /^\$(schema|id|ref|defs|comment|anchor)$/;

/** The keys in some data that look like references, with their paths. */
function* dollarKeysIn(data: unknown): Iterable<[Path, string]> {
  for (const [path, , container] of membersOf(data)) {
    const key = String(path.at(-1));
    if (isMap(container) && /^\$[A-Za-z]\w*$/.test(key) && !SCHEMA_KEYWORD.test(key)) yield [path, key];
  }
}

function adviceOnReference(key: string): string {
  if (key === '$value') return 'Only { $value: null } is a reference. Write any other value without $value.';
  const near = REFERENCE_KEYS.find((reference) => distance(key.toLowerCase(), reference) <= 2);
  if (near) return `Did you mean "${near}"?`;
  const forms = `A reference is ${REFERENCE_FORMS}.`;
  return /secret|vault/i.test(key) ? `Pass the secret's name, and let the module read it. ${forms}` : forms;
}

export function* inputsHoldNoUnknownReferences(workload: DraftWorkload): Iterable<RuleViolation> {
  for (const environment of workload.environments) {
    for (const [name, { inputs }] of modulesOf(environment)) {
      const references = [...referencesIn(inputs ?? {})].map(([path]) => path);
      for (const [path, key] of dollarKeysIn(inputs)) {
        if (references.some((reference) => reference.every((step, depth) => step === path[depth]))) continue;
        yield {
          path: originOf(workload, environment, 'modules', name, 'inputs', ...path),
          atKey: true,
          warning: true,
          cause: `${key} is not a reference, so the module gets this map as it is.`,
          fix: adviceOnReference(key),
        };
      }
    }
  }
}

export function* chartValuesHoldNoReferences({ data }: RuleContext): Iterable<RuleViolation> {
  for (const [cluster, { apps }] of Object.entries(data.clusters ?? {})) {
    for (const [app, { values }] of Object.entries(apps ?? {})) {
      for (const [path, key] of dollarKeysIn(values)) {
        if (!REFERENCE_KEYS.includes(key) && key !== '$secret') continue;
        yield {
          path: ['clusters', cluster, 'apps', app, 'values', ...path],
          atKey: true,
          warning: true,
          cause: `${key} means nothing in chart values, so the chart gets this map as it is.`,
          fix: 'Write the value itself, or the name of a Kubernetes secret that holds it.',
        };
      }
    }
  }
}
