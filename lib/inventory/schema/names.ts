import validVersion from 'semver/functions/valid';
import { isBaseUrl } from '../../fleet/access';
import { HANDLER_PROJECT } from '../../fleet/fleet';
import { isCommit, versionNumber } from '../../fleet/pin';
import { isUsedByPlatform } from '../../fleet/reserved-variables';
import { sourceKind } from '../../fleet/source';
import { textOf, wholeNumber } from './kinds';

/* The names and ids that GitLab and Google accept. Checking them here keeps an apply from failing halfway. */

const RESERVED_PATHS = new Set([
  ...'badges blame blob builds commits create create_dir edit files'.split(' '),
  ...'find_file new preview raw refs tree update wikis'.split(' '),
  HANDLER_PROJECT,
]);

export const workloadName = textOf(
  'a name that GitLab accepts for a project',
  `Use letters and digits joined by single ".", "_" or "-", not ending in .git or .atom, and none of: ${[...RESERVED_PATHS].join(', ')}.`,
  /^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$/,
  (name) => !/\.(git|atom)$/i.test(name) && !RESERVED_PATHS.has(name.toLowerCase()),
);

function label(what: string, longest: number, reserved?: { pattern: RegExp; advice: string }): typeof workloadName {
  return textOf(
    what,
    `Use up to ${longest} lowercase letters, digits and single hyphens, starting with a letter${reserved ? `, and ${reserved.advice}` : ''}.`,
    /^[a-z][a-z0-9]*(-[a-z0-9]+)*$/,
    (name) => name.length <= longest && !reserved?.pattern.test(name),
  );
}

// An identity pool's id is `runway-<instance>`, and Google allows 32 characters.
export const instanceName = label('an instance name', 25, { pattern: /^migrate-/, advice: 'not with "migrate-"' });
// An environment's state has its name, and GitLab reserves the state name `authorize`.
export const environmentName = label('an environment name', 40, { pattern: /^authorize$/, advice: 'not "authorize"' });
export const clusterName = label('a cluster name', 40);
export const appName = label('an app name', 40);

export const tenantName = textOf('a tenant name', 'Use letters, digits, ".", "_" and "-".', /^[A-Za-z0-9][\w.-]*$/);

export const moduleName = textOf(
  'a module name',
  'Use lowercase letters, digits, "_" and "-", starting with a letter.',
  /^[a-z][a-z0-9_-]*$/,
);

export const providerName = textOf(
  "a provider's alias",
  'Write dns for the alias google.dns, and google-beta.dns for that one. No other provider can be configured.',
  /^(google-beta\.)?[A-Za-z][\w-]*$/,
  (name) => name !== 'google' && name !== 'google-beta',
);

export const projectId = wholeNumber('a GitLab project id', 1);

export const username = textOf(
  'a GitLab username',
  'Write it as in the profile\'s URL, without "@".',
  /^\w[\w.-]{0,254}$/,
);

export const fullPath = textOf(
  'a full path on GitLab',
  'Write it as in its URL, without the host or a slash at either end: platform/runway.',
  /^\w[\w.-]*(\/\w[\w.-]*)*$/,
);

export const baseUrl = textOf(
  "an instance's URL",
  'Write it like https://gitlab.example.com. Google trusts only https issuers; to reach it another way, set RUNWAY_URL_<INSTANCE>.',
  /^https:\/\/[\w.:/[\]~-]+$/,
  isBaseUrl,
).transform((url) => url.replace(/\/+$/, ''));

export const variableKey = textOf(
  'a key that a variable may have',
  'Use up to 255 letters, digits and "_". The RUNWAY_, CI_ and TF_HTTP_ keys that the provisioner or the reconciler uses are reserved.',
  /^\w{1,255}$/,
  (key) => !isUsedByPlatform(key),
);

const GOOGLE_ID = /^[a-z][a-z0-9-]{4,28}[a-z0-9]$/;
const GOOGLE_ID_ADVICE = '6 to 30 lowercase letters, digits and hyphens, starting with a letter';

