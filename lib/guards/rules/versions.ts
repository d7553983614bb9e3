import { workloadChanges, type Changes } from '../../fleet/changes';
import { entryOf } from '../../fleet/data';
import type { Environment, ModulePin, Platform, ResolvedWorkload } from '../../fleet/fleet';
import { environmentNamed } from '../../fleet/lookup';
import { pinLabel } from '../../fleet/pin';
import { modulesByName, underBothNames, withRenamedModules } from '../../fleet/renames';
import type { Verdict } from '../../fleet/verdict';
import { readLiveState } from '../../reconcile/live-state';
import type { Deployed, DeploymentRecord } from '../../reconcile/record';
import { stateFacts, stateLabel } from '../../reconcile/state';
import { RunwayError } from '../../support/errors';
import { majorGate } from '../../versions/gate';
import { pinIn, type Pinned, pinsOf, pinSubject, predecessorOf, samePin } from '../../versions/pins';
import { isNewer } from '../../versions/version';
import { type Fact, type Facts, type Rule, unaskedFor, unverified } from '../rule';
import { workloadFlag } from './flags';

/** A pin that is new to, or different in, an environment that the base has too. */
interface PinChange {
  readonly before: ResolvedWorkload;
  readonly after: ResolvedWorkload;
  readonly environment: string;
  readonly module: Pinned;
  readonly from: ModulePin | undefined;
  readonly pin: ModulePin;
}

/** An environment whose pipeline the provisioner writes. No other runs what is pinned. */
export function environmentIn(workload: ResolvedWorkload | undefined, name: string): Environment | undefined {
  return workload?.pipeline === 'managed' ? environmentNamed(workload, name) : undefined;
}

function pinChanges({ edited }: Changes): PinChange[] {
  const renamed = edited.map(({ before, after }) => ({ before: withRenamedModules(before, after), after }));
  return renamed.flatMap(({ before, after }) =>
    after.environments.flatMap((environment) => {
      const earlier = environmentIn(before, environment.name);
      if (!earlier || after.pipeline === 'external') return [];
      return pinsOf(environment).flatMap(({ module, pin }) => {
        const from = pinIn(earlier, module);
        return samePin(from, pin) ? [] : [{ before, after, environment: environment.name, module, from, pin }];
      });
    }),
  );
}

export type DeploymentRecords = (workload: ResolvedWorkload, environment: string) => Fact<DeploymentRecord | undefined>;

/** A renamed module is found under either name, whether or not the rename has deployed. */
export function recordsIn(platform: Platform, facts: Facts): DeploymentRecords {
  const stored: DeploymentRecords = (workload, environment) =>
    facts({
      key: `deployment:${workload.name}/${environment}`,
      ask: async (context) => {
        const { projectFound, bytes } = await readLiveState(platform, workload, environment, context);
        if (projectFound) return stateFacts(bytes, stateLabel(environment)).record;
        throw new RunwayError(`\`${workload.name}\` has no deployment project yet, or the token can't see it.`);
      },
    });
  return (workload, environment) => {
    const record = stored(workload, environment);
    if (!record.known || !record.value) return record;
    const modules = underBothNames(record.value.modules, modulesByName(environmentNamed(workload, environment)));
    return { ...record, value: { ...record.value, modules } };
  };
}

function deployedIn(record: Fact<DeploymentRecord | undefined>, module: Pinned): Deployed | undefined {
  if (!record.known) return undefined;
  return module === undefined ? record.value?.reconciler : entryOf(record.value?.modules, module);
}

/**
 * The fields of a block that rests on what one team's jobs have done. That can change between the merge and the deploy,
 * and is no reason to stop other teams. `inventoryAlone` says that the records, as far as known, had no part in it.
 */
export function restingOn(
  records: readonly Fact<unknown>[],
  { inventoryAlone }: { readonly inventoryAlone: boolean },
): Pick<Verdict, 'stops' | 'unasked'> {
  return inventoryAlone && records.every(({ known }) => known) ? {} : { stops: 'workload', ...unaskedFor(...records) };
}

