/** Bounds on one file, and on all together. A fleet of 10,000 workloads in a single file is well within each. */
export const LIMITS = {
  megabytes: 32,
  nesting: 64,
  /** Values, counted with every alias expanded. */
  values: 5_000_000,
  /** The YAML parser takes far more memory, so YAML is limited to about what fits in a 2 GB heap. */
  yamlNodes: 2_000_000,
  yamlTokens: 8_000_000,
  /** All files, with aliases expanded and each layer counted for every workload and environment that it reaches. */
  fleetMegabytes: 64,
} as const;

export const MAX_BYTES = LIMITS.megabytes * 1024 * 1024;
