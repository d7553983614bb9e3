import { readFileSync } from 'node:fs';
import path from 'node:path';
import { type SetupStep, STEPS } from '../../lib/doctor/steps';
import { packageRoot } from '../../lib/support/package';
import type { SandboxGitLab } from '../../sandbox/gitlab/instance';
import { AccessLevel } from '../../sandbox/gitlab/people';
import type { FileChanges } from '../../sandbox/gitlab/repository';
import type { Sandbox } from '../../sandbox/sandbox';
import { addBareProject, applyGcloud, gcloudCalls } from './gcloud';

/* docs/setup.md, carried out on an empty sandbox. The roles and the Google commands are read from the page itself. */

export const PROVISIONER = 'platform/runway/provisioner';
export const IMAGE_PROJECT = 'tools/runway';
export const MODULE_PROJECT = 'infrastructure/modules';
const DEPLOYMENTS = 'platform/runway/deployments';
const TEAM = 'teams/sre';
const MEMBER = 'on-call';
const SERVICE = 'services/web';
export const PROJECT_IDS = { canonical: 1001, ops: 2002 };
const INSTANCES = ['canonical', 'ops'] as const;
const IDENTITIES = ['runway-plan', 'runway-deploy'] as const;
type InstanceName = (typeof INSTANCES)[number];
type Identity = (typeof IDENTITIES)[number];

export const WEB_ENTRY = {
  name: 'web',
  project_id: 101,
  members: [MEMBER],
  groups: [TEAM],
  reconciler_roles: ['roles/run.developer'],
  modules: {
    app: {
      source: `git::https://gitlab.example.com/${MODULE_PROJECT}.git//app`,
      version: 'v1.0.0',
      inputs: { environment: { $runway: 'environment' } },
    },
  },
};
const MODULE = 'variable "environment" {}\nresource "terraform_data" "app" {\n  input = var.environment\n}\n';

/** The page's platform, with one workload. */
export const firstDay = {
  platform: { runs_on: 'ops' },
  defaults: { reconciler: { image: `registry.gitlab.example.com/${IMAGE_PROJECT}/reconciler`, version: '1.1.0' } },
  inventory: [WEB_ENTRY],
};

export const setupPage = readFileSync(path.join(packageRoot, 'docs', 'setup.md'), 'utf8');

