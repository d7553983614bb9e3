import { appendFileSync, mkdirSync } from 'node:fs';
import path from 'node:path';
import type { LogListener } from '../cdktf/tools';
import type { Context } from '../support/context';
import { messageOf } from '../support/errors';
import { count } from '../support/text';
import { workloadOfAddress } from '../terraform/addresses';

const READS_PER_LINE = 1000;
const WRITES = ['create', 'update', 'delete', 'replace'];

/** Terraform's log of one deploy. It goes to a file, and only the progress of each workload to the terminal. */
export class DeployLog {
  /** Relative to the project's folder. */
  readonly file = path.join('.runway', 'logs', `deploy-${new Date().toISOString().replace(/[:.]/g, '-')}.log`);
  #state: 'empty' | 'written' | 'unwritable' = 'empty';

  constructor(private readonly context: Context) {}

  get isWritten(): boolean {
    return this.#state === 'written';
  }

  /** The listener for one apply of a stack. */
  listenTo(stack: string): LogListener {
    const say = (text: string): void => this.context.progress(`${stack}: ${text}`);
    /** By workload, the resources that are planned and not yet applied. */
    const left = new Map<string, Map<string, string>>();
    let [reads, finished] = [0, 0];
    return (text, event) => {
      this.#write(`${stack}: ${text}\n`);
      const { type, change, hook } = event ?? {};
      const workload = workloadOfAddress((change ?? hook)?.resource.addr ?? '');
      if (type === 'refresh_complete' && ++reads % READS_PER_LINE === 0) say(`read ${count(reads, 'resource')}`);
      if (type === 'provision_progress' && !text.includes('Executing:')) say(text.replace(/^\S+ \(local-exec\): /, ''));
      if (type === 'change_summary' && finished === 0 && left.size > 0) say(`applying ${count(left.size, 'workload')}`);
      if (workload === undefined) return;
      if (type === 'planned_change' && change && WRITES.includes(change.action)) {
        left.set(workload, (left.get(workload) ?? new Map<string, string>()).set(change.resource.addr, change.action));
      }
      const open = left.get(workload);
      if (type !== 'apply_complete' || !hook || !open) return;
      if (open.get(hook.resource.addr) === 'replace') open.set(hook.resource.addr, 'half replaced');
      else if (open.delete(hook.resource.addr) && open.size === 0)
        say(`${workload} is done (${++finished} of ${left.size})`);
    };
  }

  #write(text: string): void {
    if (this.#state === 'unwritable') return;
    const file = path.join(this.context.cwd, this.file);
    try {
      if (this.#state === 'empty') {
        mkdirSync(path.dirname(file), { recursive: true });
        this.context.progress(`Terraform's log is in ${this.file}`);
      }
      appendFileSync(file, text, { mode: 0o600 });
      this.#state = 'written';
    } catch (error) {
      this.#state = 'unwritable';
      this.context.warn(`Terraform's log is not kept: ${messageOf(error)}.`);
    }
  }
}
