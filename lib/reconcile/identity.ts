import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { impersonationsOf, providerAddress } from '../fleet/identities';
import { firstLink, grantCommand, TOKEN_CREATOR } from '../generated/grants';
import type { Impersonation } from '../generated/manifest';
import { Google, GoogleError } from '../google/client';
import { googleAccessToken } from '../google/credentials';
import { GoogleRefusal } from '../google/refusal';
import type { Env } from '../support/context';
import { messageOf, RunwayError, UsageError } from '../support/errors';
import type { DeploymentRecord } from './record';

/** What Google says while the grant, the account or the pool is new, and also when it is gone. */
const SIGN_IN_REFUSED = /getAccessToken' denied|Gaia id not found|invalid_target/;

function accountResource(account: string): string {
  return `projects/-/serviceAccounts/${account}`;
}

function accessTokenUrl(account: string): string {
  return `https://iamcredentials.googleapis.com/v1/${accountResource(account)}:generateAccessToken`;
}

/**
 * The variables with which Google's clients exchange the job's ID token for the reconciler account's, and renew it
 * during a long apply. A job that has an access token already keeps using it.
 */
export async function signIn(env: Env, folder: string): Promise<Env> {
  if (env.GOOGLE_OAUTH_ACCESS_TOKEN) return {};
  const required = (name: string): string => {
    if (env[name]) return env[name];
    throw new UsageError(`${name} is not set, so the job can't sign in to Google. Run it on the protected branch.`);
  };
  const tokenFile = path.join(folder, 'id-token');
  const credentialsFile = path.join(folder, 'google-credentials.json');
  const credentials = {
    type: 'external_account',
    audience: `//iam.googleapis.com/${required('RUNWAY_IDENTITY_PROVIDER')}`,
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: 'https://sts.googleapis.com/v1/token',
    service_account_impersonation_url: accessTokenUrl(required('RUNWAY_RECONCILER_ACCOUNT')),
    credential_source: { file: tokenFile },
  };
  await writeFile(tokenFile, required('RUNWAY_ID_TOKEN'), { mode: 0o600 });
  await writeFile(credentialsFile, JSON.stringify(credentials));
  // The provider prefers the first, and other clients know only the second.
  return { GOOGLE_CREDENTIALS: credentialsFile, GOOGLE_APPLICATION_CREDENTIALS: credentialsFile };
}

/** Tries the credentials that `signIn` gave. Any failure but a refusal is left for Terraform, which may not need them. */
export async function verifySignIn(env: Env): Promise<void> {
  if (env.GOOGLE_OAUTH_ACCESS_TOKEN) return;
  try {
    await googleAccessToken(env);
  } catch (error) {
    if (!SIGN_IN_REFUSED.test(messageOf(error))) return;
    throw new GoogleRefusal(
      `Google does not let this job act as ${env.RUNWAY_RECONCILER_ACCOUNT}. If that account is not new, restore it ` +
        'and its grants with `runway deploy`.',
    );
  }
}

/** Asks for a token just as the module's provider will. Returns Google's message if it refuses. */
async function impersonationRefusal(
  { account, delegates }: Impersonation,
  google: Google,
): Promise<string | undefined> {
  try {
    await google.post('iamCredentials', `${accountResource(account)}:generateAccessToken`, {
      scope: ['https://www.googleapis.com/auth/cloud-platform'],
      delegates: delegates.map(accountResource),
    });
    return undefined;
  } catch (error) {
    if (!(error instanceof GoogleError)) throw error;
    const { status, reason } = error;
    if (status === 403 || status === 404) return reason ?? String(status);
    const cause = status ? `it answered ${status}` : reason;
    throw new RunwayError(`Could not ask Google whether ${account} may be impersonated (${cause}). Retry the job.`);
  }
}

/** Stops before anything is applied if the reconciler may not act as a module's account, and says how to grant that. */
export async function verifyImpersonation(
  { modules }: DeploymentRecord,
  env: Env,
  google = new Google(env),
): Promise<void> {
  const refusals: string[] = [];
  const needed = Object.entries(modules).flatMap(([name, module]) =>
    impersonationsOf(module).map((each) => ({ name, ...each })),
  );
  for (const { name, provider, impersonate } of needed) {
    const reason = await impersonationRefusal(impersonate, google);
    if (reason === undefined) continue;
    const chain = impersonate.delegates.length > 0 ? ` Each delegate also needs ${TOKEN_CREATOR} on the next.` : '';
    const subject = provider ? `Provider ${providerAddress(provider)} of module ${name}` : `Module ${name}`;
    refusals.push(
      `${subject} runs as ${impersonate.account}, and Google refused that (${reason}).${chain} Have its owner run:`,
      `  ${grantCommand(firstLink(impersonate), env.RUNWAY_RECONCILER_ACCOUNT ?? '<reconciler account>')}`,
    );
  }
  if (refusals.length > 0) throw new GoogleRefusal(refusals.join('\n'));
}
