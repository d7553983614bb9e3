import { tokenVariable } from '../fleet/access';
import type { Instance, Platform } from '../fleet/fleet';
import { findInstance, otherInstances } from '../fleet/lookup';
import { type GitLab, gitlabFor } from '../gitlab/client';
import type { ProjectVariable } from '../gitlab/variables';
import { nameAll } from '../report/names';
import { type CheckOutcome, combine, examine, type DoctorContext, failed, warning } from './finding';
import { groupOutcome, roleOutcome } from './instances';
import type { ProvisionerProject } from './project';
import { tokenOutcome } from './token';

/* The CI/CD variables of the provisioner's project, and the tokens in them. No finding holds a token. */

/** The pipeline's two environments. Each has credentials of its own. */
export const PLAN = 'runway-plan';
export const DEPLOY = 'runway-deploy';
export type Scope = typeof PLAN | typeof DEPLOY;

export const GOOGLE_ACCOUNT = 'RUNWAY_GOOGLE_ACCOUNT';
export const GOOGLE_PROVIDER = 'RUNWAY_GOOGLE_PROVIDER';
const NOTE_TOKEN = 'RUNWAY_NOTE_TOKEN';
const STATE_PASSWORD = 'TF_HTTP_PASSWORD';

/** The variables that the jobs of one environment get, by key. */
export type JobVariables = ReadonlyMap<string, ProjectVariable>;

/** An exact scope wins over a pattern, and a pattern over `*`. */
export function variablesIn(scope: Scope, all: readonly ProjectVariable[]): JobVariables {
  const rank = ({ environment_scope: own }: ProjectVariable): number => (own === scope ? 2 : Number(own !== '*'));
  const matches = ({ environment_scope: own }: ProjectVariable): boolean =>
    new RegExp(`^${own.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`).test(scope);
  const weakestFirst = all.filter(matches).sort((a, b) => rank(a) - rank(b));
  return new Map(weakestFirst.map((variable) => [variable.key, variable]));
}

interface ExpectedToken {
  readonly key: string;
  readonly instance: Instance;
  readonly readOnly: boolean;
  readonly hasRole: (gitlab: GitLab) => Promise<CheckOutcome>;
}

function expectedTokens(platform: Platform, project: ProvisionerProject, scope: Scope): ExpectedToken[] {
  const readOnly = scope === PLAN;
  const tokens = platform.instances.map((instance): ExpectedToken => ({
    key: tokenVariable(instance.name),
    instance,
    readOnly,
    hasRole: (gitlab) => groupOutcome(gitlab, instance.deploymentsGroup, readOnly),
  }));
  const { state } = platform;
  if (state.type === 'gitlab') {
    const [role, to] = readOnly ? (['Developer', 'read states'] as const) : (['Maintainer', 'write states'] as const);
    tokens.push({
      key: STATE_PASSWORD,
      instance: findInstance(platform, state.instance),
      readOnly,
      hasRole: (gitlab) => roleOutcome(gitlab, role, { kind: 'projects', path: state.project }, to),
    });
  }
  if (readOnly) {
    const place = { kind: 'projects', path: project.settings.path_with_namespace } as const;
    tokens.push({
      key: NOTE_TOKEN,
      instance: project.instance,
      readOnly: false,
      hasRole: (gitlab) => roleOutcome(gitlab, 'Reporter', place, 'write the note'),
    });
  }
  return tokens;
}

/** Tries a stored token on the instance that the pipeline would send it to. */
async function storedTokenOutcome(
  { key, instance, readOnly, hasRole }: ExpectedToken,
  value: string | null,
  { context }: DoctorContext,
): Promise<CheckOutcome> {
  if (value === null) return warning(`\`${key}\` is hidden, so it was not tried.`);
  const { status, message } = await examine(key, async () => {
    const gitlab = gitlabFor(instance, { env: { ...context.env, [key]: value } }, { variable: key });
    return combine([await tokenOutcome(gitlab, readOnly), await hasRole(gitlab)], 'It works.');
  });
  return { status, message: `\`${key}\`: ${message}` };
}

function naming(keys: readonly string[], outcome: (names: string) => CheckOutcome): CheckOutcome | undefined {
  return keys.length > 0 ? outcome(nameAll(keys)) : undefined;
}

export async function variablesOutcome(
  project: ProvisionerProject,
  scope: Scope,
  variables: JobVariables,
  doctorContext: DoctorContext,
): Promise<CheckOutcome> {
  const { platform } = doctorContext.fleet;
  const tokens = expectedTokens(platform, project, scope);
  const secrets = tokens.map(({ key }) => key);
  const keyless = variables.has(GOOGLE_ACCOUNT) || variables.has(GOOGLE_PROVIDER);
  const keys = [...secrets, ...(keyless ? [GOOGLE_ACCOUNT, GOOGLE_PROVIDER] : [])];
  const is = (key: string, flag: 'protected' | 'masked'): boolean | undefined => variables.get(key)?.[flag];

  const unselected = otherInstances(platform, doctorContext.instance);
  const tried = tokens.flatMap((token) => {
    const variable = variables.get(token.key);
    return variable && !unselected.has(token.instance.name)
      ? storedTokenOutcome(token, variable.value, doctorContext)
      : [];
  });
  return combine(
    [
      naming(
        keys.filter((key) => !variables.has(key)),
        (names) => failed(`Add ${names} with the environment scope \`${scope}\`.`),
      ),
      scope === PLAN
        ? naming(
            keys.filter((key) => is(key, 'protected')),
            (names) => failed(`Untick "Protect variable" on ${names}: a merge request gets no protected variable.`),
          )
        : naming(
            secrets.filter((key) => is(key, 'protected') === false),
            (names) => failed(`Tick "Protect variable" on ${names}, or any branch can deploy.`),
          ),
      naming(
        secrets.filter((key) => is(key, 'masked') === false),
        (names) => failed(`Mask ${names}, or a job's log can show a token.`),
      ),
      keyless
        ? undefined
        : warning(
            `Without \`${GOOGLE_PROVIDER}\` and \`${GOOGLE_ACCOUNT}\`, the runner must give jobs their Google credentials.`,
          ),
      ...(await Promise.all(tried)),
    ],
    `${keys.length} variables are set, and the tokens in them work.`,
  );
}
