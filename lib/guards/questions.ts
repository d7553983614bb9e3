import { HOME_VARIABLE, type Instance, type Platform, type ResolvedWorkload } from '../fleet/fleet';
import { findInstance, projectPathOn } from '../fleet/lookup';
import type { MoveSpec } from '../fleet/move';
import { type GitLab, gitlabClients, gitlabFor } from '../gitlab/client';
import { GitLabError } from '../gitlab/errors';
import { type ListedState, listStates } from '../gitlab/state-list';
import { readState } from '../gitlab/states';
import { readVariable } from '../gitlab/variables';
import { isBackup } from '../migration/names';
import { previewReadiness, type Readiness } from '../migration/readiness';
import { type WorkloadStatus, workloadStatus } from '../migration/status';
import { isGroupMember, presenceOf } from '../restore/missing-projects';
import { summarizeState } from '../terraform/state';
import { type Question, unknownFrom } from './rule';

/* Each question takes the base's workload and platform, since those say where things are before the change. */

export function statusOf(workload: ResolvedWorkload, { instances }: Platform): Question<WorkloadStatus> {
  return {
    key: `status:${workload.name}:${workload.migratingFrom}:${workload.home}:${workload.placements.map(({ instance }) => instance).join()}`,
    ask: (context) => workloadStatus(workload, gitlabClients(instances, context)),
  };
}

/** A move is the head's, and carries its own addresses. */
export function readinessOf(move: MoveSpec): Question<Readiness> {
  return {
    key: `readiness:${move.workload}`,
    ask: (context) => previewReadiness(move, gitlabClients([move.from, move.to], context)),
  };
}

/** GitLab hides a project as if it were absent, so only a member of the group can tell that it is. */
export function seesEveryProject(instance: Instance): Question<boolean> {
  return {
    key: `member:${instance.name}`,
    ask: async (context) => isGroupMember(gitlabFor(instance, context), instance),
  };
}

export interface StateResources {
  readonly name: string;
  readonly resources: number;
  /** Set if it was only ever locked, as by a plan. */
  readonly unwritten?: true;
  /** Why it may hold more than was counted. It completes "The state ...". */
  readonly uncertainty?: string;
  /** The instance that did not send it. */
  readonly unasked?: readonly string[];
}

export interface HomeStates {
  /** The instance that holds the states that count. Copies elsewhere are fenced. */
  readonly home: string;
  readonly states: readonly StateResources[];
  /** Set if the project there was deleted, or never made. */
  readonly gone?: true;
}

async function resourcesIn(
  gitlab: GitLab,
  project: string,
  { name, serial, lock }: ListedState,
): Promise<StateResources> {
  const uncertain = (uncertainty: string): StateResources => ({ name, resources: 0, uncertainty });
  if (lock) return uncertain(`is locked by \`${lock.by}\`, who may be writing it.`);
  if (serial === undefined) return { name, resources: 0, unwritten: true };
  try {
    const bytes = await readState(gitlab, { project, name });
    if (!bytes) return uncertain(`is listed with serial ${serial}, but GitLab sent no content.`);
    const { managedResources: resources, encrypted } = summarizeState(bytes, 'It');
    if (resources !== undefined) return { name, resources };
    return uncertain(encrypted ? 'is encrypted.' : 'has an unknown format.');
  } catch (error) {
    const { reason, unasked } = unknownFrom(error);
    return { ...uncertain(`cannot be read. ${reason}`), unasked };
  }
}

/** What a workload's states hold, but for those named in `kept`, on whichever instance is its home by now. */
export function homeStatesOf(
  workload: ResolvedWorkload,
  platform: Platform,
  kept: readonly string[],
): Question<HomeStates> {
  return {
    key: `homeStates:${workload.name}:${kept.join()}`,
    ask: async (context) => {
      const clients = gitlabClients(platform.instances, context);
      const pathOn = (instance: string): string => projectPathOn(findInstance(platform, instance), workload.name);
      /** Nothing if the project is provably gone. */
      const list = async (instance: string): Promise<ListedState[] | undefined> => {
        try {
          return (await listStates(clients(instance), pathOn(instance))).filter(({ name }) => !isBackup(name));
        } catch (error) {
          if (!(error instanceof GitLabError) || error.status !== undefined || error.unavailable) throw error;
          const presence = await presenceOf(clients(instance), findInstance(platform, instance), pathOn(instance));
          if (presence === 'deleted') return undefined;
          throw error;
        }
      };
      /** Without the source's variable, any other project that has unfenced states may be the home. */
      const survivor = async (): Promise<string | undefined> => {
        for (const { instance } of workload.placements.filter((each) => each.instance !== source)) {
          if ((await list(instance))?.some(({ lock }) => !lock || instance === workload.home)) return instance;
        }
        return undefined;
      };

      // A move fences its source before it commits, and commits by setting the source's variable.
      const source = workload.migratingFrom ?? workload.home;
      const atSource = await list(source);
      const mayHaveLeft = workload.migratingFrom !== undefined || atSource?.some(({ lock }) => lock);
      const named = atSource
        ? mayHaveLeft && (await readVariable(clients(source), pathOn(source), HOME_VARIABLE))
        : await survivor();
      const home = named || source;
      const atHome = home === source ? atSource : await list(home);
      if (!atHome) return { home, states: [], gone: true };

      const states: StateResources[] = [];
      for (const state of atHome) {
        if (!kept.includes(state.name)) states.push(await resourcesIn(clients(home), pathOn(home), state));
      }
      return { home, states };
    },
  };
}