function section(step: SetupStep): string {
  return setupPage.split(/^## /m).find((text) => text.startsWith(`${step}\n`))!;
}

/** The cells after the first in the row that starts with `heading`. */
function row(step: SetupStep, heading: string): string[] {
  const line = section(step)
    .split('\n')
    .find((text) => text.trim().startsWith(`| ${heading}`))!;
  return line
    .split('|')
    .slice(2, -1)
    .map((cell) => cell.trim().replaceAll('`', ''));
}

const level = (role: string): number => AccessLevel[role.toLowerCase()]!;

/** One thing that the page asks for. If what it works on was left out, it does nothing. */
export interface Action {
  readonly step: SetupStep;
  readonly name: string;
  readonly run: (setup: Setup) => unknown;
}

function instanceActions(instance: InstanceName): Action[] {
  const action = (step: SetupStep, name: string, run: (gitlab: SandboxGitLab, setup: Setup) => unknown): Action => ({
    step,
    name: `${name} on ${instance}`,
    run: (setup) => run(setup.sandbox.gitlab(instance), setup),
  });
  const role = (step: SetupStep, username: string, name: string, place: string) =>
    action(step, `make ${username} ${name} in ${place}`, (gitlab) =>
      (gitlab.findProject(place) ?? gitlab.findGroup(place))?.members.set(gitlab.addUser(username), level(name)),
    );
  const places = {
    'The deployments group': DEPLOYMENTS,
    "The provisioner's project": PROVISIONER,
    ...(instance === 'canonical' && { 'Each service project': SERVICE, 'Each group named': TEAM }),
  };
  const sources = instance === 'canonical' ? [IMAGE_PROJECT, MODULE_PROJECT] : [];

  return [
    action(STEPS.versions, 'run GitLab 17.11', (gitlab) => (gitlab.version = '17.11.0-ee')),
    action(STEPS.groups, 'create the deployments group', (gitlab) => gitlab.addGroup(DEPLOYMENTS)),
    action(STEPS.groups, 'add a runner', (gitlab) => (gitlab.runnerStatus = 'online')),
    action(STEPS.project, 'create the project', (gitlab) => gitlab.addProject(PROVISIONER, PROJECT_IDS[instance])),
    action(STEPS.project, 'push the repository', (gitlab, { files }) => {
      gitlab.findProject(PROVISIONER)?.commit(files);
      gitlab.findProject(PROVISIONER)?.protectedBranches.clear();
    }),
    action(STEPS.project, 'protect main', (gitlab) => gitlab.findProject(PROVISIONER)?.protect('main')),
    action(STEPS.project, 'turn on Pipelines must succeed', (gitlab) =>
      Object.assign(gitlab.findProject(PROVISIONER)?.settings ?? {}, { only_allow_merge_if_pipeline_succeeds: true }),
    ),
    ...IDENTITIES.flatMap((username, column) => [
      action(STEPS.gitlabAccounts, `give ${username} a token`, (gitlab, { tokens }) => {
        gitlab.addServiceAccount(username);
        const scopes = [row(STEPS.gitlabAccounts, "The token's scope")[column]!];
        tokens.set(`${username} ${instance}`, gitlab.addToken({ username, scopes }).secret);
      }),
      ...Object.entries(places).map(([heading, place]) =>
        role(STEPS.gitlabAccounts, username, row(STEPS.gitlabAccounts, heading)[column]!, place),
      ),
      ...sources.map((place) => role(STEPS.sources, username, row(STEPS.sources, `\`${username}\``)[0]!, place)),
    ]),
    action(STEPS.gitlabAccounts, "create the note's token", (gitlab, { tokens }) => {
      const { user, secret } = gitlab.addToken({ username: 'note', scopes: ['api'] });
      gitlab.findProject(PROVISIONER)?.members.set(user, AccessLevel.reporter);
      tokens.set(`note ${instance}`, secret);
    }),
    ...sources.flatMap((place) => [
      action(STEPS.sources, `allow the deployments group in ${place}`, (gitlab) => {
        const group = gitlab.findGroup(DEPLOYMENTS);
        if (group) gitlab.project(place).groupAllowList.add(group);
      }),
      role(STEPS.sources, MEMBER, row(STEPS.sources, 'Each workload')[0]!, place),
      action(STEPS.sources, `share ${place} with the team`, (gitlab) =>
        gitlab.project(place).shares.set(gitlab.addGroup(TEAM), level(row(STEPS.sources, 'Each workload')[0]!)),
      ),
    ]),
  ];
}

export function providerName({ google }: Sandbox, instance: string): string {
  const pools = `projects/${google.findProject('runway-identity')?.number}/locations/global/workloadIdentityPools`;
  return `${pools}/provisioner-${instance}/providers/gitlab`;
}

function variableActions(instance: InstanceName, scope: Identity): Action[] {
  const token = (owner: string, on: string) => (setup: Setup) => setup.token(owner, on);
  const values: Record<string, (setup: Setup) => string> = {
    TF_VAR_gitlab_token_canonical: token(scope, 'canonical'),
    TF_VAR_gitlab_token_ops: token(scope, 'ops'),
    TF_HTTP_PASSWORD: token(scope, 'ops'),
    RUNWAY_GOOGLE_ACCOUNT: () => `${scope}@runway-identity.iam.gserviceaccount.com`,
    RUNWAY_GOOGLE_PROVIDER: ({ sandbox }) => providerName(sandbox, instance),
    RUNWAY_NOTE_TOKEN: token('note', instance),
  };
  return Object.entries(values)
    .filter(([key]) => row(STEPS.variables, `\`${key}\``)[IDENTITIES.indexOf(scope)])
    .map(([key, value]) => ({
      step: STEPS.variables,
      name: `set ${key} for ${scope} on ${instance}`,
      run: (setup) =>
        setup.sandbox
          .gitlab(instance)
          .findProject(PROVISIONER)
          ?.setVariable(key, value(setup), {
            environment_scope: scope,
            protected: scope === 'runway-deploy',
            masked: !key.includes('GOOGLE'),
          }),
    }));
}

export function googleActions() {
  const steps = [STEPS.googleProjects, STEPS.googleAccounts, STEPS.services, STEPS.state, STEPS.keyless];
  const scriptOf = (step: SetupStep) => /```sh\n([^`]*)```/.exec(section(step))![1]!;
  const grant = /^grant\(\) \{[^}]*\}\n/m.exec(scriptOf(STEPS.googleAccounts))![0];
  return steps.flatMap((step) =>
    gcloudCalls(grant + scriptOf(step)).map((call) => ({
      step,
      name: `gcloud ${call}`,
      run: ({ sandbox, bucket }: Pick<Setup, 'sandbox' | 'bucket'>) =>
        (step !== STEPS.state || bucket) && applyGcloud(sandbox.google, call),
    })),
  );
}

/** The roles that the page gives an identity in one environment's project and in the identity project. */
export function googleRolesOf(identity: Identity, project: string): string[] {
  const grant = new RegExp(
    `binding (?:${project}|runway-identity) .*--role (\\S+) --member serviceAccount:${identity}@`,
  );
  return googleActions().flatMap(({ name }) => grant.exec(name)?.[1] ?? []);
}

export const ACTIONS: readonly Action[] = [
  ...INSTANCES.flatMap(instanceActions),
  {
    step: STEPS.project,
    name: 'add the mirror',
    run({ sandbox }) {
      const ops = sandbox.gitlab('ops');
      ops.findProject(PROVISIONER)?.members.set(ops.addUser('mirror'), AccessLevel.maintainer);
      const url = `https://mirror:secret@ops.example.com/${PROVISIONER}.git`;
      sandbox
        .gitlab('canonical')
        .findProject(PROVISIONER)
        ?.mirrors.push({ url, enabled: true, keep_divergent_refs: true });
    },
  },
  ...['runway-identity', 'runway-staging', 'runway-production'].map((id) => ({
    step: STEPS.googleProjects,
    name: `create ${id}`,
    run: ({ sandbox }: Setup) => addBareProject(sandbox.google, id),
  })),
  ...googleActions(),
  ...variableActions('canonical', 'runway-plan'),
  ...variableActions('ops', 'runway-plan'),
  ...variableActions('ops', 'runway-deploy'),
  {
    step: STEPS.schedule,
    name: 'add the schedule',
    run: ({ sandbox }) =>
      sandbox.gitlab('ops').findProject(PROVISIONER)?.schedules.push({ ref: 'refs/heads/main', active: true }),
  },
];

