import { CANONICAL, type Environment, type ResolvedWorkload } from '../../fleet/fleet';
import { placementOn } from '../../fleet/lookup';
import type { Verdict } from '../../fleet/verdict';
import { nameAll, nameSome } from '../../report/names';
import { count } from '../../support/text';
import { type HomeStates, homeStatesOf, type StateResources } from '../questions';
import { type Fact, type Rule, unaskedFor, unverified } from '../rule';

const MOST_REMOVED_AT_ONCE = { workloads: 3, share: 1 / 4 };
const RETIRE_FIRST = 'Set `retiring: true`, deploy, and run its destroy job first.';

interface Removal extends Pick<Verdict, 'rule' | 'subject' | 'allow'> {
  /** A sentence without its full stop. */
  readonly change: string;
  /** The same without the workload, if it could be said of several. */
  readonly sharedChange?: string;
  /** What to do about resources that are left. */
  readonly advice?: string;
  /** What the deploy will do. */
  readonly effect: string;
  readonly concerns: (state: string) => boolean;
  /** The environments that go, and their workload as it was. */
  readonly removes?: { readonly workload: ResolvedWorkload; readonly environments: readonly Environment[] };
}

function whatIsLeft({ name, resources, uncertainty }: StateResources): string[] {
  if (uncertainty) return [`The state \`${name}\` ${uncertainty}`];
  return resources > 0 ? [`The state \`${name}\` holds ${count(resources, 'managed resource')}.`] : [];
}

/**
 * Only the provisioner's own pipeline is sure to keep its states in the deployment project. For any other, and for what
 * ran before an adoption, a missing state proves nothing.
 */
function withStatesElsewhere({ removes }: Removal, states: readonly StateResources[]): string[] {
  if (!removes || (removes.workload.pipeline === 'managed' && !removes.workload.adopt)) return [];
  const names = removes.environments.map(({ name }) => name);
  const written = states.filter(({ unwritten }) => !unwritten).map(({ name }) => name);
  // An external pipeline names its states as it likes, so one of another name may be any environment's.
  if (removes.workload.pipeline === 'external' && written.some((name) => !names.includes(name))) return [];
  return names.filter((name) => !written.includes(name));
}

function adviceOn({ advice, removes }: Removal): string {
  if (advice) return advice;
  return removes?.environments.some(({ service }) => service)
    ? `Its service is deleted, and nothing would manage the rest. ${RETIRE_FIRST}`
    : `Nothing would manage what is left. ${RETIRE_FIRST}`;
}

function judge(removal: Removal, homeStates: Fact<HomeStates>): Verdict {
  const { change, sharedChange, advice, effect, concerns, allow, rule, subject } = removal;
  const about = { rule, subject };
  const summaries = (end: string): Pick<Verdict, 'summary' | 'sharedSummary'> => ({
    summary: `${change}, ${end}.`,
    sharedSummary: sharedChange && `${sharedChange}, ${end}`,
  });
  if (!homeStates.known) {
    const details = [unverified(homeStates), ...(advice ? [advice] : [])];
    return {
      level: 'blocked',
      ...about,
      ...summaries('but may still have resources'),
      details,
      allow,
      ...unaskedFor(homeStates),
    };
  }
  const { home, states, gone } = homeStates.value;
  const concerned = states.filter(({ name }) => concerns(name));
  const left = concerned.flatMap(whatIsLeft);
  const elsewhere = withStatesElsewhere(removal, concerned);
  if (left.length === 0 && elsewhere.length > 0) {
    const details = [
      `It has no state for ${nameAll(elsewhere)} there. An adopted or external pipeline may keep its states elsewhere, such as in a bucket.`,
      `${effect} Check that nothing still runs as those accounts, adopted ones included.`,
    ];
    return {
      level: 'blocked',
      ...about,
      ...summaries(`but may have resources that \`${home}\` does not show`),
      details,
      allow,
    };
  }
  if (gone) {
    const details = [
      'It was deleted, or never made. No state is left to say whether anything that it deployed still runs.',
    ];
    return { level: 'flagged', ...about, ...summaries(`and has no deployment project on \`${home}\``), details };
  }
  if (left.length === 0) {
    return { level: 'flagged', ...about, ...summaries(`with nothing left on \`${home}\``), details: [effect] };
  }
  const isCertain = concerned.some(({ resources }) => resources > 0);
  return {
    level: 'blocked',
    ...about,
    ...summaries(`but ${isCertain ? 'still has' : 'may still have'} resources on \`${home}\``),
    details: [...left, adviceOn(removal)],
    allow,
    ...(!isCertain && unaskedFor(...concerned)),
  };
}

