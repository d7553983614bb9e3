import type { Fleet, Instance, Placement } from '../fleet/fleet';
import { imagePathOn, isWithinGroup, modulePathOn } from '../fleet/hosted';
import { otherInstances, placementOn } from '../fleet/lookup';
import { type GitLab, gitlabFor } from '../gitlab/client';
import { findHostingProject, findImageProject, type HostingProject, readAllowList } from '../gitlab/hosting';
import { currentUser, hasRole, type User } from '../gitlab/identity';
import { findGroup, findUser, groupMembers, invitationsOf } from '../gitlab/members';
import { nameSome } from '../report/names';
import { mapConcurrently } from '../support/concurrency';
import { RunwayError } from '../support/errors';
import { type CheckOutcome, type DoctorContext, examine, failed, type Finding, ok, warning } from './finding';
import { sharingOutcome } from './sharing';
import { STEPS } from './steps';

/** An image or a repository of modules that deploy jobs fetch from their own instance, with their job token. */
interface Source {
  readonly kind: 'image' | 'modules';
  readonly path: string;
  /** The deployment projects whose jobs fetch it. */
  readonly users: Set<Placement>;
}

/** One instance, as the token's user sees it. */
interface Visit {
  readonly gitlab: GitLab;
  readonly instance: Instance;
  readonly user: User;
  readonly readOnly: boolean;
}

/** No API names the registry's host but a project's own, so the usual hosts stand in where there is no project to ask. */
async function registriesOf({ gitlab, instance }: Visit, { platform: { state } }: Fleet): Promise<string[]> {
  const { hostname } = new URL(instance.url);
  const known =
    state.type === 'gitlab' ? await findHostingProject(gitlab, state.project).catch(() => undefined) : undefined;
  const host = known?.container_registry_image_prefix?.split('/')[0];
  return host ? [host] : [`registry.${hostname}`, `${hostname}:5050`];
}

function sourcesOn({ name, url }: Instance, registries: readonly string[], { workloads }: Fleet): Source[] {
  const sources = new Map<string, Source>();
  for (const workload of workloads.filter(({ pipeline }) => pipeline === 'managed')) {
    const placement = placementOn(workload, name);
    // Only the home has jobs, and a standby must be ready to become the home.
    if (!placement || placement.role === 'leaving') continue;
    const add = (kind: Source['kind'], path: string | undefined): void => {
      if (!path) return;
      const source = sources.get(`${kind} ${path}`) ?? { kind, path, users: new Set() };
      sources.set(`${kind} ${path}`, source);
      source.users.add(placement);
    };
    for (const { reconciler, modules } of workload.environments) {
      add('image', imagePathOn(registries, reconciler.image));
      for (const module of modules) add('modules', modulePathOn(url, module.sources[name] ?? ''));
    }
  }
  return [...sources.values()];
}

function isReporter(gitlab: GitLab, user: User, project: HostingProject): Promise<boolean> {
  return hasRole(gitlab, user, 'Reporter', { kind: 'projects', path: project.id });
}

async function allowListProblems(
  { gitlab, instance }: Visit,
  project: HostingProject,
  { users }: Source,
): Promise<CheckOutcome[]> {
  const place = `\`${instance.deploymentsGroup}\` under Settings > CI/CD > Job token permissions in \`${project.path_with_namespace}\``;
  const list = await readAllowList(gitlab, project.id);
  if (!list) return [warning(`Only a Maintainer can read the job token allow-list. Look for the group ${place}.`)];
  const allowed = ({ projectPath }: Placement): boolean =>
    list.entries.some((entry) => isWithinGroup(projectPath, entry));
  return !list.enabled || [...users].every(allowed) ? [] : [failed(`Add the group ${place}.`)];
}

