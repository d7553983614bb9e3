import type { DeployReport } from '../../../lib/deploy/report';
import { deployLayout } from '../../../lib/deploy/summary';
import { renderText } from '../../../lib/report/text';
import type { ModelProvisioner } from './provisioner';
import type { Deploy } from './steps';

/* For the tests that tell one story in the model. */

export const deploy = (more: Partial<Deploy> = {}): Deploy => ({ kind: 'deploy', how: 'changed', ...more });

/** A fleet on canonical and ops, given the home of each workload. */
export function fleetWith(homes: Record<string, string>, environments = ['staging']) {
  return { instances: ['canonical', 'ops'], environments, homes };
}

export function projectOf({ sandbox }: ModelProvisioner, workload: string, instance = 'canonical') {
  return sandbox.gitlab(instance).project(`platform/runway/deployments/${workload}`);
}

export function membersOf(model: ModelProvisioner, workload: string, instance?: string): string[] {
  return [...projectOf(model, workload, instance).members.keys()].map(({ username }) => username);
}

export function isPublic({ sandbox }: ModelProvisioner): boolean {
  return [...sandbox.google.services.values()].some(({ policy }) => policy.rolesOf('allUsers').length > 0);
}

export const printed = (report?: DeployReport): string => renderText(deployLayout(report!)).trim();
