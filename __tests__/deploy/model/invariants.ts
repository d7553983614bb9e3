import { HOME_VARIABLE } from '../../../lib/fleet/fleet';
import type { SandboxProject } from '../../../sandbox/gitlab/project';
import type { Sandbox } from '../../../sandbox/sandbox';
import { declaredAccess, heldAccess } from './access';

const GROUP = 'platform/runway/deployments';
const RECONCILER = 'RUNWAY_RECONCILER_ACCOUNT';
const RUNTIME = 'RUNWAY_RUNTIME_ACCOUNT';

const namesItself = (project: SandboxProject) => project.variable(HOME_VARIABLE)?.value === project.gitlab.name;

const versionIn = (project: SandboxProject, environment: string): string | undefined =>
  JSON.parse(project.file(`${environment}/main.tf.json`) ?? '{}')['//']?.runway.reconciler.version;

/** Holds deploys to their guarantees by looking straight at the sandbox's data. It shares no code with the guards. */
export class Invariants {
  readonly violations = new Set<string>();
  /** By `workload/environment`, each state that has resources: its last home, and the accounts that it had. */
  private readonly inUse = new Map<string, { home: SandboxProject; accounts: string[]; googleProject?: string }>();
  /** By `workload/environment`, the versions that its jobs have passed. */
  private readonly passed = new Map<string, string[]>();
  /** By workload, the version that production's file on its home pinned when it was last looked at. */
  private readonly pinned = new Map<string, string | undefined>();
  /** Whether something was deleted by hand since the last deploy of everything. Only such a deploy makes it again. */
  hasLosses = false;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly inventory: () => any,
  ) {}

  private get projects(): SandboxProject[] {
    const all = [...this.sandbox.instances.values()].flatMap(({ projects }) => [...projects.values()]);
    return all.filter(({ path }) => path.startsWith(GROUP));
  }

  /** By project, such as `ops/web`: what its home variable says, or that it is archived. */
  get homeVariables(): Record<string, string | undefined> {
    return Object.fromEntries(
      this.projects.map((project) => [
        `${project.gitlab.name}/${project.name}`,
        project.archived ? '(archived)' : project.variable(HOME_VARIABLE)?.value,
      ]),
    );
  }

  /**
   * A deploy job on the workload's home makes resources, if it can sign in and take the lock. With `passes`, it also
   * records how the version in its file has fared.
   */
  runJob(workload: string, environment: string, passes?: boolean): void {
    const [home] = this.homesOf(workload);
    if (!home || home.states.get(environment)?.lock) return;
    const [key, accounts] = [`${workload}/${environment}`, this.accountsOf(home, environment)];
    if (!accounts.includes(RECONCILER)) return;
    const state = home.state(environment);
    const stored = { version: 4, serial: 0, lineage: workload, ...JSON.parse(String(state.latest?.bytes ?? '{}')) };
    const version = versionIn(home, environment);
    if (passes !== undefined && version) {
      const passed = [...(passes ? [version] : []), ...(this.passed.get(key) ?? [])];
      const record = { format: 1, status: passes ? 'passed' : 'failed', reconciler: { version, passed }, modules: {} };
      stored.outputs = { runway: { value: JSON.stringify(record), type: 'string' } };
      this.passed.set(key, passed);
    }
    const resources = [{ mode: 'managed', type: 'example', name: 'database', instances: [{ attributes: {} }] }];
    state.put(JSON.stringify({ ...stored, serial: stored.serial + 1, resources }));
    this.inUse.set(key, { home, accounts, googleProject: home.variable('RUNWAY_GOOGLE_PROJECT', environment)?.value });
  }

  /** Someone deletes a deployment project, or the Google project that a workload has to itself. */
  deleteByHand(workload: string, instance?: string): void {
    const project = this.projects.find(({ name, gitlab }) => name === workload && gitlab.name === instance);
    const googleProject = instance ? undefined : this.sandbox.google.projects.get(`own-${workload}-project`);
    if (!project && !googleProject) return;
    project?.gitlab.deleteProject(project);
    if (googleProject) googleProject.deleteRequested = true;
    for (const key of this.inUse.keys()) if (key.startsWith(`${workload}/`)) this.inUse.delete(key);
    this.hasLosses = true;
  }

  /** What must hold after every request. */
  check(): void {
    this.checkPromotions();
    for (const { name } of this.projects.filter(namesItself)) {
      if (this.homesOf(name).length > 1) this.violations.add(`Two projects of ${name} name themselves.`);
    }
    for (const [key, { home: last, accounts, googleProject }] of this.inUse) {
      const [workload, environment] = key.split('/') as [string, string];
      // Between the two writes of a cutover, no project names itself.
      const [home = last] = this.homesOf(workload);
      this.inUse.set(key, { home, accounts, googleProject });
      if (!home.states.get(environment)?.latest) this.violations.add(`The home of ${key} lacks its state.`);
      const left = this.accountsOf(home, environment);
      if (accounts.every((account) => left.includes(account))) continue;
      this.inUse.delete(key);
      if (
        ![`remove:${workload}`, `remove:${key}`, `google-project:${googleProject}`].some((each) => this.allows(each))
      ) {
        this.violations.add(`${key} has resources, and was removed without allow.`);
      }
    }
  }

  /** What must hold after any deploy of that inventory which exits 0 and leaves out no instance. */
  checkAccess(inventory: object): void {
    const [declared, held] = [declaredAccess(inventory), heldAccess(this.sandbox)];
    for (const grant of held) if (!declared.includes(grant)) this.violations.add(`Undeclared access: ${grant}`);
    if (this.hasLosses) return;
    for (const grant of declared) if (!held.includes(grant)) this.violations.add(`Missing access: ${grant}`);
  }

  /** What must hold once a deploy of everything has succeeded. */
  checkSettled(): void {
    const { inventory } = this.inventory();
    for (const { name, deploy_from: home } of inventory) {
      if (this.homesOf(name)[0]?.gitlab.name !== home) this.violations.add(`${name} does not deploy from ${home}.`);
    }
    for (const { name, gitlab } of this.projects.filter(({ archived }) => !archived)) {
      if (!inventory.some((entry) => entry.name === name)) this.violations.add(`${name} is left on ${gitlab.name}.`);
    }
  }

  /** Production goes to another version only once a job has passed with it, there or in staging. */
  private checkPromotions(): void {
    for (const { name, environments } of this.inventory().inventory) {
      const [home] = this.homesOf(name);
      const [before, now] = [this.pinned.get(name), home && versionIn(home, 'production')];
      this.pinned.set(name, now);
      if (!before || !now || before === now || environments?.staging?.enabled === false) continue;
      const hasPassed = ['staging', 'production'].some((each) => this.passed.get(`${name}/${each}`)?.includes(now));
      if (!hasPassed && !this.allows(`pin:${name}/production/reconciler@${now}`))
        this.violations.add(`Production of ${name} has got ${now}, which no job has passed.`);
    }
  }

  private allows(text: string): boolean {
    return this.inventory().allow.some((entry: string) => entry.replace(/#\d+$/, '') === text);
  }

  private homesOf(workload: string): SandboxProject[] {
    return this.projects.filter((project) => project.name === workload && namesItself(project));
  }

  /** The variables that name an account which the project's jobs can still use. */
  private accountsOf(project: SandboxProject, environment: string): string[] {
    if (project.archived || !project.variable(HOME_VARIABLE)) return [];
    const { accounts } = this.sandbox.google;
    return [RECONCILER, RUNTIME].filter((key) => accounts.has(project.variable(key, environment)?.value ?? ''));
  }
}
