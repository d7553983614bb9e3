import type { Environment, Fleet, ResolvedWorkload } from '../fleet/fleet';
import { findEnvironment, findInstance, findWorkload, projectPathOn } from '../fleet/lookup';
import { secretId, secretName } from '../fleet/service-names';
import { suggest } from '../fleet/suggest';
import { Google, GoogleError, LostReplyError } from '../google/client';
import { addVersion, isDenied } from '../google/secrets';
import type { Block } from '../report/layout';
import type { Context } from '../support/context';
import { RunwayError, UsageError } from '../support/errors';
import { shellWord } from '../support/shell';
import { count } from '../support/text';
import { type Input, readValue, type SecretValue } from './value';

/* The work of `runway secret set`. */

export interface SecretChoice {
  readonly workload: string;
  readonly environment: string;
  readonly name: string;
}

/** The JSON of `runway secret set`. Keys may be added, and never taken away. */
export interface SetReport extends SecretChoice {
  /** Its resource name in Secret Manager. */
  readonly secret: string;
  readonly version: number;
  readonly bytes: number;
  readonly newline?: SecretValue['newline'];
  /** The command that rolls the value out, and the page on which to start such a pipeline by hand. */
  readonly releaseCommand: string;
  readonly newPipelineUrl: string;
}

/** A value given in the wrong place is in the shell's history already, and need not be in a log too. */
export function valueInArgumentsError(): UsageError {
  return new UsageError(
    "Nothing was set. Give the value on standard input, since other users and the shell's history can see arguments.",
  );
}

export function releaseCommand({ workload, environment }: Omit<SecretChoice, 'name'>): string {
  return `runway release ${shellWord(workload)} --env ${shellWord(environment)}`;
}

function requireDeclared(workload: ResolvedWorkload, environment: Environment, name: string): void {
  if (name.includes('=')) throw valueInArgumentsError();
  const declared = environment.service?.secrets ?? [];
  if (declared.includes(name)) return;
  const meant = declared.find((other) => other.toLowerCase() === name.toLowerCase());
  const choices = meant ? `Did you mean "${meant}"? ` : declared.length > 0 ? `${suggest(name, declared)} ` : '';
  throw new UsageError(
    `${workload.name} has no secret "${name}" in ${environment.name}. ${choices}To make it, add it to ` +
      '`service.secrets` in the inventory, and deploy that first.',
  );
}

function explainFailure(error: unknown, { workload, environment, name }: SecretChoice, secret: string): unknown {
  if (error instanceof LostReplyError) {
    return new RunwayError(
      `${name} may or may not have been set, because Google gave no clear reply (${error.reason}). ` +
        `\`runway secret list ${shellWord(workload)} --env ${shellWord(environment)}\` shows when it was last set, ` +
        'and setting it again is safe.',
    );
  }
  if (isDenied(error)) {
    return new RunwayError(
      `Nothing was set, because Google does not let you add a version to ${secret}. Ask for ` +
        "roles/secretmanager.secretVersionAdder on it, or to be among the workload's `operators`. " +
        'If the secret is new, check that `runway deploy` has made it.',
    );
  }
  if (error instanceof GoogleError && error.status === 404) {
    return new RunwayError(
      `Nothing was set, because ${name} is in the inventory, but ${secret} does not exist yet. Merge the change ` +
        "that adds it, or run `runway deploy`, and then set it. Only canonical's stack makes secrets.",
    );
  }
  return error;
}

/** Adds what `input` holds as the secret's next version. It needs no right but that, and no GitLab. */
export async function setSecret(
  fleet: Fleet,
  choice: SecretChoice,
  input: Input,
  { env, progress }: Pick<Context, 'env' | 'progress'>,
): Promise<SetReport> {
  const { name } = choice;
  const workload = findWorkload(fleet, choice.workload);
  const environment = findEnvironment(workload, choice.environment);
  requireDeclared(workload, environment, name);
  const secret = secretName(environment.googleProject, secretId(workload.name, environment.name, name));

  const { data, newline } = await readValue(input, () =>
    progress(`Type or paste ${name} for ${workload.name} in ${environment.name}, and press Enter. It is not shown.`),
  );
  const version = await addVersion(new Google(env), secret, data).catch((error: unknown) => {
    throw explainFailure(error, choice, secret);
  });
  const home = findInstance(fleet.platform, workload.home);
  const newPipelineUrl = `${home.url}/${projectPathOn(home, workload.name)}/-/pipelines/new`;
  return {
    ...choice,
    secret,
    version,
    bytes: data.length,
    newline,
    releaseCommand: releaseCommand(choice),
    newPipelineUrl,
  };
}

const NEWLINES = {
  removed: ' The newline at its end was removed.',
  kept: ' It has several lines, so the newline at its end was kept.',
};

export function setLayout(report: SetReport): Block[] {
  const { workload, environment, name, version, bytes, newline } = report;
  const stored = `Set \`${name}\` of \`${workload}\` in \`${environment}\`: version ${version}, ${count(bytes, 'byte')}.`;
  const rollOut = `The service takes it with its next release. To roll it out now, run \`${report.releaseCommand}\`.`;
  return [{ lines: [stored + (newline ? NEWLINES[newline] : ''), rollOut] }];
}
