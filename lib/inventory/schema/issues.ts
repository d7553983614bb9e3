import type { z } from 'zod';
import { maskRefused } from '../../fleet/credentials';
import { entryOf, isMap, RawScalar, valueAt } from '../../fleet/data';
import type { RuleViolation, Path } from '../../fleet/problems';
import { suggest } from '../../fleet/suggest';

type Issue = z.core.$ZodIssue;

const LONGEST_QUOTE = 60;

function quoted(value: unknown): string {
  if (value === null) return 'empty';
  if (Array.isArray(value)) return 'a list';
  if (isMap(value)) return 'a map';
  const text =
    value instanceof RawScalar ? value.text : JSON.stringify(typeof value === 'string' ? maskRefused(value) : value);
  // A character that can't be seen, or looks like another, is often the cause of the error.
  const visible = text.replace(/[\p{C}\p{Z}\p{M}]/gu, (c) =>
    c === ' ' ? c : `\\u{${c.codePointAt(0)?.toString(16)}}`,
  );
  return visible.length > LONGEST_QUOTE ? `${visible.slice(0, LONGEST_QUOTE)}…` : visible;
}

/** Keys that people bring from GitLab's own Runway, and what takes their place here. */
const RUNWAY_KEYS: Readonly<Record<string, string>> = {
  runway_service_id: 'Write it as the workload\'s "name". Jobs get that as RUNWAY_SERVICE_ID.',
  gcp_project_group:
    'Write "tenant: NAME" on the workload, and set tenants.NAME.environments.ENVIRONMENT.google_project.',
  gcp_project_groups:
    'Write each group under "tenants", with environments.ENVIRONMENT.google_project. Those Google projects must exist.',
  exclude_name_suffix: 'Remove it. A deployment project has exactly the workload\'s "name", with no suffix.',
  networks: 'Remove it. The provisioner makes no networks: deploy one from a Terraform module, under "modules".',
};

/** Keys of Runway's service manifests that `service` lacks, and what takes their place. */
const MANIFEST_KEYS: Readonly<Record<string, string>> = {
  spec: 'Write its keys directly under "service".',
  regions: 'Move it out of "service", to stand beside it.',
  image: "Remove it. The service project's trigger brings the image.",
  metadata: 'Remove it. The workload has a "name", and its owners are its "members", "groups" and "tenant".',
  load_balancing: 'Deploy a load balancer under "modules", and give it { $output: service.names }.',
  network_policies: 'Deploy a load balancer with a Cloud Armor policy under "modules".',
  observability:
    "Remove it. No collector runs beside the container: send metrics from the service, or use Cloud Run's own.",
  traffic_rollout_percentages: 'Write it as "rollout_traffic_percentages".',
  // Those that Kubernetes has.
  readiness_probe: 'Write it as "startup_probe": a revision gets traffic only after that has passed.',
  // And those that gcloud has as flags.
  port: 'Write it as service.container_port.',
  cpu: 'Write it as service.resources.limits.cpu.',
  memory: 'Write it as service.resources.limits.memory.',
  min_instances: 'Write it as service.scalability.min_instances.',
  max_instances: 'Write it as service.scalability.max_instances.',
};

function snakeCase(key: string): string {
  return key.replace(/(?<=[a-z])(?=[A-Z])|-/g, '_').toLowerCase();
}

function unknownKey(path: Path, key: string, known: string[]): RuleViolation {
  const fix = /handler/i.test(key)
    ? 'Remove it. Only platform.instances.<name>.lifecycle_handler names a handler.'
    : (entryOf(path.includes('service') ? { ...RUNWAY_KEYS, ...MANIFEST_KEYS } : RUNWAY_KEYS, snakeCase(key)) ??
      suggest(key, known));
  return { path: [...path, key], atKey: true, cause: `${quoted(key)} is not a key here.`, fix };
}

/** The alternative that the user evidently meant: the only one whose kind of value, and `type` if it has one, fits. */
function intendedAlternative(alternatives: Issue[][]): Issue[] | undefined {
  const isWrongType = ({ code, path }: Issue): boolean =>
    path.length === 0 ? code === 'invalid_type' : code === 'invalid_value' && path.join() === 'type';
  const fitting = alternatives.filter((issues) => !issues.some(isWrongType));
  return fitting.length === 1 ? fitting[0] : undefined;
}

/** The values that `type` may have, if it is `type` that rules out every alternative. */
function typeChoices(alternatives: Issue[][]): string[] | undefined {
  const choices = alternatives.map((issues) =>
    issues.flatMap((issue) => (issue.code === 'invalid_value' && issue.path.join() === 'type' ? issue.values : [])),
  );
  return choices.length > 0 && choices.every(({ length }) => length > 0) ? choices.flat().map(String) : undefined;
}

/** Turns zod's issues into messages. See `expected` for what their messages hold. */
export function violationsOf(issues: readonly Issue[], root: unknown, base: Path = []): RuleViolation[] {
  return issues.flatMap((issue): RuleViolation[] => {
    const path = [...base, ...(issue.path as Path)];
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((key) => unknownKey(path, key, issue.message.split('\n')));

    const meant = issue.code === 'invalid_union' && intendedAlternative(issue.errors);
    if (meant) return violationsOf(meant, root, path);

    const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
    const [what = '', fix = ''] = message.split('\n');
    const last = path.at(-1);
    if (issue.code === 'invalid_key') return [{ path, atKey: true, cause: `${quoted(last)} is not ${what}.`, fix }];

    const types = issue.code === 'invalid_union' && typeChoices(issue.errors);
    if (types) {
      const at = [...path, 'type'];
      const type = valueAt(root, at);
      const cause = type === undefined ? '"type" is missing.' : `"type" is ${quoted(type)}, which is not ${what}.`;
      return [{ path: at, cause, fix: typeof type === 'string' ? `${suggest(type, types)} ${fix}` : fix }];
    }

    const subject = typeof last === 'number' ? `Item ${last + 1} of "${path.at(-2)}"` : quoted(last);
    const value = valueAt(root, path);
    if (value === undefined) return [{ path, cause: `${subject} is missing.`, fix: `Add it, as ${what}. ${fix}` }];
    const isChoice = issue.code === 'invalid_value' && typeof value === 'string';
    const cause = `${subject} is ${quoted(value)}, which is not ${what}.`;
    return [{ path, cause, fix: isChoice ? suggest(value, issue.values.map(String)) : fix }];
  });
}
