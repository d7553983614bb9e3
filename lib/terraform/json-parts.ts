/*
 * Where the parts of a JSON text begin and end, so that a part can be stored again with the bytes that it came with.
 * Parsers that keep positions take seconds for the state of a large fleet, and JSON.parse rounds large numbers.
 */

function trimmed(json: Buffer, start: number, end: number): Buffer {
  while (start < end && json.readUInt8(start) <= 0x20) start++;
  while (start < end && json.readUInt8(end - 1) <= 0x20) end--;
  return json.subarray(start, end);
}

/**
 * For each member of an object that is a list or an object itself, its parts: the items, or the keys and values in turn.
 * The text must be valid JSON.
 */
export function partsOfMembers(json: Buffer): Map<string, Buffer[]> {
  const members = new Map<string, Buffer[]>();
  let parts: Buffer[] = [];
  for (let at = 0, depth = 0, start = 0, { length } = json; at < length; at++) {
    const byte = json[at] ?? 0;
    if (byte <= 0x20) continue;
    if (byte === 0x22) {
      // A string, which ends at a quote that no backslash escapes. At the first level it may be a member's key.
      const opening = at;
      for (let next; (next = json[++at]) !== 0x22;) if (next === 0x5c) at++;
      if (depth === 1) start = opening;
    } else if (byte === 0x5b || byte === 0x7b) {
      // [ or {
      if (++depth !== 2) continue;
      members.set(JSON.parse(json.toString('utf8', start, json.lastIndexOf(0x3a, at))) as string, (parts = []));
      start = at + 1;
    } else if (byte === 0x5d || byte === 0x7d ? depth-- === 2 : depth === 2 && (byte === 0x2c || byte === 0x3a)) {
      // ] or }, or a comma or a colon between two parts
      const part = trimmed(json, start, at);
      if (part.length > 0) parts.push(part);
      start = at + 1;
    }
  }
  return members;
}