/** A triggered job acts as the person who merged. Names that are not found have a finding of their own. */
async function peopleProblems({ gitlab }: Visit, project: HostingProject, { users }: Source): Promise<CheckOutcome[]> {
  const named = (key: 'members' | 'groups'): string[] => [...new Set([...users].flatMap((each) => each[key]))];
  const lacking = async (people: readonly User[]): Promise<string[]> =>
    (
      await mapConcurrently(people, async (one) => ((await isReporter(gitlab, one, project)) ? [] : one.username))
    ).flat();
  const path = `\`${project.path_with_namespace}\``;

  const found = await mapConcurrently(named('members'), async (name) => (await findUser(gitlab, name)) ?? []);
  const members = await lacking(found.flat());
  const problems =
    members.length > 0
      ? [failed(`Make ${nameSome(members)} Reporter in ${path}: the deployments that they start run as them.`)]
      : [];
  for (const group of named('groups')) {
    const people = (await findGroup(gitlab, group))
      ? await lacking(await groupMembers(gitlab, group, 'Maintainer'))
      : [];
    if (people.length === 0) continue;
    problems.push(
      warning(`Invite \`${group}\` to ${path} as Reporter, or deployments started by ${nameSome(people)} fail.`),
    );
  }
  return problems;
}

async function sourceOutcome(visit: Visit, source: Source): Promise<CheckOutcome> {
  const { gitlab, user, readOnly } = visit;
  const project = await (source.kind === 'image' ? findImageProject : findHostingProject)(gitlab, source.path);
  if (!project) {
    return failed(
      `No project that the token can see holds \`${source.path}\`. Correct the inventory, or make \`${user.username}\` Reporter in that project.`,
    );
  }
  const path = `\`${project.path_with_namespace}\``;
  if (project.visibility === 'public') return ok(`${path} is public.`);

  // An internal project is open to everyone but external users, and a service account is always one.
  const closed = project.visibility === 'private' || user.external;
  const problems: CheckOutcome[] = [];
  if (closed && !(await isReporter(gitlab, user, project))) {
    const purpose = readOnly
      ? '`runway diff` fetches modules as that user'
      : 'the pipelines that a deploy starts run as that user';
    problems.push(failed(`Make \`${user.username}\` Reporter in ${path}: ${purpose}.`));
  }
  if (closed && !readOnly) problems.push(...(await allowListProblems(visit, project, source)));
  if (project.visibility === 'private' && !readOnly) problems.push(...(await peopleProblems(visit, project, source)));

  if (problems.length === 0) return ok(`${readOnly ? 'Plans' : 'Deploy jobs'} may fetch from ${path}.`);
  const status = problems.some((problem) => problem.status === 'failed') ? failed : warning;
  return status(problems.map(({ message }) => message).join(' '));
}

async function examineInstance(instance: Instance, { fleet, context, readOnly }: DoctorContext): Promise<Finding[]> {
  const gitlab = gitlabFor(instance, context);
  const visit = { gitlab, instance, user: await currentUser(gitlab), readOnly };
  const placements = fleet.workloads.flatMap((workload) => placementOn(workload, instance.name) ?? []);
  // A plan pulls no image.
  const sources = sourcesOn(instance, readOnly ? [] : await registriesOf(visit, fleet), fleet);
  return [
    ...(placements.flatMap(invitationsOf).length > 0
      ? [
          await examine(
            `${instance.name}: sharing`,
            () => sharingOutcome(gitlab, instance, placements),
            STEPS.gitlabAccounts,
          ),
        ]
      : []),
    ...(await mapConcurrently(sources, (source) =>
      examine(`${instance.name}: access to ${source.path}`, () => sourceOutcome(visit, source), STEPS.sources),
    )),
  ];
}

/** A token that cannot sign in has a finding of its own. */
function withoutSignIn(error: unknown): Finding[] {
  if (error instanceof RunwayError) return [];
  throw error;
}

/** Whether GitLab will grant the access that the inventory declares, and let deploy jobs fetch their image and modules. */
export async function examineAccess(doctorContext: DoctorContext): Promise<Finding[]> {
  const { platform } = doctorContext.fleet;
  const unselected = otherInstances(platform, doctorContext.instance);
  const instances = platform.instances.filter(({ name }) => !unselected.has(name));
  return (
    await Promise.all(instances.map((instance) => examineInstance(instance, doctorContext).catch(withoutSignIn)))
  ).flat();
}
