/** From the least to the most severe. */
export const LEVELS = ["trace", "debug", "info", "warn", "error", "fatal"] as const;
export type Level = (typeof LEVELS)[number];

const SPELLINGS: Record<Level, string> = {
  trace: "trace verbose silly",
  debug: "debug",
  info: "info information notice http",
  warn: "warn warning",
  error: "error err eror severe exception",
  fatal: "fatal critical crit panic dpanic alert emerg emergency",
};
const BY_NAME = new Map(LEVELS.flatMap((level) => SPELLINGS[level].split(" ").map((name) => [name, level] as const)));

export const ERROR_NAMES: readonly string[] = `${SPELLINGS.error} ${SPELLINGS.fatal}`.split(" ");

/** A level by name, or by the numbers of pino and bunyan: 10 is trace, and 60 is fatal. */
export function levelOf(value: unknown): Level | undefined {
  const text = typeof value === "string" || typeof value === "number" ? `${value}` : "";
  return /^[1-9]\d$/.test(text)
    ? LEVELS[Math.min(Number(text[0]), LEVELS.length) - 1]
    : BY_NAME.get(text.toLowerCase());
}

export const isAtLeast = (level: Level | undefined, least: Level): boolean =>
  level !== undefined && LEVELS.indexOf(level) >= LEVELS.indexOf(least);
