import type { Fleet } from '../../fleet/fleet';
import { placementOn } from '../../fleet/lookup';
import type { Verdict } from '../../fleet/verdict';
import type { Gone } from '../../restore/gone';
import { count } from '../../support/text';
import { FORGET_ENTRY, RECREATE_ENTRY } from '../allow/entries';
import { unverified, type ExistingRule } from '../rule';

function projectVerdict({ workloads }: Fleet, { workload: subject, instance, name, doubt }: Gone): Verdict | undefined {
  const project = `\`${name}\` on \`${instance}\``;
  if (doubt) {
    const summary = `The token cannot see the deployment project of \`${subject}\`, ${project}.`;
    const details = [unverified({ reason: doubt }), "Give the token's user its role in that group again."];
    return { level: 'blocked', rule: 'project-hidden', stops: 'workload', subject, summary, details };
  }
  const workload = workloads.find((each) => each.name === subject);
  const role = workload && placementOn(workload, instance)?.role;
  if (role === undefined) return undefined;
  if (role === 'standby') {
    const summary = `The standby project of \`${subject}\`, ${project}, was deleted, and is made again.`;
    return { level: 'flagged', rule: 'standby-deleted', subject, summary, details: [] };
  }
  // During a move, either project may hold the states that count.
  return {
    level: 'blocked',
    rule: 'home-deleted',
    stops: 'workload',
    subject,
    summary: `The home project of \`${subject}\`, ${project}, was deleted, and its Terraform states with it.`,
    details: [
      'A new project would deploy from empty states, beside whatever is still running.',
      'If GitLab still has it, pending deletion or moved to another group, restore it there. If the workload is no longer needed, remove it.',
    ],
    allow: RECREATE_ENTRY + subject,
  };
}

function googleVerdict({ workload: subject, instance, kind, name, addresses, doubt }: Gone): Verdict {
  const resources = `${count(addresses.length, 'resource')} of \`${subject}\` in stack \`${instance}\``;
  if (!doubt) {
    const summary = `The ${kind} \`${name}\` was deleted, so Terraform forgets ${resources}.`;
    return { level: 'flagged', rule: 'parent-deleted', subject, summary, details: [] };
  }
  return {
    level: 'blocked',
    rule: 'parent-unreadable',
    stops: 'workload',
    subject,
    summary: `The ${kind} \`${name}\` cannot be read, so Terraform cannot delete ${resources}.`,
    details: [
      unverified({ reason: doubt }),
      'If it exists, give the credentials their role back: whatever Terraform forgets keeps its access.',
    ],
    allow: `${FORGET_ENTRY}${subject}/${name}`,
  };
}

/** What one workload has lost is no reason to stop the others. */
export const goneResources: ExistingRule = (head, { gone }) =>
  gone.flatMap((each) => (each.kind === 'deployment project' ? projectVerdict(head, each) : googleVerdict(each)) ?? []);
