import type { Grant } from '../fleet/grant';

/* When two grants are the same one. */

/** What a grant is on. GitLab ignores the case of a path, and Google finds an account by its email address alone. */
export function targetKey({ type, on }: Pick<Grant, 'type' | 'on'>): string {
  return type.startsWith('gitlab_') ? on.toLowerCase() : on.replace(/^projects\/[^/]+\/(?=serviceAccounts\/)/, '');
}

const placeKey = (grant: Grant): string => `${grant.type} ${targetKey(grant)} ${grant.role ?? ''}`;

export const isFederated = (member: string): boolean => /^principal(Set)?:\/\//.test(member);

function grantKey(grant: Grant): string {
  const keepsCase = grant.type === 'gitlab_project_variable' || isFederated(grant.to);
  return `${placeKey(grant)} ${keepsCase ? grant.to : grant.to.toLowerCase()}`;
}

/** A `*` that directly follows a pool's name is no wildcard: it is how Google writes everyone in that pool. */
function patternOf({ to }: Grant): RegExp | undefined {
  const parts = isFederated(to) ? to.split(/(?<!workloadIdentityPools\/[^/]+\/)\*/) : [];
  if (parts.length < 2) return undefined;
  return new RegExp(`^${parts.map((part) => part.replace(/\W/g, '\\$&')).join('.+')}$`);
}

export class GrantSet {
  readonly #keys = new Set<string>();
  readonly #patterns = new Map<string, RegExp[]>();

  constructor(grants: readonly Grant[]) {
    for (const grant of grants) {
      this.#keys.add(grantKey(grant));
      const pattern = patternOf(grant);
      if (pattern) this.#patterns.set(placeKey(grant), [...(this.#patterns.get(placeKey(grant)) ?? []), pattern]);
    }
  }

  /** Whether it holds that grant, or one with a `*` that matches it. */
  covers(grant: Grant): boolean {
    if (this.#keys.has(grantKey(grant))) return true;
    return this.#patterns.get(placeKey(grant))?.some((pattern) => pattern.test(grant.to)) ?? false;
  }
}
