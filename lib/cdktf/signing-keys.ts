import { addressOf, type StackState } from '../backend/stack-state';
import { sameJson } from '../fleet/changes';
import type { Config } from '../terraform/config';
import { literal } from '../terraform/literal';

const TYPE = 'google_iam_workload_identity_pool_provider';
const NAME = 'identity_provider';

interface Oidc {
  readonly jwks_json?: string;
}

function sameKeys(one: string, other: string): boolean {
  try {
    return sameJson(JSON.parse(one), JSON.parse(other));
  } catch {
    return false;
  }
}

/**
 * Google may give an instance's signing keys back in a layout of its own, which its provider takes for a change before
 * 7.17. While the state has the same keys, this puts the state's text in the configuration. Otherwise it gives `config`.
 */
export function withStoredKeys(config: Config, state: StackState): Config {
  const providers = config.resource?.[TYPE];
  const declared = providers?.[NAME]?.oidc as Oidc | undefined;
  const resource = state.resources.find((each) => addressOf(each) === `${TYPE}.${NAME}`);
  const [stored] = [resource?.instances[0]?.attributes.oidc].flat() as (Oidc | undefined)[];
  const text = literal(stored?.jwks_json ?? '');
  if (!declared?.jwks_json || !sameKeys(declared.jwks_json, text)) return config;
  const provider = { ...providers?.[NAME], oidc: { ...declared, jwks_json: text } };
  return { ...config, resource: { ...config.resource, [TYPE]: { ...providers, [NAME]: provider } } };
}
