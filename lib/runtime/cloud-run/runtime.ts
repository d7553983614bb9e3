import { isDeepStrictEqual } from 'node:util';
import { repositoryImage, repositoryName, secretName, serviceName } from '../../fleet/service-names';
import type { ServiceManifest } from '../../generated/manifest';
import { Google, GoogleError } from '../../google/client';
import { GoogleRefusal } from '../../google/refusal';
import { isDenied, listVersions, newestEnabled } from '../../google/secrets';
import { mapConcurrently } from '../../support/concurrency';
import type { Env } from '../../support/context';
import { RunwayError } from '../../support/errors';
import { Wait } from '../../support/wait';
import {
  TrafficMovedError,
  type LiveRegion,
  type Note,
  type Origin,
  type Release,
  type ReleaseInputs,
  type Runtime,
  type SecretInUse,
  type Traffic,
} from '../runtime';
import { describeTraffic } from '../serving';
import { addServiceModule, regionsChangedBy, regionsInState, type RegionInputs } from './module';
import { notesIn, withNote } from './notes';
import { annotationsOf, revisionOf, shortName, templateLike, type Condition, type RevisionReply } from './revisions';
import { targetsFor, trafficOf, type Target } from './traffic';

const CHANGE = { limitSeconds: 600, firstPauseSeconds: 0.1, longestPauseSeconds: 5 };
/** An access token lasts an hour, and a rollout may take longer. */
const SIGN_IN_EVERY_MS = 30 * 60_000;
const REVISIONS_READ = 100;

interface ServiceReply {
  readonly uri?: string;
  readonly etag?: string;
  readonly reconciling?: boolean;
  readonly terminalCondition?: Condition;
  readonly latestReadyRevision?: string;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly template?: Pick<RevisionReply, 'labels' | 'annotations'>;
  readonly trafficStatuses?: readonly Target[];
}

const trafficIn = ({ trafficStatuses = [], latestReadyRevision }: ServiceReply): Traffic =>
  trafficOf(trafficStatuses, latestReadyRevision);

/** An environment's Cloud Run service, in each of its regions. It needs rights on those services, and on nothing wider. */
export class CloudRunRuntime implements Runtime {
  #client?: { readonly google: Google; readonly since: number };
  /** By region, as `read` last found them. */
  readonly #found = new Map<string, ServiceReply>();

  constructor(
    private readonly project: string,
    readonly service: ServiceManifest,
    private readonly env: Env,
  ) {}

