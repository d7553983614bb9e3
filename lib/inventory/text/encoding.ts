import { decode as decodeBytes, getBOMEncoding } from 'whatwg-encoding';

/** How a file was saved, so that an edit can save it the same way. */
export interface Encoding {
  /** The encoding that its byte order mark names. A file without one is UTF-8. */
  readonly byteOrderMark: ReturnType<typeof getBOMEncoding>;
  readonly newline: string;
}

export interface Decoded {
  /** With `\n` for every line break, and no byte order mark. */
  readonly text: string;
  readonly encoding: Encoding;
  /** The offset of the first character that could not be read. */
  readonly invalidAt?: number;
}

function toBytes(text: string, { byteOrderMark }: Encoding): Buffer {
  if (!byteOrderMark) return Buffer.from(text);
  const bytes = Buffer.from(`\uFEFF${text}`, byteOrderMark === 'UTF-8' ? 'utf8' : 'utf16le');
  return byteOrderMark === 'UTF-16BE' ? bytes.swap16() : bytes;
}

export function decode(bytes: Uint8Array): Decoded {
  const raw = decodeBytes(bytes, 'UTF-8');
  const text = raw.replace(/\r\n?/g, '\n');
  const encoding = { byteOrderMark: getBOMEncoding(bytes), newline: /\r\n?|\n/.exec(raw)?.[0] ?? '\n' };
  // The decoder replaces what it cannot read, or drops it at the very end.
  const invalidAt = text.search(toBytes(raw, encoding).equals(bytes) ? /\0/ : /[\0\uFFFD]|$/);
  return invalidAt < 0 ? { text, encoding } : { text, encoding, invalidAt };
}

export function encode(text: string, encoding: Encoding): Buffer {
  return toBytes(text.replaceAll('\n', encoding.newline), encoding);
}