function serviceProject(workload: ResolvedWorkload): number | undefined {
  return placementOn(workload, CANONICAL)?.serviceProjectId;
}

function renamed(name: string, successors: readonly string[]): string {
  const rename = ` (a rename to ${nameSome(successors)} is a removal and an addition, and no state follows)`;
  return `${name} is removed${successors.length > 0 ? rename : ''}`;
}

export const workloadRemoved: Rule = ({ base, added, removed }, facts) => {
  if (!base) return [];
  const successors = new Map(added.map((workload) => [serviceProject(workload), workload.name]));
  return removed.map((workload) => {
    const successor = successors.get(serviceProject(workload));
    const removal: Removal = {
      rule: successor ? 'workload-renamed' : 'workload-removed',
      subject: workload.name,
      change: renamed(`\`${workload.name}\``, successor ? [successor] : []),
      sharedChange: successor ? undefined : 'each is removed',
      effect: 'Its deployment projects are archived with their states, and its service accounts are deleted.',
      concerns: () => true,
      removes: { workload, environments: workload.environments },
      allow: `remove:${workload.name}`,
    };
    return judge(removal, facts(homeStatesOf(workload, base.platform, [])));
  });
};

export const environmentRemoved: Rule = ({ base, edited }, facts) => {
  if (!base) return [];
  return edited.flatMap(({ before, after }) => {
    const [had, has] = [before.environments.map(({ name }) => name), after.environments.map(({ name }) => name)];
    const successors = has.filter((name) => !had.includes(name));
    const lost = before.environments.filter(({ name }) => !has.includes(name));
    return lost.map((earlier) => {
      const environment = earlier.name;
      const removal: Removal = {
        rule: 'environment-removed',
        subject: after.name,
        change: renamed(`Environment \`${environment}\` of \`${after.name}\``, successors),
        sharedChange: renamed(`environment \`${environment}\``, successors),
        effect: 'Its variables and service accounts are deleted. Its state stays.',
        // An external pipeline names its states as it likes, so any that is not another environment's may be this one's.
        concerns: (state) => state === environment || (before.pipeline === 'external' && !had.includes(state)),
        removes: { workload: before, environments: [earlier] },
        allow: `remove:${after.name}/${environment}`,
      };
      return judge(removal, facts(homeStatesOf(before, base.platform, has)));
    });
  });
};

/** The provisioner deletes the files that it wrote, and with them the only pipeline that knows these states. */
export const pipelineRemoved: Rule = ({ base, edited }, facts) =>
  edited.flatMap(({ before, after }) => {
    if (!base || before.pipeline !== 'managed' || after.pipeline !== 'external') return [];
    const effect = 'Its `.gitlab-ci.yml` and its environment files are deleted';
    const cause = after.adopt ? ', since `adopt` alone means `external`' : '';
    const removal: Removal = {
      rule: 'pipeline-external',
      subject: after.name,
      change: `\`${after.name}\` gives up its managed pipeline`,
      sharedChange: 'each gives up its managed pipeline',
      effect: `${effect}.`,
      advice: `${effect}, so nothing deploys until you push your own. To keep them, write \`pipeline: managed\`${cause}.`,
      concerns: (state) => before.environments.some(({ name }) => name === state),
      allow: `external-pipeline:${after.name}`,
    };
    return judge(removal, facts(homeStatesOf(before, base.platform, [])));
  });

export const massRemoval: Rule = ({ base, removed }) => {
  const [lost, size] = [removed.length, base?.workloads.length ?? 0];
  if (lost <= MOST_REMOVED_AT_ONCE.workloads || lost <= size * MOST_REMOVED_AT_ONCE.share) return [];
  return [
    {
      level: 'blocked',
      rule: 'mass-removal',
      subject: 'inventory',
      summary: `${lost} of ${count(size, 'workload')} are removed at once.`,
      details: [`Check that no inventory file was lost. They are ${nameSome(removed.map(({ name }) => name))}.`],
      allow: `mass-removal:${lost}`,
    },
  ];
};
