import { MANAGED_MARK, type ResolvedWorkload } from '../../fleet/fleet';
import type { Verdict } from '../../fleet/verdict';
import { nameSome } from '../../report/names';
import { resourceTypeOf } from '../../restore/resource-types';
import type { ExistingResource, StatesByInstance } from '../../restore/restore';
import { workloadOfAddress } from '../../terraform/addresses';
import { VARIABLE_ENTRY } from '../allow/entries';
import type { ExistingRule } from '../rule';

/** Variables and access come along with their project, and need no line of their own. */
function isListed({ to }: ExistingResource): boolean {
  return !resourceTypeOf(to)?.partOfProject;
}

function listing(found: readonly ExistingResource[]): string[] {
  return found.map(({ to, type, name, instance, dormant }) => {
    const place = type.startsWith('gitlab_') ? ` on \`${instance}\`` : '';
    return `The ${dormant ? `${dormant} ` : ''}${resourceTypeOf(to)?.label} \`${name}\`${place}.`;
  });
}

/** Terraform would import the thing at its new address, and in the same deploy destroy it at its old one. */
function takenWhileRemoved(found: readonly ExistingResource[]): string[] {
  const held = found.filter(({ managedAt }) => managedAt);
  if (held.length === 0) return [];
  const keeping = held.flatMap(({ to, name, managedAt }) =>
    resourceTypeOf(to)?.deletion === 'loses' && managedAt
      ? `To keep \`${name}\`, run \`terraform state rm ${managedAt.address}\` in stack \`${managedAt.stack}\` before that.`
      : [],
  );
  return [
    ...listing(held.filter(isListed)),
    'Deploy the removal alone first, and add the new name after it. A project then comes back with its states.',
    ...keeping,
  ];
}

/** `adopt` would take over whatever else exists too, so a variable has an `allow` entry of its own. */
function handSetVariables(workload: string, variables: readonly ExistingResource[]): Verdict[] {
  return [...new Set(variables.map(({ name }) => name))].map((key) => ({
    level: 'blocked',
    rule: 'exists-unmanaged',
    subject: workload,
    summary: `\`${workload}\` declares the variable \`${key}\`, which was set by hand to another value.`,
    details: [
      ...listing(variables.filter(({ name }) => name === key)),
      'The deploy would overwrite that value, which may be the only copy of a secret. Save it first if you need it.',
    ],
    allow: `${VARIABLE_ENTRY}${workload}/${key}`,
  }));
}

/** `adopt` alone means `pipeline: external`. That suits a project that arrives with a pipeline, and deletes any other's. */
function adoptionFix(
  { name, home, migratingFrom, pipeline }: ResolvedWorkload,
  foreign: readonly ExistingResource[],
): string {
  const arrives =
    !migratingFrom && foreign.some(({ type, instance }) => type === 'gitlab_project' && instance === home);
  return `- name: ${name}\n  adopt: true${pipeline === 'managed' && !arrives ? '\n  pipeline: managed' : ''}`;
}

/** What becomes of the existing things of one workload, or, without one, of those that a stack shares. */
function ownershipVerdicts(workload: ResolvedWorkload | undefined, found: readonly ExistingResource[]): Verdict[] {
  const subject = workload?.name ?? 'platform';
  const who = workload ? `\`${subject}\`` : 'The platform';
  const foreign = found.filter(({ ours }) => !ours);
  const returning = found.filter(({ ours }) => ours).filter(isListed);

  const takeover = takenWhileRemoved(found);
  if (takeover.length > 0) {
    const summary = `${who} takes over something that the same deploy removes under its earlier name.`;
    return [{ level: 'blocked', rule: 'taken-while-removed', subject, summary, details: takeover }];
  }
  const flag = (rule: string, summary: string, things: readonly ExistingResource[]): Verdict[] =>
    things.length > 0 ? [{ level: 'flagged', rule, subject, summary, details: listing(things) }] : [];
  const restored = flag('restored', `${who} gets back what the provisioner made earlier.`, returning);
  if (workload && !workload.adopt && foreign.every(({ type }) => type === 'gitlab_project_variable')) {
    return [...handSetVariables(subject, foreign), ...restored];
  }
  if (foreign.length > 0 && !workload?.adopt) {
    const way = workload
      ? 'Adopt it, so that the inventory decides its settings, or give the new one another name.'
      : `Rename it, or hand it over by starting its description with \`${MANAGED_MARK}\`.`;
    const summary = `${who} declares something that exists already, and that the provisioner did not make.`;
    const fix = workload && adoptionFix(workload, foreign);
    return [{ level: 'blocked', rule: 'exists-unmanaged', subject, summary, details: [...listing(foreign), way], fix }];
  }
  const withoutBranch = foreign.filter(({ lacksBranch }) => lacksBranch);
  if (withoutBranch.length > 0) {
    const summary = `${who} cannot adopt a project that has no branch \`${withoutBranch[0]?.lacksBranch}\`.`;
    const details = [
      ...listing(withoutBranch),
      'Create that branch from its default branch. The deploy makes it the default.',
    ];
    return [{ level: 'blocked', rule: 'adoption-lacks-branch', subject, summary, details }];
  }
  return [...flag('adopted', `${who} adopts what was made outside the provisioner.`, foreign), ...restored];
}

