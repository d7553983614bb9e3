import type { FleetHistory } from '../backend/history';
import type { Slice } from '../cdktf/slice';
import type { Instance, Platform } from '../fleet/fleet';
import type { Grant } from '../fleet/grant';
import { findInstance } from '../fleet/lookup';
import { gitlabFor, type GitLab } from '../gitlab/client';
import { findProject, type Project } from '../gitlab/projects';
import { Google, GoogleError, type GoogleApi } from '../google/client';
import { listRoles, removeRoles } from '../google/policy';
import { knownValue } from '../restore/pending';
import { RESOURCE_TYPES } from '../restore/resource-types';
import { mapConcurrently } from '../support/concurrency';
import type { Context } from '../support/context';
import { RunwayError } from '../support/errors';
import type { Change } from '../terraform/plan';
import { GrantSet, targetKey } from './grant-set';
import { describeGrant, managedGrants, type Stack } from './grants';
import { listProjectGrants, PROJECT, PROJECT_GRANTS, type LiveGrant } from './project-grants';

/* Finding and taking back what an unfinished apply granted, and never stored in the state. */

/** The grants on one GitLab project or in one Google policy. */
interface Target {
  readonly type: string;
  readonly on: string;
  /** The API that has the policy, if it is Google's. */
  readonly service: GoogleApi | undefined;
  readonly grants: Grant[];
}

function byTarget(grants: readonly Grant[]): Target[] {
  const targets = new Map<string, Target>();
  for (const grant of grants) {
    const { type, on } = grant;
    const service = RESOURCE_TYPES[type]?.policy?.service;
    if (!service && !PROJECT_GRANTS[type]) {
      throw new RunwayError(
        `An unfinished deploy may have made a ${type} on ${on}, which this release can't take back. ` +
          'Deploy once with the release that started it.',
      );
    }
    const key = `${service} ${targetKey(grant)}`;
    const target = targets.get(key) ?? { type, on, service, grants: [] };
    target.grants.push(grant);
    targets.set(key, target);
  }
  return [...targets.values()];
}

const describeAll = (grants: readonly Grant[]): string => grants.map(describeGrant).join(', ');

/** GitLab redirects from the old path of a project that has moved. That is another project. */
async function projectAt(gitlab: GitLab, pathOrId: string): Promise<Project | undefined> {
  const project = await findProject(gitlab, pathOrId);
  if (!project || project.markedForDeletion) return undefined;
  return [String(project.id), project.path.toLowerCase()].includes(pathOrId.toLowerCase()) ? project : undefined;
}

async function liveAmong(gitlab: GitLab, project: Project, { on, grants }: Target): Promise<LiveGrant[]> {
  const wanted = new GrantSet(grants);
  const types = grants.map(({ type }) => type);
  const live = await listProjectGrants(gitlab, project, types, on);
  return live.filter(({ spellings }) => spellings.some((each) => wanted.covers(each)));
}

/**
 * Terraform reads a policy before it grants, so it granted nothing where Google refuses that. It is the usual reason why
 * the apply failed, such as a mistyped project, and an error here would stop the very deploy that corrects it.
 */
async function liveRoles(google: Google, service: GoogleApi, target: Target, { warn }: Context): Promise<Grant[]> {
  const { type, on, grants } = target;
  const wanted = new GrantSet(grants);
  try {
    const roles = await listRoles(google, service, on);
    return roles.map(({ role, member }) => ({ type, on, to: member, role })).filter((each) => wanted.covers(each));
  } catch (error) {
    if (!(error instanceof GoogleError) || (error.status !== 400 && error.status !== 403)) throw error;
    warn(
      `Cannot check whether an unfinished deploy left ${describeAll(grants)}: Google answers ${error.status}, ` +
        'both for what does not exist and for a missing role. If it is there, ask its owner to remove it.',
    );
    return [];
  }
}