/** The deploy job's major version gate, run before the merge. The previous version is the one in the state if that is known, else the base's. */
export const majorVersions: Rule = (changes, facts) =>
  pinChanges(changes).flatMap(({ after, environment, module, from, pin }): Verdict[] => {
    const record = recordsIn(changes.head.platform, facts)(after, environment);
    const previous = deployedIn(record, module) ?? from;
    const stop = majorGate({
      subject: `${pinSubject(module, environment)} of \`${after.name}\``,
      previous: previous?.version,
      previousRef: previous?.ref,
      pin,
    });
    if (!stop || !previous) return [];
    const { summary, waysOn: details } = stop;
    const sharedSummary = `${pinSubject(module, environment)} goes from \`${pinLabel(previous)}\` to \`${pinLabel(pin)}\`, another major`;
    const block = { level: 'blocked', rule: 'major-version', subject: after.name, summary, sharedSummary } as const;
    return [{ ...block, details, ...restingOn([record], { inventoryAlone: samePin(from, previous) }) }];
  });

/** Why the predecessor's record does not let the version be promoted, if it does not. */
function promotionProblem(
  { after, module, pin }: PinChange,
  predecessor: string,
  record: Fact<DeploymentRecord | undefined>,
): string | undefined {
  if (!record.known) return unverified(record);
  const deployed = deployedIn(record, module);
  const hasPassed = deployed?.passed.includes(pinLabel(pin));
  const retry = 'Get its deployment to pass, and run this check again.';
  if (!deployed || !samePin(deployed, pin)) {
    // A deploy that failed halfway may have given the predecessor its next version. How that one fares is another matter.
    const next = pinIn(environmentIn(after, predecessor), module);
    const hasMovedOn = deployed && (samePin(next, deployed) || isNewer(deployed.version, pin.version));
    return hasPassed && hasMovedOn ? undefined : `\`${predecessor}\` has not deployed it yet. ${retry}`;
  }
  if (record.value?.status === 'failed') return `The latest deployment of \`${predecessor}\` failed. ${retry}`;
  return hasPassed ? undefined : `\`${predecessor}\` has not passed its checks with it yet. ${retry}`;
}

function judgePromotion(change: PinChange, records: DeploymentRecords): Verdict {
  const { before, after, environment, module, from, pin } = change;
  const to = pinLabel(pin);
  const step = from === undefined ? `starts at \`${to}\`` : `goes from \`${pinLabel(from)}\` to \`${to}\``;
  const sharedSummary = `${pinSubject(module, environment)} ${step}`;
  const flagged = (detail: string): Verdict => workloadFlag('promotion', after, sharedSummary, [detail]);

  const predecessor = predecessorOf(after, environment, module)?.name;
  if (!predecessor) return flagged('No earlier environment has it, so it is tried here first.');
  const isPinnedIn = (workload: ResolvedWorkload): boolean =>
    samePin(pinIn(environmentIn(workload, predecessor), module), pin);
  const tried = isPinnedIn(before) || isPinnedIn(after) ? records(after, predecessor) : undefined;
  // After a deploy that failed halfway, the predecessor may run a version that the base does not have.
  const hadItFirst = tried && (isPinnedIn(before) || samePin(deployedIn(tried, module), pin));
  const reason = hadItFirst
    ? promotionProblem(change, predecessor, tried)
    : `\`${predecessor}\` must have it first: give it \`${to}\` in a change of its own, and let that deploy.`;
  if (!reason) return flagged(`\`${predecessor}\` has deployed that version and passed its checks.`);
  const own = records(after, environment);
  if (deployedIn(own, module)?.passed.includes(to)) {
    return flagged('This is a rollback: that version has passed its checks here before.');
  }
  const allow = `pin:${after.name}/${environment}/${module ?? 'reconciler'}@${to}`;
  const rollback = own.known ? [] : ['A rollback to a version that ran here passes, but only with live facts.'];
  const scope = restingOn([own, tried ?? own], { inventoryAlone: !hadItFirst });
  return { ...flagged(reason), level: 'blocked', details: [reason, ...rollback], allow, ...scope };
}

export const promotions: Rule = (changes, facts) =>
  pinChanges(changes).map((change) => judgePromotion(change, recordsIn(changes.head.platform, facts)));

/** A new workload or environment has nothing to be promoted from. */
export const firstPins: Rule = (changes) =>
  workloadChanges(changes).flatMap(({ before, after }): Verdict[] => {
    const details = after.environments
      .filter(({ name, modules }) => modules.length > 0 && environmentIn(after, name) && !environmentIn(before, name))
      .map(
        ({ name, modules }) => `\`${name}\`: ${modules.map((each) => `\`${each.name} ${pinLabel(each)}\``).join(', ')}`,
      );
    const summary = `\`${after.name}\` deploys these modules for the first time, without promotion.`;
    const sharedSummary = 'these modules are deployed for the first time, without promotion';
    if (details.length === 0) return [];
    return [{ level: 'flagged', rule: 'first-pins', subject: after.name, summary, sharedSummary, details }];
  });
