import { type Changes, type EnvironmentChange, environmentChanges } from '../../fleet/changes';
import { maskUrls } from '../../fleet/credentials';
import { entryOf } from '../../fleet/data';
import type { Environment, Module } from '../../fleet/fleet';
import { impersonationsOf } from '../../fleet/identities';
import { environmentNamed } from '../../fleet/lookup';
import { withRenamedModules } from '../../fleet/renames';
import type { Verdict } from '../../fleet/verdict';
import { predecessorOf } from '../../versions/pins';
import type { Rule } from '../rule';
import { type DeploymentRecords, recordsIn } from './versions';

/** Every environment that changes. The base's modules have their new names, so a renamed one is compared with itself. */
export function changesAfterRenames(changes: Changes): EnvironmentChange[] {
  return environmentChanges(changes).map((change) => {
    const before = change.before && withRenamedModules(change.before, change.after);
    return { ...change, before, earlier: environmentNamed(before, change.environment.name) };
  });
}

export function moduleIn(environment: Environment | undefined, name: string): Module | undefined {
  return environment?.modules.find((module) => module.name === name);
}

/** The part of a verdict that says what happens to a module. */
export function about(
  { after, environment }: EnvironmentChange,
  module: Module,
  happens: string,
): Pick<Verdict, 'subject' | 'summary' | 'sharedSummary'> {
  const place = `\`${module.name}\` in \`${environment.name}\``;
  return {
    subject: after.name,
    summary: `Module ${place} of \`${after.name}\` ${happens}.`,
    sharedSummary: `module ${place} ${happens}`,
  };
}

export const removedModules: Rule = (changes) =>
  changesAfterRenames(changes).flatMap((change) => {
    const { before, after, earlier, environment } = change;
    if (before?.pipeline !== 'managed' || after.pipeline !== 'managed') return [];
    const removed = earlier?.modules.filter(({ name }) => !moduleIn(environment, name)) ?? [];
    return removed.map((module): Verdict => ({
      level: 'blocked',
      rule: 'module-removed',
      ...about(change, module, 'is removed, which destroys everything that it made'),
      details: [
        `To rename it and keep its resources, give the new module \`moved_from: ${module.name}\`. The new name must not be in use.`,
        ...(impersonationsOf(module).some(({ impersonate }) => impersonate.grant)
          ? ['Its Token Creator grant goes with it, and the job will ask for one to destroy its resources.']
          : []),
      ],
      allow: `remove:${after.name}/${environment.name}/${module.name}`,
    }));
  });

function renameAdded(change: EnvironmentChange, module: Module): Verdict[] {
  const { earlier } = change;
  const from = module.movedFrom;
  if (!from || !earlier || moduleIn(earlier, module.name)?.movedFrom === from) return [];
  const moves = moduleIn(earlier, from) && !moduleIn(earlier, module.name);
  const detail = moves
    ? 'It keeps its resources. Leave `moved_from` in place until this environment has deployed it.'
    : `This change renames no module \`${from}\`, so only what the state still has under that name can move.`;
  return [
    {
      level: 'flagged',
      rule: 'module-renamed',
      ...about(change, module, `is moved from \`${from}\``),
      details: [detail],
    },
  ];
}

/** Until the rename has deployed, the state has the old name, and without `moved_from` that is a removed module. */
function renameDropped(change: EnvironmentChange, module: Module, records: DeploymentRecords): Verdict[] {
  const { after, environment } = change;
  const from = module.movedFrom;
  if (!from || environment.modules.some(({ name, movedFrom }) => name === from || movedFrom === from)) return [];
  if (!environment.modules.some(({ name, movedFrom }) => name === module.name || movedFrom === module.name)) return [];
  const record = records(after, environment.name);
  if (record.known && !entryOf(record.value?.modules, from)) return [];

  const verdict = { rule: 'module-renamed', ...about(change, module, `is no longer moved from \`${from}\``) };
  const loss = `its next plan destroys everything under \`${from}\``;
  if (!record.known) {
    return [
      { ...verdict, level: 'flagged', details: [`If the environment has not deployed the rename yet, ${loss}.`] },
    ];
  }
  const details = [
    `The environment has not deployed the rename yet, so ${loss}. Keep \`moved_from: ${from}\` until it has.`,
  ];
  const allow = `remove:${after.name}/${environment.name}/${from}`;
  return [{ ...verdict, level: 'blocked', stops: 'workload', details, allow }];
}

export const renamedModules: Rule = (changes, facts) =>
  environmentChanges(changes)
    .filter(({ before, after }) => before?.pipeline === 'managed' && after.pipeline === 'managed')
    .flatMap((change) => [
      ...change.environment.modules.flatMap((module) => renameAdded(change, module)),
      ...(change.earlier?.modules ?? []).flatMap((module) =>
        renameDropped(change, module, recordsIn(changes.head.platform, facts)),
      ),
    ]);

/** A module that is new to an environment is compared with its predecessor, from which it is promoted. */
function sourceDifferences({ before, after, earlier, environment }: EnvironmentChange, module: Module): string[] {
  const own = moduleIn(earlier, module.name);
  const predecessor = own ? undefined : predecessorOf(after, environment.name, module.name);
  const known = (own ?? moduleIn(predecessor, module.name))?.sources;
  if (!known) return [];

  const sentences = new Map<string, string>();
  for (const instance of new Set([after.home, ...Object.keys(module.sources)])) {
    // An instance that is new to the workload had no source, so the code to compare with is the home's.
    const [from, to] = [entryOf(known, instance) ?? known[(before ?? after).home], module.sources[instance]];
    if (from === to || sentences.has(`${from} ${to}`)) continue;
    const it = instance === after.home ? 'It' : `On \`${instance}\` it`;
    const sentence = predecessor
      ? `${it} is \`${from}\` in \`${predecessor.name}\`, and \`${to}\` here.`
      : `${it} was \`${from}\`, and becomes \`${to}\`.`;
    sentences.set(`${from} ${to}`, maskUrls(sentence));
  }
  return [...sentences.values()];
}

/** Another source is other code, even at the same version. A standby's runs as soon as the workload moves there. */
export const changedSources: Rule = (changes) =>
  changesAfterRenames(changes).flatMap((change) =>
    change.environment.modules.flatMap((module): Verdict[] => {
      const details = sourceDifferences(change, module);
      if (details.length === 0) return [];
      return [
        { level: 'flagged', rule: 'module-source', ...about(change, module, 'comes from another source'), details },
      ];
    }),
  );

export const retirements: Rule = ({ edited }) =>
  edited
    .filter(({ before, after }) => after.retiring && !before.retiring && after.pipeline === 'managed')
    .map(({ after }) => ({
      level: 'flagged',
      rule: 'retiring',
      subject: after.name,
      summary: `\`${after.name}\` is retiring, and will deploy no more.`,
      sharedSummary: 'each is retiring, and will deploy no more',
      details: [
        `Nothing is destroyed until someone runs ${after.environments.map(({ name }) => `\`destroy:${name}\``).join(', ')} ` +
          'in its pipelines. After that, its entry can be removed.',
      ],
    }));
