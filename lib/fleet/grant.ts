/**
 * Something that a deploy gives out, named without any id that only the apply would learn. The fleet record stores these
 * while an apply is unfinished, so the fields and their values are a stored format.
 */
export interface Grant {
  /** The Terraform resource type that makes it. */
  readonly type: string;
  /** A GitLab project's path, or a Google resource's name. */
  readonly on: string;
  /** Who or what it is for, such as a user, a group, a Google principal or a variable's key. */
  readonly to: string;
  /** A Google role, or a variable's environment scope. */
  readonly role?: string;
}
