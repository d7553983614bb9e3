import { addressOf, type StackState } from '../backend/stack-state';
import { NO_TERRAFORM_VERSION } from '../fleet/partial';
import { GUARDS, isRevisionResource, workloadOfAddress } from '../terraform/addresses';
import { declaredIn, type Attributes, type Blocks, type Config } from '../terraform/config';

/* How a part of a stack is applied: a configuration that has only that part, and targets that keep Terraform to it. */

/** What one apply of an instance stack covers. */
export interface StackScope {
  /** The workloads that it applies, removed ones included. */
  readonly workloads: ReadonlySet<string>;
  /** Whether it also applies what the workloads share, such as the identity pool. */
  readonly shared: boolean;
  /** Whether that brings the whole stack up to date with the platform and the app's code. */
  readonly complete: boolean;
}

export interface NarrowedStack {
  readonly config: Config;
  /** Absent if the configuration is whole, and is applied as it is. */
  readonly targets?: readonly string[];
}

const SECRET = 'google_secret_manager_secret';
const SECRET_GRANT = 'google_secret_manager_secret_iam_member';

const PARTIAL_MESSAGE =
  'This configuration has only a part of the fleet, and would destroy the rest. Synthesize the stacks again.';

/** Fails every plan that has no targets. */
const TARGETS_ONLY = {
  runway_partial: { program: ['node', '-e', `console.error(${JSON.stringify(PARTIAL_MESSAGE)}); process.exit(1)`] },
};

function managedIn({ resources }: StackState): string[] {
  // A module is targeted whole.
  return resources.flatMap((each) =>
    each.mode === 'managed' ? (/^module\.[\w-]+/.exec(each.module ?? '')?.[0] ?? addressOf(each)) : [],
  );
}

/** The workloads that a stack has, or is to have, anything of. */
export function workloadsIn(config: Config, state: StackState): Set<string> {
  return new Set(
    [...declaredIn(config).keys(), ...managedIn(state)].flatMap((address) => workloadOfAddress(address) ?? []),
  );
}

/** Whether it is one of the provisioner's resources that the workloads of a stack share. */
function isShared(address: string): boolean {
  return workloadOfAddress(address) === undefined && /^\w+\.(identity_|cluster-handler|platform_)/.test(address);
}

/** False if the app's own code has added something outside the workloads, which may depend on any of them. */
export function isSeparable(config: Config, state: StackState): boolean {
  const addresses = [...declaredIn(config).keys(), ...managedIn(state)];
  return (
    addresses.every((address) => workloadOfAddress(address) ?? (isShared(address) || address.startsWith('data.'))) &&
    Object.keys({ ...config.output, ...config.locals }).every((name) => name.startsWith('runway_'))
  );
}

function keeping(blocks: Blocks | undefined, prefix: string, keeps: (address: string) => boolean): Blocks {
  const types = Object.entries(blocks ?? {}).map(
    ([type, named]) => [type, Object.entries(named).filter(([name]) => keeps(`${prefix}${type}.${name}`))] as const,
  );
  return Object.fromEntries(
    types.flatMap(([type, named]) => (named.length > 0 ? [[type, Object.fromEntries(named)]] : [])),
  );
}

function dependenciesOf({ depends_on: named }: Attributes): string[] {
  return Array.isArray(named) ? named.map(String) : [];
}

function withGuardQuery(config: Config, { workloads, shared }: StackScope, more: Blocks[string] = {}): Config {
  const external = config.data?.[GUARDS.type];
  const guards = external?.[GUARDS.name];
  const query = { ...(guards?.query as object), scope: JSON.stringify({ workloads: [...workloads], shared }) };
  return {
    ...config,
    data: { ...config.data, [GUARDS.type]: { ...external, [GUARDS.name]: { ...guards, query }, ...more } },
  };
}

function isInScope(address: string, workloads: ReadonlySet<string>): boolean {
  const workload = workloadOfAddress(address);
  return workload === undefined || workloads.has(workload);
}

