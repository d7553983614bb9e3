import type { RuleViolation, Path } from '../../fleet/problems';
import { accountsOf, roleOn } from '../derive';
import { originOf } from '../draft';
import { rolesOf } from '../roles';
import { duplicates, type RuleContext } from './rule';

const MAX_PRINCIPALS = 1500;
const USUAL_ACCOUNT_QUOTA = 100;
const SPREAD = 'spread the workloads over more Google projects, with a google_project per tenant';

interface Account {
  readonly id: string;
  readonly project: string;
  readonly grants: number;
  readonly workload: Path;
  readonly projectSetAt: () => Path;
}

function* accountsIn({ workloads }: RuleContext): Iterable<Account> {
  for (const workload of workloads) {
    for (const environment of workload.environments) {
      const project = environment.settings.google_project;
      if (!project) continue;
      const { additionalRoles, reconcilerRoles, standbyRoles } = rolesOf(workload, environment, project);
      const account = (id: string, roles: readonly string[]): Account => ({
        id,
        project,
        grants: roles.length,
        workload: workload.path,
        projectSetAt: () => originOf(workload, environment, 'google_project'),
      });
      const { runtimeAccount, reconcilerAccounts } = accountsOf(workload, environment.name);
      yield account(runtimeAccount, additionalRoles);
      for (const [instance, id] of Object.entries(reconcilerAccounts)) {
        yield account(id, roleOn(workload, instance) === 'standby' ? standbyRoles : reconcilerRoles);
      }
    }
  }
}

export function* accountsFit(context: RuleContext): Iterable<RuleViolation> {
  // A repeated workload has been reported already, and would repeat all its accounts.
  const distinct = new Map(context.workloads.map((workload) => [workload.entry.name, workload]));
  const accounts = [...accountsIn({ ...context, workloads: [...distinct.values()] })];
  for (const [{ id, project, workload }, earlier] of duplicates(
    accounts,
    (account) => `${account.id}@${account.project}`,
  )) {
    const cause = `The account ${id} in ${project} is also used by the workload at ${context.where(earlier.workload)}.`;
    yield { path: workload, cause, fix: 'Each account serves one purpose: name another under adopt.accounts.' };
  }

  const totals = new Map<string, { first: Account; accounts: number; grants: number }>();
  for (const account of accounts) {
    const total = totals.get(account.project) ?? { first: account, accounts: 0, grants: 0 };
    totals.set(account.project, { ...total, accounts: total.accounts + 1, grants: total.grants + account.grants });
  }
  for (const [project, { first, accounts: needed, grants }] of totals) {
    if (grants > MAX_PRINCIPALS) {
      const cause = `${project} would have ${grants} grants, and one Google policy holds ${MAX_PRINCIPALS}.`;
      yield { path: first.projectSetAt(), toleratedInBase: true, cause, fix: `Grant fewer roles, or ${SPREAD}.` };
    }
    if (needed > USUAL_ACCOUNT_QUOTA) {
      const cause = `${project} would have ${needed} service accounts, and its quota may be as low as ${USUAL_ACCOUNT_QUOTA}.`;
      yield { path: first.projectSetAt(), warning: true, cause, fix: `Have the quota raised, or ${SPREAD}.` };
    }
  }
}
