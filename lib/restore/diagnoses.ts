import { HOME_VARIABLE } from '../fleet/fleet';
import type { Attributes } from '../terraform/config';
import type { StackError } from '../terraform/errors';

/* What Terraform's error about one resource means for the inventory. The table of resource types picks among these. */

/** A value in a workload's settings, and the inventory keys that it may stand under. */
export interface Setting {
  readonly keys: readonly string[];
  readonly value: string;
}

export interface Diagnosis {
  readonly cause: string;
  readonly fix: string;
  /** The setting that names what is broken. */
  readonly setting?: Setting;
}

/** Takes the resource's attributes in the configuration. It gives nothing for an error that it does not know. */
export type Diagnose = (attributes: Attributes, error: StackError) => Diagnosis | undefined;

/** What a Google resource lives in, and is deleted with. */
export interface GoogleParent {
  readonly kind: 'Google project' | 'account';
  /** Its id or its email address. */
  readonly name: string;
}

const isNotFound = ({ status, message }: StackError): boolean =>
  status === 404 || /not found|couldn't find/i.test(message);

export const missingUser: Diagnose = ({ username }, error) => {
  if (!isNotFound(error)) return undefined;
  const value = String(username);
  return {
    cause: `GitLab has no user "${value}". The account was deleted or renamed, or the name is misspelled.`,
    fix: `Remove \`${value}\` from \`members\`, or correct the name, and deploy again.`,
    setting: { keys: ['members'], value },
  };
};

export const missingGroup: Diagnose = ({ full_path: path }, error) => {
  if (!isNotFound(error)) return undefined;
  const value = String(path);
  return {
    cause: `GitLab has no group "${value}" that the token can see. It was deleted or moved, or the token is no member of it.`,
    fix: `Remove \`${value}\` from \`groups\`, correct its path, or add the token's user to it, and deploy again.`,
    setting: { keys: ['groups'], value },
  };
};

export const missingServiceProject: Diagnose = ({ target_project_id: id }, error) => {
  if (!isNotFound(error)) return undefined;
  const value = String(id);
  return {
    cause: `GitLab has no service project ${value} that the token can see. It was deleted, or the token is no member of it.`,
    fix:
      `Replace \`${value}\` with the id of the project that builds the service now, or add the token's user to that project, ` +
      'and deploy again. If the service is no more, remove the workload, or its entry in `project_ids`.',
    setting: { keys: ['project_id', 'project_ids'], value },
  };
};

/** The home guard's own message says what the variable holds and what to do, one sentence after the other. */
export const wrongHome: Diagnose = ({ key }, error) => {
  const [, cause, fix] = /postcondition failed[^]*\n(.*?, but .*?\.) (.*)$/.exec(error.message.trim()) ?? [];
  return key === HOME_VARIABLE && cause && fix ? { cause, fix } : undefined;
};

export function refusedByGoogle({ kind, name: value }: GoogleParent, { status }: StackError): Diagnosis | undefined {
  if (status !== 403) return undefined;
  const cause = `Google refuses access to the ${kind} ${value}. It was deleted, or the credentials lack a role there.`;
  if (kind === 'account') {
    return {
      cause,
      fix:
        "If it exists, have its owner let the provisioner set the account's IAM policy. If it was deleted, remove " +
        '`grant: true` or name another account, and deploy again.',
      setting: { keys: ['impersonate'], value },
    };
  }
  return {
    cause,
    fix:
      `If it exists, \`runway doctor\` names the missing role. If it was deleted, restore it with \`gcloud projects undelete ${value}\`, ` +
      'or change `google_project`, or remove the environment or the workload, and deploy again.',
    setting: { keys: ['google_project'], value },
  };
}
