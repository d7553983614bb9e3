/** Environment variables. Only cli/ and the app's entry point read `process.env`; everything else is handed this. */
export type Env = Readonly<Record<string, string | undefined>>;

/** What a command passes to the code that does its work. */
export interface Context {
  readonly env: Env;
  readonly cwd: string;
  /** Tells the user what long work is doing now. */
  readonly progress: (message: string) => void;
  readonly warn: (message: string) => void;
  /** The GitLab instances that are sent nothing, since they are down or `--instance` names another. */
  readonly leftOut?: ReadonlySet<string>;
}
