import type { LoggedRequest } from '../../sandbox/traffic';
import { instance } from '../support/inventory';
import { createWorld, type Result, type World } from '../support/world';

/** Going from either to the other grants and revokes, in GitLab and in Google. So a case starts where the last ended. */
const SIDES = [
  { member: 'alice', open: 'blue' },
  { member: 'bob', open: 'green' },
];
type Side = (typeof SIDES)[number];
const otherThan = (side: Side) => SIDES.find((each) => each !== side)!;

const STATE_PROJECT = 'platform/runway/provisioner';

const inventoryOf = ({ member, open }: Side) => ({
  platform: {
    state: { type: 'gitlab', instance: 'canonical', project: STATE_PROJECT },
    instances: { canonical: instance('gitlab') },
    environments: SIDES.map(({ open: name }) => ({ name, google_project: `runway-${name}` })),
  },
  inventory: [
    {
      name: 'web',
      project_id: 101,
      members: [member],
      regions: ['us-east1'],
      service: {},
      environments: { [open]: { service: { public: true } } },
    },
  ],
});

export interface Case {
  readonly request: string;
  readonly fault: 'SIGKILL' | 'SIGINT' | 'SIGTERM' | 'cut-off';
  readonly ending: 'repeat' | 'revert';
}

/** A deployed fleet in a world of its own, which plays one case after another. */
export class Lane {
  /** The requests of an undisturbed `runway deploy --changed`. */
  requests: string[] = [];
  private deployed = SIDES[0];
  /** Everything that anyone may do after an undisturbed deploy of each side. */
  private readonly declared = new Map<Side, string[]>();

  private constructor(readonly world: World) {}

  static async create(): Promise<Lane> {
    return new Lane(await createWorld(inventoryOf(SIDES[0])));
  }

  async deployBothSides(): Promise<void> {
    const { world, declared } = this;
    for (const side of SIDES) {
      await world.setInventory(inventoryOf((this.deployed = side)));
      world.sandbox.traffic.reset();
      await this.deploy().ok();
      declared.set(side, this.access());
    }
    for (const side of SIDES) {
      const own = declared.get(side)!.filter((each) => !declared.get(otherThan(side))!.includes(each));
      expect(own).toHaveLength(2);
      expect(own).toContain(`${side.member} is 40 of platform/runway/deployments/web`);
      expect(own.join()).toContain(`allUsers is roles/run.invoker of projects/runway-${side.open}/`);
    }
    this.requests = world.sandbox.traffic.log
      .filter(({ service }) => service !== 'proxy')
      .map(this.namer(this.deployed))
      // Only a slow apply writes the state a third time.
      .filter((name) => !/^POST .*\/state\/canonical #[^12]/.test(name))
      .sort();
  }

  async play(each: Case): Promise<void> {
    const target = otherThan(this.deployed);
    const { hit, ...disturbed } = await this.deployDisturbed(each, target);
    const [left, lock] = [this.access(), this.lock()];

    if (each.ending === 'repeat') this.deployed = target;
    await this.world.setInventory(inventoryOf(this.deployed));
    await this.follow(disturbed);
    const next = await this.deploy();
    if (next.exitCode !== 0) {
      expect(next.output).toContain('runway unlock');
      await this.follow(next);
      await this.deploy().ok();
    }
    expect([this.access(), this.lock()]).toEqual([this.declared.get(this.deployed), undefined]);

    if (!hit) throw new Error(`The deploy never made that request:\n${disturbed.output}`);
    if (disturbed.exitCode === 0) expect(left).toEqual(this.declared.get(target));
    if (each.fault === 'SIGINT' || each.fault === 'SIGTERM') expect(lock).toBeUndefined();
    // Only a kill may leave a lock that its own output does not explain.
    if (each.fault !== 'SIGKILL') expect(next).toMatchObject({ exitCode: 0 });
  }

  private deploy() {
    return this.world.runway(['deploy', '--changed']);
  }

  private lock() {
    return this.world.gitlab('canonical').project(STATE_PROJECT).state('canonical').lock;
  }

  private access(): string[] {
    const { projects, accounts, secrets, repositories, services } = this.world.sandbox.google;
    const inGoogle = [projects, accounts, secrets, repositories, services].flatMap((kind) =>
      [...kind].flatMap(([name, { policy }]) =>
        policy.bindings.flatMap(({ role, members }) => members.map((member) => `${member} is ${role} of ${name}`)),
      ),
    );
    const inGitLab = [...this.world.gitlab('canonical').projects.values()].flatMap((project) => [
      ...[...project.members].map(([{ username }, level]) => `${username} is ${level} of ${project.path}`),
      ...[...project.shares].map(([group, level]) => `${group.path} is ${level} of ${project.path}`),
      ...[...project.allowList].map((caller) => `${caller.path} may call ${project.path}`),
    ]);
    return [...inGoogle, ...inGitLab].sort();
  }

  /** Names each request of a deploy to `target` in a way that depends neither on the side nor on Terraform's order. */
  private namer(target: Side): (request: LoggedRequest) => string {
    const seen = new Map<string, number>();
    const byRole = (path: string, { member, open }: Side, role: string) =>
      path
        .replaceAll(open, role)
        .replace(new RegExp(`/${this.world.gitlab('canonical').addUser(member).id}$`), `/${role}`);
    return ({ method, path }) => {
      const general = byRole(byRole(path, target, 'granted'), otherThan(target), 'revoked');
      const name = `${method} ${general.replace(/(web|granted|revoked)-[a-z0-9]{8}\b/g, '$1')}`;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      return `${name} #${seen.get(name)}`;
    };
  }

  /** The fault comes when the request has had its effect, and has no reply yet. */
  private async deployDisturbed({ request, fault }: Case, target: Side) {
    const { traffic } = this.world.sandbox;
    await this.world.setInventory(inventoryOf(target));
    const nameOf = this.namer(target);
    let hit: LoggedRequest | undefined;
    const running = this.deploy();
    traffic.before((each) => {
      if (!hit && nameOf(each) === request) hit = each;
      // After a 502, a 503 or a closed connection, Google's provider would try again for minutes.
      return hit && fault === 'cut-off' ? { reply: 504, takeEffect: each === hit } : undefined;
    });
    traffic.after((each) => each === hit && fault !== 'cut-off' && process.kill(-running.pid, fault));
    const result = await running;
    traffic.reset();
    return { ...result, hit };
  }

  /** Runs the commands that a deploy printed, as the person on call would. */
  private async follow({ output }: Result): Promise<void> {
    for (const command of new Set(output.match(/runway unlock .*$/gm))) {
      // The lock is gone already if only the reply to its release was lost.
      const expected = this.lock() ? { exitCode: 0 } : { stderr: expect.stringContaining('has no lock with the ID') };
      expect(await this.world.run(['sh', '-c', command])).toMatchObject(expected);
    }
  }
}
