// Clock times, as they are shown and as they are asked for. All are local.

import type { Span } from "../streams/log/timeline.ts";
import { oneLine } from "../streams/text/clean.ts";

/** Bounds this close together are shown as one time. */
const EXACT_MS = 1000;
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AMOUNT =
  /(\d+(?:\.\d+)?|\ban?(?= )) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)(?![a-z]),? ?(?:and )?/g;
/** What people put around an amount: `-5m`, `the last 5 minutes`, `5 minutes ago`. */
const AROUND_AMOUNT = /^(?:-|(?:the )?(?:last|past) )| ago$/g;
/** No span is this many seconds long, so such a number is a Unix time. From the second on, it is in milliseconds. */
const UNIX = { seconds: 1e9, ms: 1e11 };
/** As in Python's `14:07:47,520`. */
const DECIMAL_COMMA = /(?<=:\d\d:\d\d),/;
const CLOCK = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(\.\d+)?)?$/;
const ISO = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|[+-]\d\d:?\d\d)?)?$/;

const padded = (value: number, digits = 2): string => String(value).padStart(digits, "0");
const dayOf = (date: Date): string => `${date.getFullYear()}-${padded(date.getMonth() + 1)}-${padded(date.getDate())}`;
const isSameDay = (a: number, b: number): boolean => dayOf(new Date(a)) === dayOf(new Date(b));

/** `10:42:07`, after its date unless that is the same as `beside`'s. */
export function clockWords(time: number, beside: number): string {
  const date = new Date(time);
  const clock = [date.getHours(), date.getMinutes(), date.getSeconds()].map((part) => padded(part)).join(":");
  return isSameDay(time, beside) ? clock : `${dayOf(date)} ${clock}`;
}

/** `10:42`, after its date unless that is today's. */
export const minuteWords = (time: number): string => clockWords(time, Date.now()).slice(0, -":00".length);

export const isExact = ({ from, to }: Span): boolean => to - from <= EXACT_MS;

/** One time, or the two between which it lies. The first has a date unless it is today's. */
export function spanWords(span: Span, now: number): string {
  const { from, to } = span;
  if (!Number.isFinite(from)) return `${clockWords(to, now)} or earlier`;
  return isExact(span) ? clockWords(to, now) : `${clockWords(from, now)} to ${clockWords(to, from)}`;
}

/** `undefined` if `text` is no amount of time. */
function spanMs(text: string): number | undefined {
  const amounts = text.replace(AROUND_AMOUNT, "").replace(/^(?=(?:second|minute|hour|day)$)/, "1 ");
  if (amounts === "" || amounts.replace(AMOUNT, "") !== "") return undefined;
  return [...amounts.matchAll(AMOUNT)].reduce(
    (ms, [, count = "", unit = ""]) =>
      ms + (count.startsWith("a") ? 1 : Number(count)) * Number(UNIT_MS[unit.charAt(0)]),
    0,
  );
}

function timeIn(text: string, now: number): number {
  if (/^\d+(?:\.\d+)?$/.test(text)) {
    const number = Number(text);
    return Math.round(number < UNIX.seconds ? now - number * 1000 : number < UNIX.ms ? number * 1000 : number);
  }
  const span = spanMs(text);
  if (span !== undefined) return now - span;
  const clock = CLOCK.exec(text)
    ?.slice(1)
    .map((part) => Number(part ?? 0));
  if (clock) {
    const [hours = 0, minutes, seconds, fraction = 0] = clock;
    const on = (date: Date): number => date.setHours(hours, minutes, seconds, Math.round(fraction * 1000));
    const [today, yesterday] = [new Date(now), new Date(now)];
    yesterday.setDate(today.getDate() - 1);
    return on(today) <= now ? on(today) : on(yesterday);
  }
  const [, day = "", time = "00:00", zone = ""] = ISO.exec(text) ?? [];
  // Date takes the 30th of February for a day in March.
  return new Date(day).toJSON()?.startsWith(day) ? Date.parse(`${day}T${time}${zone.toUpperCase()}`) : Number.NaN;
}

/** The moment that `given` names. A clock time is the latest such moment that is past. Throws, naming `what`. */
export function parseTime(given: string, now: number, what: string): number {
  const time = timeIn(given.trim().toLowerCase().replace(DECIMAL_COMMA, "."), now);
  const invalid = `Invalid ${what} "${oneLine(given, 60)}"`;
  if (Number.isNaN(time)) throw new Error(`${invalid}: use "90s", "5m", "2h", "10:42" or an ISO time.`);
  if (time > now) throw new Error(`${invalid}: that is in the future. It is now ${clockWords(now, Number.NaN)}.`);
  return Math.max(-1, time); // any earlier time means the same, and may be no date
}

/** The shortest text that `parseTime` reads as exactly `time`. */
export function exactWords(time: number, now: number): string {
  const clock = `${clockWords(time, time)}.${padded(time % 1000, 3)}`;
  return isSameDay(time, now) && timeIn(clock, now) === time ? clock : new Date(time).toISOString();
}
