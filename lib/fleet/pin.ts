import coerce from 'semver/functions/coerce';
import type { ModulePin } from './fleet';

/** As monorepos tag their parts: `vpc-v1.2.0`, `modules/vpc/v1.2.0`, `vpc@1.2.0`. */
const PREFIXED = /^(?!v\d+\.)[A-Za-z]\w*(?:[-./]\w+)*?[-_/@](v?\d+\.\d+\.\d+\S*)$/;

/** A version without its tag's prefix, if it has one. */
export function versionNumber(version: string): string {
  return PREFIXED.exec(version)?.[1] ?? version;
}

export function hasPrefix(version: string): boolean {
  return versionNumber(version) !== version;
}

export function isCommit(ref: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(ref);
}

/** A pin as it is stored. A prefixed tag becomes the `ref`, so that a reconciler of any age can read the version. */
export function storedPin({ version, ref }: ModulePin): { version: string; ref: string | undefined } {
  return { version: versionNumber(version), ref: ref ?? (hasPrefix(version) ? version : undefined) };
}

/** `v1.2.0`, `vpc-v1.2.0` or `2.1.0@<ref>`. Two pins, stored or not, are the same if their labels are. */
export function pinLabel(pin: ModulePin): string {
  const { version, ref = version } = storedPin(pin);
  return versionNumber(ref) === version ? ref : `${version}@${ref}`;
}

/** A release candidate counts as its release, so that it can be tried. */
export function isReconcilerBefore(pinned: string | null | undefined, release: string): boolean {
  return coerce(pinned)?.compare(release) === -1;
}
