import { z } from 'zod';
import { isBookkeeping } from './addresses';
import { classifyError, type StackError } from './errors';

/** The addresses that an apply reported as done. */
export type Applied = Record<'imported' | 'created' | 'updated' | 'destroyed', string[]>;

export function nothingApplied(): Applied {
  return { imported: [], created: [], updated: [], destroyed: [] };
}

const resource = z.object({ addr: z.string() });
const eventSchema = z.object({
  '@message': z.string(),
  type: z.string(),
  hook: z.object({ resource, action: z.string().optional() }).optional(),
  change: z.object({ resource, action: z.string(), importing: z.unknown().optional() }).optional(),
  diagnostic: z
    .object({
      severity: z.string(),
      detail: z.string().optional(),
      address: z.string().optional(),
      snippet: z.object({ context: z.string().nullish() }).optional(),
    })
    .optional(),
});
export type ApplyEvent = z.infer<typeof eventSchema>;

const VERBS: Readonly<Record<string, keyof Applied>> = { create: 'created', update: 'updated', delete: 'destroyed' };

function parseEvent(line: string): ApplyEvent | undefined {
  try {
    return eventSchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** A failed condition has no address, only its place in the JSON, such as `resource.TYPE.NAME.lifecycle`. */
function addressIn({ address, snippet }: NonNullable<ApplyEvent['diagnostic']>): string | undefined {
  return address ?? /^(?:resource\.|(?=data\.))((?:data\.)?\w+\.[\w-]+)/.exec(snippet?.context ?? '')?.[1];
}

/** What `terraform plan -json` or `apply -json` has reported so far. Its events name resources, and never hold their values. */
export class ApplyLog {
  readonly applied = nothingApplied();
  /** The resources that the plan changes, imports or moves. */
  readonly planned: string[] = [];
  #summarized = false;
  readonly #imports: string[] = [];
  readonly #errors: { readonly address?: string; readonly message: string }[] = [];
  readonly #unfinished = new Set<string>();

  /** Takes one line of output. It gives the event, if the line is one, and the text for a person to read. */
  read(line: string): { readonly event?: ApplyEvent; readonly text: string } {
    const event = parseEvent(line);
    if (!event) return { text: line };
    const { type, hook, change, diagnostic } = event;
    // A plan that fails halfway has a summary too, so only what follows the summary shows that it passed.
    if (this.#summarized && ['apply_start', 'change_summary'].includes(type)) {
      this.applied.imported.push(...this.#imports.splice(0));
    }
    if (type === 'change_summary') this.#summarized = true;
    if (type === 'planned_change' && change && change.action !== 'read' && !isBookkeeping(change.resource.addr)) {
      this.planned.push(change.resource.addr);
      if (change.importing) this.#imports.push(change.resource.addr);
    }
    if (hook && type.endsWith('_start')) this.#unfinished.add(hook.resource.addr);
    if (hook && type.endsWith('_complete')) this.#unfinished.delete(hook.resource.addr);
    const verb = type === 'apply_complete' && VERBS[hook?.action ?? ''];
    if (verb && hook && !isBookkeeping(hook.resource.addr)) this.applied[verb].push(hook.resource.addr);
    if (!diagnostic) return { event, text: event['@message'] };

    const address = addressIn(diagnostic);
    const text = [event['@message'], address && `  with ${address}`, diagnostic.detail].filter(Boolean).join('\n');
    if (diagnostic.severity === 'error') this.#errors.push({ address, message: text });
    return { event, text };
  }

  /** An error about a resource that has left the configuration has no address. It is one that started and never ended. */
  get errors(): StackError[] {
    const named = new Set(this.#errors.map(({ address }) => address));
    const unexplained = [...this.#unfinished].filter((address) => !named.has(address));
    return this.#errors.map(({ address, message }) => classifyError(message, address ? [address] : unexplained));
  }
}
