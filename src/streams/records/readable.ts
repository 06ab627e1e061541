import { stripControls } from "../text/clean.ts";
import { splitPrefix } from "../text/prefix.ts";
import { type Entry, entryOf } from "./entry.ts";
import { isFields } from "./fields.ts";

const MAX_DEPTH = 4;
const STACK_KEY = /(?:^|\.)(?:stack(?:_?trace)?|exception|exc_info|traceback)$/i;
const REASON_KEY = /^(?:err|error|exc|exception|reason|cause|details?)(?![a-z])/;
const ID_KEY = /[._]id$|I[dD]$/;
/** These are the same on every line, so they go last, where a narrow view cuts them off. */
const CONSTANT_KEY = /^(?:pid|hostname|v|ecs\.version)$/;

type Pair = readonly [key: string, value: unknown];

function flattened([key, value]: Pair, depth = 0): Pair[] {
  if (typeof value !== "object" || value === null) return [[key, value]];
  if (depth === MAX_DEPTH) return [[key, "…"]];
  if (!isFields(value) && Object.values(value).every((item) => typeof item !== "object")) return [[key, value]];
  return Object.entries(value).flatMap(([inner, item]) => flattened([`${key}.${inner}`, item], depth + 1));
}

const isStack = ([key, value]: Pair): boolean =>
  typeof value === "string" && STACK_KEY.test(key) && value.includes("\n");

const spelled = ([key, value]: Pair): string =>
  `${key}=${typeof value === "string" && /^[^\s"]+$/.test(value) ? value : JSON.stringify(value)}`;

/** Decoding has turned escapes back into control characters. */
const cleanLinesOf = (text: string): string[] =>
  text.split(/\r?\n|\r/).map((line) => stripControls(line).toWellFormed());

/** `time LEVEL message key=value`, in local time, and then the lines of its stack and of any other long text. */
export function entryLines({ time, level, message = "", fields = {} }: Entry): [string, ...string[]] {
  const pairs = Object.entries(fields).flatMap((pair) => flattened(pair));
  const [first, ...more] = cleanLinesOf(message);
  const below = [...more, ...pairs.filter(isStack).flatMap(([, value]) => cleanLinesOf(value as string))];
  // An error's type and message are in its stack.
  const isInStack = ([key, value]: Pair): boolean =>
    /\.(?:type|name|message)$/.test(key) && typeof value === "string" && below[0]?.includes(value) === true;
  const others = pairs
    .filter((pair) => !isStack(pair) && !isInStack(pair))
    .sort(([a], [b]) => Number(CONSTANT_KEY.test(a)) - Number(CONSTANT_KEY.test(b)));
  const clock = time && new Date(time).toTimeString().slice(0, 8);
  const rest = cleanLinesOf(others.map(spelled).join(" ")).join(" ");
  const head = [clock, level?.toUpperCase(), first, rest].filter(Boolean).join(" ");
  return [head, ...below.filter((line) => line.trim() !== "").map((line) => `  ${line}`)];
}

/** What an entry says, without the ids and figures that differ from one occurrence to the next. */
export function gistOf({ level, message, fields = {} }: Entry): string {
  const reasons = Object.entries(fields).filter(([key]) => REASON_KEY.test(key));
  return [
    level,
    message,
    ...reasons
      .flatMap((pair) => flattened(pair))
      .filter((pair) => !isStack(pair) && !ID_KEY.test(pair[0]))
      .map(spelled),
  ].join(" ");
}

/** A line as a person would want to read it. Any but a JSON or logfmt line stays as it is. */
export function readable(line: string): [string, ...string[]] {
  const parts = splitPrefix(line);
  const entry = entryOf(parts);
  if (!entry?.fields) return [line];
  const [head, ...below] = entryLines(entry);
  return [parts.prefix + head, ...below];
}
