/** The first lookbehind has each run of `$` and `%` tried once, from its start, which keeps the time linear. */
const MISREAD = /(?<![$%])(?:[$%]+(?=\{)|[$%]*(?:\r(?!\n)|Tf(?=Token\[)))|(?<=\d)e(?=\+289)/g;

/**
 * Text as a Terraform string that evaluates to exactly that text.
 *
 * Every string is a template, in JSON too. `$${` and `%%{` are Terraform's escapes, but it misreads them after another
 * `$` or `%`, and stops reading them after a lone carriage return, so those become expressions instead. So does a part
 * of whatever CDKTF would take for its own string or number token.
 */
export function escapeTemplate(text: string): string {
  return text.replace(MISREAD, (found) =>
    found === '$' || found === '%' ? found + found : `\${${JSON.stringify(found)}}`,
  );
}

/**
 * The same, for a string that passes through CDKTF. Its search for number tokens takes quadratic time in a run of
 * digits, dots and dashes, so an empty expression breaks up a long one.
 */
export function literal(text: string): string {
  return escapeTemplate(text).replace(/[-+|.\d]{256}/g, (run) => `${run}\${""}`);
}
