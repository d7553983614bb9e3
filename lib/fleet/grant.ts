/**
 * Something that a deploy gives out, named without any id that only the apply would learn. The fleet record stores these
 * while an apply is unfinished, so the fields and their values are a stored format.
 */
export interface Grant {
  /** The Terraform resource type that makes it. */
  readonly type: string;
  /** A GitLab project's path, or a Google resource's name. */
  readonly on: string;
  /**
   * A username, a group's path, an allow-listed id, a variable's key or a Google principal. It is empty for a project
   * itself. In a federated principal, a `*` stands for what only the apply learns.
   */
  readonly to: string;
  /** A Google role, a variable's environment scope, or `group` for a group on a job token allow-list. */
  readonly role?: string;
}