/** Refuses a returning or adopted workload whose declared home would fork its states, or could never deploy. */
export function homeVerdicts({ name, home }: ResolvedWorkload, statesByInstance: StatesByInstance): Verdict[] {
  const atHome = statesByInstance.get(home) ?? [];
  const serialAtHome = (state: string): number | undefined => atHome.find((each) => each.name === state)?.serial;
  const ahead = [...statesByInstance].flatMap(([instance, states]) =>
    states
      .filter(({ name: state, serial }) => serial !== undefined && serial > (serialAtHome(state) ?? -1))
      .map((state) => ({ ...state, instance })),
  );
  const locked = atHome.filter(({ lock }) => lock);
  if (ahead.length === 0 && locked.length === 0) return [];

  const open = [...statesByInstance].find(
    ([instance, states]) => instance !== home && states.length > 0 && !states.some(({ lock }) => lock),
  );
  const actualHome = ahead[0]?.instance ?? open?.[0];
  const details = [
    ...ahead.map(({ name: state, serial, instance }) => {
      const here = serialAtHome(state);
      return `\`${state}\` is at serial ${serial} on \`${instance}\`, and ${here === undefined ? 'absent' : `at ${here}`} on \`${home}\`.`;
    }),
    ...locked.map(
      ({ name: state, lock }) => `\`${state}\` on \`${home}\` is locked by \`${lock?.by}\` since ${lock?.since}.`,
    ),
    actualHome
      ? `Deploy it with \`${actualHome}\` as its home first. After that, \`runway migration start ${name} --to ${home}\` moves it.`
      : 'No other instance has these states. If no job holds the locks, remove them in GitLab, under Operate > Terraform states.',
  ];
  const [rule, summary] =
    locked.length > 0
      ? ['home-fenced', `The states of \`${name}\` on its declared home, \`${home}\`, are fenced.`]
      : ['home-behind', `The newest states of \`${name}\` are not on its declared home, \`${home}\`.`];
  return [
    {
      level: 'blocked',
      rule,
      subject: name,
      summary,
      details,
      fix: actualHome && `- name: ${name}\n  deploy_from: ${actualHome}`,
    },
  ];
}

export const existingResources: ExistingRule = ({ workloads }, { found, states }) => {
  const foundFor = (workload?: string): ExistingResource[] =>
    found.filter(({ to }) => workloadOfAddress(to) === workload);
  return [
    ...ownershipVerdicts(undefined, foundFor()),
    ...workloads.flatMap((workload) => [
      ...homeVerdicts(workload, states.get(workload.name) ?? new Map()),
      ...ownershipVerdicts(workload, foundFor(workload.name)),
    ]),
  ];
};

/** Without imports, Terraform would create what it can and then fail on what exists. */
export const needsImport: ExistingRule = (_, { found, withoutImports }) => {
  if (!withoutImports || found.length === 0) return [];
  const { stack, hasState } = withoutImports;
  const names = [...new Set(found.map(({ name }) => name))];
  const lost = `Stack \`${stack}\` has no state. If \`platform.state\` has changed, copy the states to the new place first.`;
  return [
    {
      level: 'blocked',
      rule: 'needs-import',
      subject: stack,
      summary: `Stack \`${stack}\` would create what exists already: ${nameSome(names)}.`,
      details: [
        ...(hasState ? [] : [lost]),
        'Run `runway diff` and `runway deploy` for this change. They import what exists.',
      ],
    },
  ];
};

/** No `allow` entry overrules this: two homes would each write their own copy of the states. */
export const secondHome: ExistingRule = ({ workloads }, { otherHomes }) =>
  otherHomes.map(({ workload, instance }) => ({
    level: 'blocked',
    rule: 'second-home',
    subject: workload,
    summary: `\`${workload}\` deploys from \`${instance}\`, and would get a second home on \`${workloads.find(({ name }) => name === workload)?.home}\`.`,
    details: [`Move it there, or make \`${instance}\` its home again.`],
    fix: `# Add to the entry of ${workload}:\nmigrating_from: ${instance}`,
  }));
