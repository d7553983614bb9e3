import { createHash } from 'node:crypto';
import { REVISION_ID, workloadOfAddress } from '../terraform/addresses';

/*
 * Adding a workload adds files and changes none, so that two branches which each add one merge without a conflict.
 * So nothing that grows with the fleet is kept in the shared file.
 */

/** No workload's name starts with an underscore. */
const SHARED_FILE = '_shared.tf';

const BLOCK_START = /^[a-z]+( "[^"]*")* \{\}?$/;
const LOCAL_START = /^ {2}[\w-]+ += /;
const FLEET_IN_QUERY = /^( {4}fleet += )"\{\\"platform\\".*"$/m;
const WORKLOAD_REVISIONS = new RegExp(`^ {4}terraform_data\\.[\\w-]+__${REVISION_ID},\\n`, 'gm');
const LOOKUP = /\bdata\.gitlab_(user|group)\.directory_[\w-]+/g;

/** Windows' device names, Terraform's override files (which .gitignore often lists), and what may be too long. */
const UNSAFE_NAME = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|(^|_)override$|^.{101}/i;

function fileOfWorkload(name: string): string {
  if (!UNSAFE_NAME.test(name)) return `${name}.tf`;
  return `_${name.slice(0, 100)}-${createHash('sha256').update(name).digest('hex').slice(0, 8)}.tf`;
}

/** Cuts before each line that matches, unless it is somebody's text in a heredoc. */
function cutBefore(start: RegExp, hcl: string): string[] {
  const pieces: string[][] = [];
  let heredocEnd: string | undefined;
  for (const line of hcl.split('\n')) {
    if (pieces.length === 0 || (!heredocEnd && start.test(line))) pieces.push([]);
    pieces.at(-1)?.push(line);
    if (!heredocEnd) heredocEnd = /= <<-?(\w+)$/.exec(line)?.[1];
    else if (line.trim() === heredocEnd) heredocEnd = undefined;
  }
  return pieces.map((lines) => lines.join('\n').trimEnd()).filter(Boolean);
}

/** The top-level blocks. Each local value gets a block of its own, since it may be a workload's. */
export function blocksOf(hcl: string): string[] {
  return cutBefore(BLOCK_START, hcl).flatMap((block) => {
    const locals = /^locals \{\n( {2}.*)\n\}$/s.exec(block)?.[1];
    if (!locals) return block;
    return cutBefore(LOCAL_START, locals).map((local) => `locals {\n${local.replace(/ += /, ' = ')}\n}`);
  });
}

/** The address that a block declares or, for an import, a move or a removal, the one that it is about. */
function addressOf(block: string): string {
  const [kind = '', ...labels] = block.slice(0, block.indexOf(' {')).replaceAll('"', '').split(' ');
  if (kind === 'locals') return `local.${/^ {2}([\w-]+)/m.exec(block)?.[1]}`;
  if (labels.length === 0) return (/^ {2}to += (\S+)$/m.exec(block) ?? /^ {2}from += (\S+)$/m.exec(block))?.[1] ?? '';
  return (kind === 'resource' ? labels : [kind, ...labels]).join('.');
}

/** CDKTF lists resource types in the order of their first use, which another workload can change. */
function sortedByType(blocks: readonly string[]): string[] {
  const keyed = blocks.map((block) => {
    const [kind = '', type = ''] = block.split(/\s/, 2);
    return { block, kind, type };
  });
  const kinds = [...new Set(keyed.map(({ kind }) => kind))];
  return keyed
    .sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || Number(a.type > b.type) - Number(a.type < b.type))
    .map(({ block }) => block);
}

/** A stack's HCL as one file for each workload, and one for the rest, by file name. */
export function splitByWorkload(hcl: string): Map<string, string> {
  const files = new Map<string, string[]>([[SHARED_FILE, []]]);
  const lookups = new Map<string, string>();
  const add = (file: string, block: string): unknown => files.get(file)?.push(block) ?? files.set(file, [block]);

  for (const block of sortedByType(blocksOf(hcl))) {
    const address = addressOf(block);
    const workload = workloadOfAddress(address);
    if (workload) add(fileOfWorkload(workload), block);
    else if (address.match(LOOKUP)) lookups.set(address, block);
    // The guards' query repeats the whole fleet on one line, and the platform's revision waits for every workload's.
    else add(SHARED_FILE, block.replace(FLEET_IN_QUERY, '$1"(the resolved fleet)"').replace(WORKLOAD_REVISIONS, ''));
  }

  // A user or group is looked up once, for whoever names it first. Each file that uses the lookup ends with a copy.
  const unused = new Map(lookups);
  for (const blocks of files.values()) {
    for (const address of [...new Set(blocks.join('\n').match(LOOKUP))].sort()) {
      const lookup = lookups.get(address);
      if (lookup) blocks.push(lookup);
      unused.delete(address);
    }
  }
  for (const lookup of unused.values()) add(SHARED_FILE, lookup);
  const filled = [...files].filter(([, blocks]) => blocks.length > 0);
  return new Map(filled.map(([file, blocks]) => [file, `${blocks.join('\n\n')}\n`]));
}