/** The live grants that match a remembered one, and that Terraform will neither keep nor destroy. It only reads. */
export async function findLeftovers(
  remembered: readonly Grant[],
  stack: Stack,
  platform: Platform,
  context: Context,
): Promise<Grant[]> {
  if (remembered.length === 0) return [];
  const managed = managedGrants(stack);
  const projectIds = new Map(
    stack.state.resources
      .flatMap(({ type, instances }) => (type === PROJECT ? instances : []))
      .map(({ attributes }) => [knownValue(attributes.path_with_namespace)?.toLowerCase(), knownValue(attributes.id)]),
  );
  const google = new Google(context.env);
  let gitlab: GitLab | undefined;
  const found = await mapConcurrently(byTarget(remembered.filter((each) => !managed.covers(each))), async (target) => {
    if (target.service)
      return (await liveRoles(google, target.service, target, context)).filter((each) => !managed.covers(each));
    gitlab ??= gitlabFor(findInstance(platform, stack.instance), context);
    // By its id, a project in the state is found even after a rename.
    const id = projectIds.get(targetKey(target));
    const project = (id && (await projectAt(gitlab, id))) || (await projectAt(gitlab, target.on));
    const live = project ? await liveAmong(gitlab, project, target) : [];
    return live.filter(({ spellings }) => !spellings.some((each) => managed.covers(each))).map(({ grant }) => grant);
  });
  return found.flat();
}

/** What a deploy of the slice would take back. No state has it, but a plan shows it as if Terraform were to destroy it. */
export async function leftoverChanges(
  history: FleetHistory,
  slice: Slice,
  platform: Platform,
  context: Context,
): Promise<Change[]> {
  const changes: Change[] = [];
  for (const workload of slice.workloads) {
    const begun = history.grantsBegun(slice.instance, (name) => name === workload);
    for (const grant of await findLeftovers(begun, slice, platform, context)) {
      const address = `${grant.type}.${workload}__left-by-an-unfinished-deploy`;
      changes.push({ address, action: 'delete', attributes: [describeGrant(grant)] });
    }
  }
  return changes;
}

/** Turns an expected failure into a sentence about those grants. Nothing if the work succeeds. */
async function failureOf(grants: readonly Grant[], fix: string, work: () => Promise<void>): Promise<string[]> {
  try {
    await work();
    return [];
  } catch (error) {
    if (!(error instanceof RunwayError)) throw error;
    return [`Cannot take back ${describeAll(grants)}, which an unfinished deploy left. ${error.message} ${fix}`];
  }
}

const FIX = 'Then deploy again. You can also remove it by hand first.';

async function revokeInProject(gitlab: GitLab, target: Target): Promise<string[]> {
  const failures: string[] = [];
  const unread = await failureOf(target.grants, FIX, async () => {
    const project = await projectAt(gitlab, target.on);
    if (!project) return;
    const fix = project.archived ? 'The project is archived: unarchive it, remove that, and archive it again.' : FIX;
    for (const { grant, remove } of await liveAmong(gitlab, project, target)) {
      // Once it is archived, the next deploy could not take back the rest.
      if (grant.type !== PROJECT || failures.length === 0) failures.push(...(await failureOf([grant], fix, remove)));
    }
  });
  return [...failures, ...unread];
}

/**
 * Takes grants back, and archives a project among them. What is gone already is no error. One that can't be taken back
 * does not stop the others.
 */
export async function revoke(grants: readonly Grant[], instance: Instance, context: Context): Promise<void> {
  const google = new Google(context.env);
  let gitlab: GitLab | undefined;
  const failures = await mapConcurrently(byTarget(grants), (target) => {
    const { type, on, service } = target;
    if (!service) return revokeInProject((gitlab ??= gitlabFor(instance, context)), target);
    const unwanted = new GrantSet(target.grants);
    return failureOf(target.grants, FIX, () =>
      removeRoles(google, service, on, ({ role, member }) => unwanted.covers({ type, on, to: member, role })),
    );
  });
  if (failures.flat().length > 0) throw new RunwayError(failures.flat().join('\n'));
}