export const googleProject = textOf(
  'a Google project id',
  `Use the id, not the number: ${GOOGLE_ID_ADVICE}.`,
  GOOGLE_ID,
);

export const accountId = textOf('a service account id', `Use the part before the "@": ${GOOGLE_ID_ADVICE}.`, GOOGLE_ID);

export const serviceAccountEmail = textOf(
  "a service account's email",
  'Write it like name@project.iam.gserviceaccount.com.',
  /^[a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com$/,
);

export const userOrGroup = textOf(
  'a Google user or group',
  'Write it like user:alice@example.com or group:sre@example.com.',
  /^(user|group):\w[\w.+'-]*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+$/,
  (member) => !/\.gserviceaccount\.com$/i.test(member),
);

export const role = textOf(
  'a Google IAM role',
  'Write it like roles/run.developer, or projects/PROJECT/roles/NAME for a custom role.',
  /^((projects|organizations)\/[a-z0-9-]+\/)?roles\/[\w.]+$/,
);

export const region = textOf('a region', 'Write it like us-east1.', /^[a-z][a-z0-9]*(-[a-z0-9]+)+$/);

export const image = textOf(
  'an image without a tag',
  'Write it like registry.example.com/runway/reconciler, and give the tag as "version". To pin a digest, add @sha256: and its 64 digits.',
  /^[\w.-]+(:\d+(?=\/))?(\/[\w.-]+)*((:\w[\w.-]*)?@sha256:[0-9a-f]{64})?$/,
);

export const version = textOf(
  'an exact version',
  'Write all three numbers, like 1.2.0 or v2.0.0-rc.1. A range, a branch or "latest" cannot be pinned.',
  /^v?\d\S*$/,
  (text) => validVersion(text) !== null,
);

export const moduleVersion = textOf(
  'an exact version',
  'Write all three numbers, like 1.2.0, v2.0.0-rc.1 or vpc-v1.2.0. A range, a branch or "latest" cannot be pinned. ' +
    'A commit goes in "ref", beside a version.',
  /^\w\S*$/,
  (text) => /^v?\d/.test(versionNumber(text)) && validVersion(versionNumber(text)) !== null,
);

const SHORT_COMMIT = /^(?=.*[a-f])[0-9a-f]{7,}$/i;

/** Only the repository knows a tag from a branch. A name with no digit in it is taken for one that moves. */
export const gitRef = textOf(
  'a commit or a tag',
  "Write a commit's whole SHA in lowercase, or a tag with a number in it, like release-2024.06. A branch cannot be pinned.",
  /^\w[\w+@-]*([./][\w+@-]+)*$/,
  (text) =>
    isCommit(text) || (/\d/.test(text) && !SHORT_COMMIT.test(text) && !/^(refs\/)?(heads|remotes)\//.test(text)),
);

export const major = wholeNumber('a major version', 0);

export function word(what: string, example: string): typeof workloadName {
  return textOf(what, `Write it without spaces, like ${example}.`, /^[^\s\p{C}-][^\s\p{C}]*$/u);
}

export const moduleSource = textOf(
  'a git or registry source without a ref',
  'Write it like git::https://gitlab.example.com/modules.git//db or registry.example.com/team/db/google. "version" is the pin.',
  /^[^\s{}]+$/,
  (source) => sourceKind(source) !== undefined && !/[?&]ref=/.test(source),
);

export const chart = textOf(
  'a chart',
  'Write runway-app, oci://registry.example.com/charts/NAME, or https://charts.example.com/NAME for a chart repository.',
  /^(runway-app|(oci|https?):\/\/[\w.:-]+(\/\w[\w.+~-]*)+)$/,
);

export const taggedImage = textOf(
  'an image',
  'Write it like registry.example.com/runway/reconciler:2.0.0.',
  /^\w[\w.:/@-]*$/,
);
