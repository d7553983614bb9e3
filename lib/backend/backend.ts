/**
 * Where the provisioner keeps its own data: the states of its stacks, and the lifecycle ledger. The names that each
 * backend gives to them are a stored format. An instance stack's state has the stack's name.
 */
export interface Backend {
  /** The settings with which Terraform reaches a stack's state. */
  stateLocation(stack: string): StateLocation;
  /**
   * A stack's state, or nothing if it has none. It is not read through Terraform, which takes seconds, treats a project
   * that it cannot see as one with no state, and writes to a bucket that has none.
   */
  readState(stack: string): Promise<Buffer | undefined>;
  /** Asks for the lock that Terraform would take. It gives the holder, who is the caller if `taken`. */
  lockState(stack: string): Promise<StateLock & { readonly taken: boolean }>;
  /** Stores the next version, and fails if the lock with that ID is no longer held. */
  writeState(stack: string, bytes: Buffer, lockId: string): Promise<void>;
  /** Frees the lock with that ID, and never another. False if it was not held. */
  unlockState(stack: string, lockId: string): Promise<boolean>;
  /** Only for a backend whose lock Terraform does not see: the guards ask for it, and refuse a plan while it is held. */
  lockUnseenByTerraform?(stack: string): Promise<StateLock | undefined>;
  ledgerStore(): LedgerStore;
  /** Whether Terraform could use the states from here. It writes nothing. */
  checkAccess(access: 'read' | 'write'): Promise<AccessCheck>;
}

export interface StateLock {
  readonly id: string;
  readonly by: string;
  readonly since: string;
}

/** No instance, and so no stack's state, can have this name. */
export const LEDGER_NAME = 'lifecycle_ledger';

export type StateLocation =
  | { readonly backend: 'http'; readonly address: string }
  | { readonly backend: 'gcs'; readonly bucket: string; readonly prefix: string }
  /** Absolute, or relative to the folder that holds cdktf.json. */
  | { readonly backend: 'local'; readonly path: string };

export interface AccessCheck {
  readonly status: 'ok' | 'warning' | 'failed';
  readonly message: string;
}

/** Where the ledger's bytes are kept. */
export interface LedgerStore {
  /** Completes "The lifecycle ledger in ...". */
  readonly place: string;
  /** The newest version, or nothing if there has never been one. It needs no lock, and no permission to write. */
  read(): Promise<Buffer | undefined>;
  /**
   * Atomically stores the version that follows the one last read or written.
   * False if another run has stored one first.
   */
  write(bytes: Buffer, serial: number): Promise<boolean>;
}
