import { tokenVariable } from '../../lib/fleet/access';
import { HOME_VARIABLE } from '../../lib/fleet/fleet';
import { allowedHomeValues, initialHomeValue } from '../../lib/fleet/home-guard';
import { moveOf, projectLocations, STEPS } from '../../lib/fleet/move';
import { gitlabClients } from '../../lib/gitlab/client';
import { runMoveSteps } from '../../lib/migration/run';
import { workloadStatus } from '../../lib/migration/status';
import { unlockLiveHome } from '../../lib/migration/unlock';
import { RunwayError } from '../../lib/support/errors';
import { gitlabApi } from '../../sandbox/gitlab/api';
import { SandboxGitLab } from '../../sandbox/gitlab/instance';
import { fleetOf, instance } from '../support/inventory';
import { InvariantChecker } from './invariants';

export const PATH = 'platform/runway/deployments/web';
export const FENCE = 'runway-fence:web';
export const SECRET = 'hunter2-in-the-state';

export interface Declaration {
  readonly home: string;
  readonly from?: string;
}

/**
 * - `dies`: the process is gone before the request is sent.
 * - `refused`: GitLab answers 403 and does nothing.
 * - `lost`: it takes effect, and its reply never arrives.
 * - `outage`: the same for that request and the next seven, which is more than the client's retries.
 */
export type FaultKind = 'dies' | 'refused' | 'lost' | 'outage';
export interface Interruption {
  readonly at: number;
  readonly fault: FaultKind;
}

export function stateOf(serial: number, more: object = {}): Buffer {
  const resources = [{ mode: 'managed', type: 'x', name: 'y', instances: [{ attributes: { password: SECRET } }] }];
  return Buffer.from(JSON.stringify({ version: 4, serial, lineage: 'first', resources, ...more }));
}

const fleets = new Map();
function fleetFor({ home, from }: Declaration, entry: object, allow: string[]) {
  const key = JSON.stringify([home, from, entry, allow]);
  const instances = { canonical: instance('canonical'), dr: instance('dr'), ops: instance('ops') };
  const inventory = [{ name: 'web', project_id: 1, deploy_from: home, migrating_from: from, ...entry }];
  if (!fleets.has(key)) fleets.set(key, fleetOf({ platform: { instances }, inventory, allow }));
  return fleets.get(key);
}

/**
 * The workload `web` on the sandbox's GitLabs, reached without a socket, so that thousands of moves take seconds.
 * The steps, the client and the API are the real ones. Only the instance stacks are played by `provision`.
 */
export class MigrationHarness {
  readonly gitlabs = new Map(
    ['canonical', 'dr', 'ops'].map((name) => [name, new SandboxGitLab(name, `https://${name}.example.com`, 1, fail)]),
  );
  readonly checker = new InvariantChecker(this);
  readonly env: Record<string, string> = { RUNWAY_MIGRATION_WAIT_SECONDS: '10' };
  readonly requests: string[] = [];
  readonly logged: string[] = [];
  /** Runs before each request, and may return the reply instead. */
  onRequest?: (line: string) => { status: number } | undefined;
  onSleep?: () => void;
  declared!: Declaration;
  /** More keys for the workload's entry. */
  entry: object = {};
  allow: string[] = [];

  constructor(home = 'canonical') {
    for (const [name, { deployer }] of this.gitlabs) this.env[tokenVariable(name)] = deployer.secret;
    this.provision({ home });
  }

  get fleet() {
    return fleetFor(this.declared, this.entry, this.allow);
  }

  get move() {
    return moveOf(this.fleet.platform, this.fleet.workloads[0], this.allow);
  }

  project(name: string) {
    return this.gitlabs.get(name)!.project(PATH);
  }

  projects() {
    return [...this.gitlabs.values()].flatMap((gitlab) => gitlab.findProject(PATH) ?? []);
  }

  /** Each project's home variable. */
  homeVariables() {
    return Object.fromEntries(this.projects().map((p) => [p.gitlab.name, p.variable(HOME_VARIABLE)?.value]));
  }

  locks(name: string) {
    const states = [...this.project(name).states.values()];
    return Object.fromEntries(states.flatMap((state) => (state.lock ? [[state.name, state.lock.id]] : [])));
  }