  read(): Promise<LiveRegion[]> {
    return mapConcurrently(this.service.regions, async (region) => {
      const reply = await this.#settled(region);
      this.#found.set(region, reply);
      const path = `${this.#name(region)}/revisions`;
      const { revisions: latest = [] } =
        (await this.#google.find<{ revisions?: RevisionReply[] }>('run', `${path}?pageSize=${REVISIONS_READ}`)) ?? {};
      const traffic = trafficIn(reply);
      const older = Object.keys(traffic).filter((name) => !latest.some((each) => shortName(each.name) === name));
      const all = [...latest, ...(await mapConcurrently(older, (name) => this.#revision(region, name)))];
      const revisions = all.map((each) => revisionOf(each, region));
      return { region, url: reply.uri ?? '', traffic, revisions, notes: notesIn(reply.annotations) };
    });
  }

  async readTraffic(region: string): Promise<Traffic> {
    return trafficIn(await this.#settled(region));
  }

  async setTraffic(region: string, from: Traffic, to: Traffic): Promise<void> {
    const after = await this.#change(region, (reply) => {
      const traffic = trafficIn(reply);
      if (isDeepStrictEqual(traffic, to)) return undefined;
      if (isDeepStrictEqual(traffic, from)) return { traffic: targetsFor(to, reply.trafficStatuses ?? []) };
      throw new TrafficMovedError(
        `Somebody else has moved the traffic, and it is left there. ${describeTraffic({ region, traffic })}`,
      );
    });
    // While the latest revision is broken, the service reports that although the traffic has moved.
    if (isDeepStrictEqual(trafficIn(after), to)) return;
    const cause = after.terminalCondition?.message ?? 'Somebody else may have changed it at the same time.';
    throw new RunwayError(`Cloud Run did not move the traffic of ${this.#name(region)}: ${cause}`);
  }

  async addNote(region: string, note: Note): Promise<void> {
    await this.#change(region, ({ annotations }) => ({ annotations: withNote(annotations, note) }));
  }

  trafficCommand(region: string, revision: string): string {
    return `gcloud run services update-traffic ${this.service.id} --project=${this.project} --region=${region} --to-revisions=${revision}=100`;
  }

  repositoryIn(region: string): string {
    return repositoryImage(this.project, region, this.service.id);
  }

  async copyRevision(region: string, revision: string, origin: Origin): Promise<void> {
    const template = templateLike(
      await this.#revision(region, revision),
      `${this.repositoryIn(region)}@${origin.digest}`,
      origin,
    );
    await this.#change(region, (reply) =>
      isDeepStrictEqual(reply.template?.annotations, annotationsOf(origin))
        ? undefined
        : // Traffic that follows the latest revision would go to the new one at once.
          { template, traffic: targetsFor(trafficIn(reply), reply.trafficStatuses ?? []) },
    );
  }

  secretsOf({ secrets }: Release): Promise<SecretInUse[]> {
    return mapConcurrently(Object.entries(secrets), async ([name, version]) => {
      // The role on a secret goes with the secret.
      const versions = await listVersions(this.#google, secretName(this.project, `${this.service.id}_${name}`)).catch(
        (error: unknown) => {
          if (!isDenied(error)) throw error;
        },
      );
      const used = version === 'latest' ? versions?.[0] : versions?.find(({ number }) => String(number) === version);
      const next = newestEnabled(versions ?? []);
      const state = used ? (used.state.toLowerCase() as Lowercase<typeof used.state>) : 'unknown';
      return { name, version, state, next: next && next !== used ? String(next.number) : undefined };
    });
  }

  async findMissing(region: string, release: Release): Promise<string[]> {
    const { digest } = release;
    const versions = (await this.secretsOf(release))
      .filter(({ state }) => state !== 'enabled')
      .map(
        ({ name, version, state }) =>
          `Version ${version} of the secret ${name} is ${state === 'unknown' ? 'gone, or you may not see it' : state}.`,
      );
    const repository = repositoryName(this.project, region, this.service.id);
    // What follows a bare colon would be the name of a method.
    const path = `${repository}/dockerImages/app@${encodeURIComponent(digest)}`;
    const image = await this.#google.find('artifactRegistry', path);
    return [...versions, ...(image ? [] : [`Its image is no longer in ${this.repositoryIn(region)}.`])];
  }

  addModule(folder: string, release: ReleaseInputs | undefined): Promise<void> {
    const regions = [...this.#found].map(([region, reply]): [string, RegionInputs] => {
      const origin = release?.origins[region];
      const { labels = {}, annotations = {} } = origin
        ? { annotations: annotationsOf(origin) }
        : (reply.template ?? {});
      return [region, { labels, annotations, traffic: targetsFor(trafficIn(reply), reply.trafficStatuses ?? []) }];
    });
    const inputs = { ...release, regions: Object.fromEntries(regions), imports: true, frozen: !release };
    return addServiceModule(folder, this.project, this.service, inputs);
  }

  addPreviewModule(folder: string, release: Partial<ReleaseInputs>, state: Buffer | undefined): Promise<void> {
    return addServiceModule(folder, this.project, this.service, { ...release, regions: regionsInState(state) });
  }

  regionsChangedBy = regionsChangedBy;

  get #google(): Google {
    if (!this.#client || Date.now() - this.#client.since > SIGN_IN_EVERY_MS) {
      this.#client = { google: new Google(this.env), since: Date.now() };
    }
    return this.#client.google;
  }

  #name(region: string): string {
    return serviceName(this.project, region, this.service.id);
  }

  async #revision(region: string, name: string): Promise<RevisionReply> {
    const found = await this.#google.find<RevisionReply>('run', `${this.#name(region)}/revisions/${name}`);
    if (found) return found;
    throw new RunwayError(`The revision ${name} in ${region} has been deleted.`);
  }

  /**
   * The service once no change is under way, and its etag is not `formerEtag`. The operation would tell that too, but to
   * read one takes a role on the whole project. A job can start before the service exists, or before its grant works.
   */
  async #settled(region: string, formerEtag?: string): Promise<ServiceReply> {
    for (const wait = new Wait(CHANGE); ;) {
      const reply = await this.#google.find<ServiceReply>('run', this.#name(region)).catch((error: unknown) => {
        if (!isDenied(error)) throw error;
      });
      if (!reply) {
        throw new GoogleRefusal(
          `${this.#name(region)} does not exist, or these credentials may not read it. A person must be among the ` +
            "workload's `operators`. For a job, `runway deploy` restores the service and its grants.",
        );
      }
      if (!reply.reconciling && (formerEtag === undefined || reply.etag !== formerEtag)) return reply;
      if (!(await wait.pause()))
        throw new RunwayError(`Cloud Run has not finished a change to ${this.#name(region)} in 10 minutes.`);
    }
  }

  /** Sets the fields that `fieldsFor` gives, unless it gives none. After somebody else's write, it is asked again. */
  async #change(region: string, fieldsFor: (reply: ServiceReply) => object | undefined): Promise<ServiceReply> {
    for (const wait = new Wait({ ...CHANGE, limitSeconds: 60 }); ;) {
      const reply = await this.#settled(region);
      const fields = fieldsFor(reply);
      if (!fields) return reply;
      try {
        await this.#google.patch('run', `${this.#name(region)}?updateMask=${Object.keys(fields).join()}`, {
          ...fields,
          etag: reply.etag,
        });
        return await this.#settled(region, reply.etag);
      } catch (error) {
        if (!(error instanceof GoogleError && error.status === 409) || !(await wait.pause())) throw error;
      }
    }
  }
}
