import type { Unprefixed } from "../text/prefix.ts";
import { type Fields, isFields, jsonFields, logfmtFields } from "./fields.ts";
import { type Level, levelOf } from "./level.ts";

/** What a logger says in one line. */
export interface Entry {
  readonly level?: Level;
  readonly message?: string;
  /** In milliseconds since 1970. A time with no zone is taken for local. */
  readonly time?: number;
  /** The other keys of a JSON or logfmt line. Only those lines have it. */
  readonly fields?: Fields;
}

/** The first key that has a usable value counts. */
const KEYS = {
  level: ["levelname", "level_name", "level", "log.level", "severity", "lvl", "loglevel", "@level"],
  message: ["msg", "message", "event", "@message"],
  time: ["time", "ts", "timestamp", "@timestamp", "asctime", "datetime", "t"],
};
const NAME = "TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|FATAL";
/** Python's default, `ERROR:app.db:message`, and uvicorn's, which pads the level. */
const LEVEL_FIRST = new RegExp(`^(${NAME}):(?:[\\w.]{1,80}:(?! )| {2,})`);
/** `INFO 2026-01-02 03:04:05,678 message`, as in Django's manual. The level and the time may have brackets. */
const LEVEL_BEFORE_TIME = new RegExp(
  `^\\[?(${NAME}) {0,4}\\]?[-|: ]{1,8}\\[?((\\d{4}-\\d\\d-\\d\\d[T ])?\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d{1,6})?(?:Z|[+-]\\d\\d:?\\d\\d)?)\\]?:? [-| ]{0,20}`,
);
/** What follows a time: `INFO message`, `[INFO] message` or `- app - INFO - message`. */
const LEVEL_AFTER_TIME = new RegExp(`^[-| ]{0,3}(?:[\\w.]{1,80} [-| ]{0,20})?\\[?(${NAME}) {0,4}\\]?:? [-| ]{0,20}`);
/** GitHub Actions' own times have seven decimals, and stand before the output of any program. */
const LOGGER_TIME = /(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,6})?(?:Z|[+-]\d\d:?\d\d)?(?=\]? $)/;

/** A number counts seconds, or thousandths, millionths or billionths of one: whichever gives a date of our age. */
function timeOf(value: unknown): number | undefined {
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  if (/^\d{4}-\d\d-\d\d[T ]\d/.test(`${value}`)) return Date.parse(`${value}`.replace(",", ".")) || undefined;
  const ms = [1e3, 1, 1e-3, 1e-6].map((unit) => Math.round(Number(value) * unit));
  return ms.find((time) => time >= 1e11 && time < 1e14);
}

function structured(all: Fields): Entry | undefined {
  const fields = { ...all };
  // ECS may nest its level.
  if (isFields(all.log) && levelOf(all.log.level)) {
    const { level, ...log } = all.log;
    Object.assign(fields, { "log.level": level, log });
  }
  function take<T>(keys: readonly string[], read: (value: unknown) => T | undefined): T | undefined {
    const key = keys.find((key) => read(fields[key]) !== undefined);
    if (key === undefined) return undefined;
    const value = read(fields[key]);
    delete fields[key];
    return value;
  }
  const level = take(KEYS.level, levelOf);
  const message = take(KEYS.message, (value) => (typeof value === "string" ? value : undefined));
  const time = take(KEYS.time, timeOf);
  // Data may have one of these keys by chance.
  if ([level, message, time].filter((part) => part !== undefined).length < 2) return undefined;
  return { ...(level && { level }), ...(message !== undefined && { message }), ...(time && { time }), fields };
}

function textual({ prefix, text }: Unprefixed): Entry | undefined {
  const first = LEVEL_BEFORE_TIME.exec(text);
  const [stamp, date] = first?.slice(2) ?? LOGGER_TIME.exec(prefix) ?? [];
  const [lead, name] = first ?? LEVEL_FIRST.exec(text) ?? (stamp ? LEVEL_AFTER_TIME.exec(text) : null) ?? [];
  const level = levelOf(name);
  const time = date && timeOf(stamp);
  return level && { level, message: text.slice(lead?.length), ...(time ? { time } : {}) };
}

/** Reads a JSON line, a logfmt line, or a line of text that has its level where loggers put it. */
export function entryOf(line: Unprefixed): Entry | undefined {
  const fields = jsonFields(line.text) ?? logfmtFields(line.text);
  return fields ? structured(fields) : textual(line);
}