/** Each workload whose grants wait for another's secret, with that publisher. */
export function consumersIn({ resource }: Config): { consumer: string; publisher: string }[] {
  return Object.entries(resource?.[SECRET_GRANT] ?? {}).flatMap(([name, body]) => {
    const consumer = workloadOfAddress(`${SECRET_GRANT}.${name}`);
    return dependenciesOf(body).flatMap((address) => {
      const publisher = workloadOfAddress(address);
      return consumer && publisher && consumer !== publisher ? { consumer, publisher } : [];
    });
  });
}

/** A grant on a publisher's exports waits for that secret, and as a target would bring it along from outside the scope. */
function withoutOtherPublishers(config: Config, workloads: ReadonlySet<string>): Config {
  const grants = Object.entries(config.resource?.[SECRET_GRANT] ?? {}).map(([name, body]): [string, Attributes] => {
    const isKept = (address: string): boolean => !address.startsWith(`${SECRET}.`) || isInScope(address, workloads);
    return [name, body.depends_on ? { ...body, depends_on: dependenciesOf(body).filter(isKept) } : body];
  });
  if (grants.length === 0) return config;
  return { ...config, resource: { ...config.resource, [SECRET_GRANT]: Object.fromEntries(grants) } };
}

/** The configuration without the other workloads. It must never be applied without targets. */
export function onlyWorkloads(config: Config, workloads: ReadonlySet<string>): Config {
  const keeps = (address: string): boolean => isInScope(address, workloads);
  return {
    ...config,
    terraform: { ...config.terraform, required_version: undefined },
    resource: keeping(withoutOtherPublishers(config, workloads).resource, '', keeps),
    data: keeping(config.data, 'data.', keeps),
    module: keeping(config.module && { module: config.module }, '', keeps).module,
    import: config.import?.filter(({ to }) => keeps(to)),
  };
}

/** The platform's revision waits for every workload's, and as a target would bring them all along. */
function withRevisionsOf(config: Config, workloads: ReadonlySet<string>): Config {
  const resources = Object.entries(config.resource?.terraform_data ?? {}).map(([name, body]): [string, Attributes] => {
    const awaited = dependenciesOf(body).filter((address) => isInScope(address, workloads));
    return [name, isRevisionResource(`terraform_data.${name}`) ? { ...body, depends_on: awaited } : body];
  });
  return { ...config, resource: { ...config.resource, terraform_data: Object.fromEntries(resources) } };
}

/** `synthesized` has at least the workloads of the scope. */
export function narrow(synthesized: Config, state: StackState, scope: StackScope): NarrowedStack {
  const { workloads, shared, complete } = scope;
  const isPartial = synthesized.terraform?.required_version === NO_TERRAFORM_VERSION;
  if (complete && !isPartial && [...workloadsIn(synthesized, state)].every((name) => workloads.has(name))) {
    return { config: withGuardQuery(synthesized, scope) };
  }

  // Terraform needs a third of the time when the other workloads are not in the configuration at all.
  const reduced = isSeparable(synthesized, state)
    ? onlyWorkloads(synthesized, workloads)
    : withoutOtherPublishers(synthesized, workloads);
  const config = withRevisionsOf(reduced, workloads);
  const declared = declaredIn(config);
  const wanted = [...new Set([...declared.keys(), ...managedIn(state)])].filter((address) => {
    const workload = workloadOfAddress(address);
    if (workload !== undefined) return workloads.has(workload);
    return isRevisionResource(address) ? complete : shared && isShared(address);
  });
  // A target brings along what it depends on, and Terraform is slow with thousands of them.
  const implied = new Set(wanted.flatMap((address) => dependenciesOf(declared.get(address) ?? {})));
  return {
    config: withGuardQuery(config, scope, TARGETS_ONLY),
    targets: [GUARDS.address, ...wanted.filter((address) => !implied.has(address))],
  };
}
