import { decode } from './encoding';
import { parseJson } from './json';
import { LIMITS, MAX_BYTES } from './limits';
import { Source, ParseError, type Document } from './source';
import { parseYaml } from './yaml';

export interface SourceFile {
  readonly path: string;
  readonly bytes: Uint8Array;
}

export interface ParsedFile {
  readonly source: Source;
  readonly documents: readonly Document[];
}

/** Invalid content does not throw. Its problems are recorded in `source.problems`. */
export function parseFile({ path, bytes }: SourceFile): ParsedFile {
  const tooLarge = bytes.length > MAX_BYTES;
  const { text, encoding, invalidAt } = decode(tooLarge ? new Uint8Array() : bytes);
  const source = new Source(path, text, encoding);
  try {
    if (tooLarge) throw new ParseError(0, `The file is over ${LIMITS.megabytes} MB.`, 'Split it into several files.');
    if (invalidAt !== undefined)
      throw new ParseError(invalidAt, 'This is not UTF-8, or UTF-16 with a byte order mark.', 'Save it as UTF-8.');
    const conflict = text.search(/^<{7} /m);
    if (conflict >= 0) throw new ParseError(conflict, 'This is a merge conflict marker.', 'Resolve the conflict.');
    return { source, documents: source.isJson ? parseJson(source) : parseYaml(source) };
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    const line = text.slice(text.lastIndexOf('\n', error.offset) + 1).split('\n', 1)[0];
    const hint = line?.includes('\u00A0') ? 'This line has a no-break space: replace it with an ordinary one. ' : '';
    source.report(error.offset, error.message, hint + error.fix);
    source.broken = true;
    return { source, documents: [] };
  }
}