  served(name: string, state: string) {
    return this.project(name).states.get(state)?.latest?.bytes;
  }

  /** What the instance stacks do, in their order, by the product's own rules. False if the home guard stops one. */
  provision(declared: Declaration): boolean {
    this.declared = declared;
    const [workload] = this.fleet.workloads;
    for (const [name, gitlab] of this.gitlabs) {
      const project = gitlab.findProject(PATH);
      const live = project?.variable(HOME_VARIABLE)?.value;
      const placement = workload.placements.find(({ instance }) => instance === name);
      if (!placement) {
        project?.variables.splice(0, Infinity, ...project.variables.filter(({ key }) => key !== HOME_VARIABLE));
        if (project) project.archived = true;
      } else if (live === undefined) {
        gitlab.addProject(PATH).setVariable(HOME_VARIABLE, initialHomeValue(workload, placement));
        gitlab.project(PATH).archived = false;
      } else if (!allowedHomeValues(workload).includes(live)) return false;
    }
    this.checker.note();
    return true;
  }

  /** `runway migration run`. */
  run(options: { retire?: string[]; steps?: any[]; interruption?: Interruption } = {}) {
    return this.process((given) => runMoveSteps(this.move, { ...given, ...options }), options.interruption);
  }

  /** The migration stack: a process for each step. */
  runStack(interruption?: Interruption) {
    return this.process(async (given) => {
      for (const step of STEPS) await runMoveSteps(this.move, { ...given, steps: [step] });
    }, interruption);
  }

  abort(interruption?: Interruption) {
    const locations = projectLocations(this.fleet.platform, this.fleet.workloads[0]);
    return this.process(({ clients }) => unlockLiveHome('web', locations, clients), interruption);
  }

  status() {
    return this.process(({ clients }) => workloadStatus(this.fleet.workloads[0], clients));
  }

  async moveTo(home: string) {
    this.provision({ home, from: this.declared.home });
    await this.run();
    this.provision({ home });
  }

  /** Does some work as one process would. If the process dies, nothing more of it runs, and the result is undefined. */
  process<T>(work: (given: any) => Promise<T>, interruption?: Interruption): Promise<any> {
    const { at = Infinity, fault } = interruption ?? {};
    let sent = 0;
    let inFlight: Promise<unknown> = Promise.resolve();
    return new Promise((resolve, reject) => {
      const transport = async (request) => {
        const index = sent++;
        if (fault === 'dies' && index >= at)
          return new Promise<never>(() => void inFlight.then(() => resolve(undefined)));
        const reply = inFlight.then(() => this.serve(request, fault === 'refused' && index === at));
        inFlight = reply.catch(reject);
        const lost = index >= at && index < at + ({ lost: 1, outage: 8 }[fault] ?? 0);
        if (!lost) return reply;
        await reply;
        throw Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
      };
      const sleep = async () => this.onSleep?.();
      const clients = gitlabClients(this.fleet.platform.instances, { env: this.env }, { transport, sleep });
      const context = { env: this.env, progress: (line) => this.logged.push(line) };
      work({ clients, context, sleep }).then(resolve, reject);
    });
  }

  private async serve({ method, url, headers, body = '' }, refused: boolean) {
    const name = url.hostname.split('.')[0];
    const line = `${name} ${method} ${url.pathname.replace(/^\/api(\/v4\/projects\/[^/]+)?/, '') || '/'}`;
    this.requests.push(line);
    const canned = refused ? { status: 403 } : this.onRequest?.(line);
    if (canned) return { headers: {}, body: Buffer.alloc(0), ...canned };

    const exchange: any = {
      model: this.gitlabs.get(name),
      body: Buffer.from(body),
      logged: { query: url.searchParams },
    };
    const response = await gitlabApi.fetch(new Request(url, { method, headers }), exchange);
    this.checker.check(line);
    const bytes = Buffer.from(await response.arrayBuffer());
    return { status: response.status, headers: Object.fromEntries(response.headers), body: bytes };
  }
}

function fail(error: unknown): never {
  throw error;
}

/** The error of work that may fail as the product means it to. Any other error is the test's. */
export function attempt(work: Promise<unknown>): Promise<RunwayError | undefined> {
  return work.then(
    () => undefined,
    (error) => (error instanceof RunwayError ? error : fail(error)),
  );
}
