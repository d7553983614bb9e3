export type Attributes = Readonly<Record<string, unknown>>;

/** By type, then by name. */
export type Blocks = Readonly<Record<string, Readonly<Record<string, Attributes>>>>;

/** A synthesized stack, in Terraform's JSON syntax. */
export interface Config {
  /** A comment to Terraform. An instance stack says in it what of itself, outside the workloads, is the provisioner's. */
  readonly '//'?: { readonly provisioned?: readonly string[] };
  readonly terraform?: Attributes;
  readonly provider?: Readonly<Record<string, readonly Attributes[]>>;
  readonly module?: Blocks[string];
  readonly resource?: Blocks;
  readonly data?: Blocks;
  readonly locals?: Attributes;
  readonly output?: Attributes;
  readonly import?: readonly ImportBlock[];
  readonly moved?: readonly { readonly from: string; readonly to: string }[];
}

export interface ImportBlock {
  /** A resource's address. */
  readonly to: string;
  readonly id: string;
}

function addressesIn(blocks: Blocks | undefined, prefix = ''): [string, Attributes][] {
  return Object.entries(blocks ?? {}).flatMap(([type, named]) =>
    Object.entries(named).map(([name, body]): [string, Attributes] => [`${prefix}${type}.${name}`, body]),
  );
}

/** Every resource, data source and module that a configuration declares, by address. */
export function declaredIn({ resource, data, module }: Config): Map<string, Attributes> {
  return new Map([...addressesIn(resource), ...addressesIn(data, 'data.'), ...addressesIn(module && { module })]);
}
