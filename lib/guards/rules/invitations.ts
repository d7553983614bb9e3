import { workloadChanges } from '../../fleet/changes';
import type { Instance } from '../../fleet/fleet';
import { findInstance, placementOn } from '../../fleet/lookup';
import type { Verdict } from '../../fleet/verdict';
import { gitlabFor } from '../../gitlab/client';
import { type Invitation, invitationRefusal, invitationsOf, isInvited } from '../../gitlab/members';
import type { Question, Rule } from '../rule';

function refusalOf(instance: Instance, invitation: Invitation): Question<string | undefined> {
  return {
    key: `refusal:${instance.name}:${invitation.key}:${invitation.name}`,
    ask: async (context) => invitationRefusal(gitlabFor(instance, context), instance.deploymentsGroup, invitation),
  };
}

function alreadyIn(instance: Instance, project: string, invitation: Invitation): Question<boolean> {
  return {
    key: `invited:${instance.name}:${project}:${invitation.key}:${invitation.name}`,
    ask: async (context) => isInvited(gitlabFor(instance, context), project, invitation),
  };
}

/** New `members` and `groups` that GitLab would refuse halfway through the apply. Nothing is at risk, so only facts block. */
export const accessRefused: Rule = (changes, facts) =>
  workloadChanges(changes).flatMap(({ before, after }): Verdict[] => {
    const details = after.placements.flatMap((placement) => {
      const instance = findInstance(changes.head.platform, placement.instance);
      const earlier = before && placementOn(before, instance.name);
      return invitationsOf(placement)
        .filter(({ key, name }) => !earlier?.[key].includes(name))
        .flatMap((invitation) => {
          const refusal = facts(refusalOf(instance, invitation));
          if (!refusal.known || !refusal.value) return [];
          const invited = facts(alreadyIn(instance, placement.projectPath, invitation));
          return invited.known && !invited.value ? [`On \`${instance.name}\`: ${refusal.value}`] : [];
        });
    });
    if (details.length === 0) return [];
    const summary = `GitLab would refuse access that \`${after.name}\` declares.`;
    const sharedSummary = 'GitLab would refuse access that is declared';
    return [{ level: 'blocked', rule: 'access-refused', subject: after.name, summary, sharedSummary, details }];
  });
