// Reads the keys and values of a JSON line or a logfmt line.

export type Fields = Readonly<Record<string, unknown>>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const JSON_PAIR = /[{,] ?"([\w.@]{1,40})": ?(?:"([^"\\]{0,2000}(?:\\.[^"\\]{0,2000}){0,100})("|)|([\d.]{1,24}))/g;
const LOGFMT_PAIR = /([\w.@/-]+)=(?:"([^"\\]*(?:\\.[^"\\]*)*)"|([^\s"]*))(?: +|$)/gy;
const CUT_LENGTH = 1000;
/** Only this much of each end of a broken line is searched for pairs. */
const SALVAGED_LENGTH = 4000;
/** A pattern that runs over megabytes of escapes would overflow the stack. */
const LONGEST_LOGFMT = 64 * 1024;

function unquoted(text: string): string {
  try {
    return JSON.parse(`"${text}"`);
  } catch {
    return text;
  }
}

/** The pairs that can still be read in JSON that was cut. Of equal keys the first counts, as the likeliest outer one. */
function salvaged(text: string): Fields {
  const isShort = text.length <= 2 * SALVAGED_LENGTH;
  const parts = isShort ? [text] : [text.slice(0, SALVAGED_LENGTH), text.slice(-SALVAGED_LENGTH)];
  const pairs = parts
    .flatMap((part) => [...part.matchAll(JSON_PAIR)])
    .map(([, key, string = "", closing, number]) => [
      key,
      number ? Number(number) : unquoted(string) + (closing ? "" : "…"),
    ]);
  return Object.fromEntries(pairs.filter(([key], at) => pairs.findIndex(([other]) => other === key) === at));
}

export function jsonFields(text: string): Fields | undefined {
  if (!/^\{ ?"/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    // A short line that is no JSON was not cut by us, and is better shown as it is.
    return text.length >= CUT_LENGTH || text.endsWith("…") ? salvaged(text) : undefined;
  }
}

/** Only a line of nothing but pairs is logfmt. */
export function logfmtFields(text: string): Fields | undefined {
  if (!/^[\w.@]{1,40}=/.test(text)) return undefined;
  const pairs = [...text.slice(0, LONGEST_LOGFMT).matchAll(LOGFMT_PAIR)];
  const length = pairs.reduce((sum, [pair]) => sum + pair.length, 0);
  if (length < text.length && text.length < LONGEST_LOGFMT) return undefined;
  return Object.fromEntries(pairs.map(([, key, quoted, bare]) => [key, bare ?? unquoted(quoted as string)]));
}
