/*
 * Where the parts of a JSON text begin and end, so that a part can be stored again with the bytes that it came with.
 * Parsers that keep positions take seconds for the state of a large fleet, and JSON.parse rounds large numbers.
 */

const [QUOTE, BACKSLASH, COMMA, COLON, SPACE] = Buffer.from('"\\,: ');
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}');

function trimmed(json: Buffer, start: number, end: number): Buffer {
  const isBlank = (at: number): boolean => (json[at] ?? Infinity) <= (SPACE ?? 0);
  while (start < end && isBlank(start)) start++;
  while (start < end && isBlank(end - 1)) end--;
  return json.subarray(start, end);
}

/** The items of a list, or the keys and values of an object in turn. The text must be valid JSON. */
export function jsonParts(json: Buffer): Buffer[] {
  const parts: Buffer[] = [];
  for (let at = 0, depth = 0, start = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      while (json[++at] !== QUOTE) if (json[at] === BACKSLASH) at++;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (depth++ === 0) start = at + 1;
    } else if (
      byte === CLOSE_LIST || byte === CLOSE_OBJECT ? --depth === 0 : depth === 1 && (byte === COMMA || byte === COLON)
    ) {
      parts.push(trimmed(json, start, at));
      start = at + 1;
    }
  }
  return parts.filter(({ length }) => length > 0);
}

/** The values of an object, by key. */
export function jsonMembers(json: Buffer): Map<string, Buffer> {
  const parts = jsonParts(json);
  return new Map(
    parts.flatMap((value, index) => (index % 2 ? [[JSON.parse(String(parts[index - 1])) as string, value]] : [])),
  );
}