export class Setup {
  readonly tokens = new Map<string, string>();
  /** The provisioner's repository. */
  readonly files: FileChanges;
  /** Whether the state is in a bucket. */
  readonly bucket: boolean;

  /** Adds what a team has before it opens the page: old instances, with private projects in several top-level groups. */
  constructor(
    readonly sandbox: Sandbox,
    { files = { 'README.md': '' }, bucket = false }: { files?: FileChanges; bucket?: boolean } = {},
  ) {
    this.files = files;
    this.bucket = bucket;
    for (const gitlab of sandbox.instances.values()) {
      Object.assign(gitlab, { version: '17.10.0-ee', runnerStatus: 'offline' });
      gitlab.addGroup('platform').pipelineVariablesRole = 'no_one_allowed';
    }
    const canonical = sandbox.gitlab('canonical');
    canonical.addGroup(TEAM).members.set(canonical.addUser('team-lead'), AccessLevel.maintainer);
    canonical.addUser(MEMBER);
    canonical.addProject(SERVICE, WEB_ENTRY.project_id);
    canonical.addProject(IMAGE_PROJECT);
    const modules = canonical.addProject(MODULE_PROJECT);
    modules.commit({ 'app/main.tf': MODULE });
    modules.tag('v1.0.0');
  }

  follow(actions = ACTIONS): this {
    for (const action of actions) action.run(this);
    return this;
  }

  token(owner: string, instance: string): string {
    return this.tokens.get(`${owner} ${instance}`) ?? 'never-created';
  }

  /** A Developer in the provisioner's project on canonical, and nothing else. */
  get author() {
    const gitlab = this.sandbox.gitlab('canonical');
    const user = gitlab.addUser('author');
    gitlab.project(PROVISIONER).members.set(user, AccessLevel.developer);
    return user;
  }

  /** The variables of the person who runs `doctor`: one identity's GitLab tokens, and their own Google sign-in. */
  shell(identity: Identity) {
    return {
      ...this.sandbox.env,
      TF_VAR_gitlab_token_canonical: this.token(identity, 'canonical'),
      TF_VAR_gitlab_token_ops: this.token(identity, 'ops'),
      TF_HTTP_PASSWORD: this.token(identity, 'ops'),
    };
  }
}
