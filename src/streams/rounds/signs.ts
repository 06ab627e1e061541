import { anyOf as anyOfWith, PASSED_TEST } from "../digest/rules.ts";
import { isTrouble } from "../digest/trouble.ts";
import { entryOf } from "../records/entry.ts";
import { isAtLeast, type Level } from "../records/level.ts";
import { messageIn, splitPrefix } from "../text/prefix.ts";
import { type Counts, countsIn } from "./counts.ts";
import { type Request, requestIn } from "./pages.ts";

/** What one line says about its round. `idle` is set if it also says that the command waits for changes. */
export type RoundSign = { readonly idle?: boolean } & ({ readonly kind: Plain } | Counts | Request | Trouble);

interface Trouble {
  readonly kind: "trouble";
  /** It is a compiler's. */
  readonly diagnostic: boolean;
  /** It is a compiler's or a test runner's. */
  readonly reported: boolean;
  /** It is that, or an exception. */
  readonly grave: boolean;
  /** Python could not parse one of the program's files. */
  readonly isUnparsed?: boolean;
  /** It is any of those, or an entry that a logger marks as an error. */
  readonly isError: boolean;
}

type Plain = "idle" | "test" | (typeof PHRASES)[number][0];
export type SignKind = RoundSign["kind"];

/** Signs are short, and this bounds the work for a line. */
export const LONGEST_SIGN = 300;

const anyOf = (...patterns: RegExp[]): RegExp => anyOfWith("i", ...patterns);

/** Tests are indented. At the margin, these mark a step of a build. */
const STEP_MARK = /^\s*[✓✔√○]/;
const TEST = anyOf(
  /^\s{2,}[✓✔√○↓]|^\s*[✓✔√].*\([\d.]+ ?m?s\)$|\(\d+ tests?\b[^)]*\)(?: [\d.]+m?s)?$/,
  /^\W*(?:running|collected) \d+ (?:tests?|items?)\b|^\W*test session starts|^\s*RUNS |^\s*console\.\w+$|^std(?:out|err) \| /,
  /^\s*(?:DEV|RUN) {2}v\d/,
);
const IDLE = anyOf(
  /\b(?:watching|waiting)(?: \w+){0,2} for (?:\w+ ){0,2}(?:changes?|modifications?|updates)\b/,
  /\b(?:restarting|rerun\w*) on (?:file )?changes?\b|^watching\W*$/,
  /^(?:watch usage\b|press \S+ (?:\+ enter )?to )/,
);
const ERROR_AS_NAME = /\berrors?(?=[./_-]\w)/g;
const REPORTED = /\bFAIL(?:ED)?\b|^\s*(?:[✗✘✕✖×]|not ok\b)|\d\)?:?(?: -)? +(?:fatal )?error\b/;
const DIAGNOSTIC = anyOf(
  /\.[a-z]\w*[:(]\d[\d,:]*\)?:?(?: -)? +(?:fatal )?error\b|^error(?:\[\w+\]| [A-Z]+\d+):|^error in \S*[./]|^✘ \[error\]/,
  /^\s*⨯ +\.{0,2}\/\S+$|\b(?:(?:pre-)?transform (?:error|failed)|failed to (?:resolve|parse) (?:import|source))\b/,
  /^\s*module not found:|^\s*parsing .{0,30}(?:source|code) failed|^\s+plugin: \S+$/,
);
const ERROR_LEVEL = /\b(?:ERROR|FATAL|CRITICAL)\b|\[error\]|\blevel"?[=:] ?"?(?:error|fatal)/;
/** A compiler's or a linter's finding, which need not say "error". */
const FINDING =
  /^\S+\.[a-z]\w*:\d+:\d+: (?!\s|In |.*\b(?:warn|note|info|hint|remark|deprecat))|^\s*(?:syntax|parse) error\b/i;
/** How Python words a syntax error when it is logged. */
const UNPARSED = /\(\S+\.py, line \d+\)$/;
const GRAVE = anyOf(
  /^(?:[\w.$]*(?:error|exception)(?: \[\w+\])?:|error in |traceback\b|exception in\b)/,
  /\b(?:fatal|panic(?:ked)?|uncaught|unhandled|crashed|segmentation fault|out of memory|(?:server|syntax|transform) error)\b/,
);

const NOT_OURS = /\b(?:not|stopped|longer|already|debugger|inspector)\b/;
const SERVES = /(?:listening|running|serving|started|ready|available|starting(?: \w+){0,2} server)(?: \w+){0,2}:?/;
/** A port, alone or after a host. A time of day is neither. */
const ADDRESS = /(?:on|at):? (?:.*(?:\bport\W{0,3}\d|(?:[a-z\]*]|\.\d+|::):\d{2,5}\b(?!:))|:\d{2,5}\b)|on \d{4,5}\W*$/;

/** A check that fails a run whose tests all pass. */
const GATE =
  /[Cc]overage\b.*\b(?:not (?:met|meet|reached)|is (?:less than|below)|below the)\b|\bcaught [1-9]\d* unhandled|^Unhandled (?:Errors?|Rejections?)\W*$/;

/** Phrases at or near the start of what a line says. The first that matches counts. */
const PHRASES = [
  [
    "failed",
    anyOf(
      /^(?:\S+ ){0,3}(?:(?:found|with) [1-9]\d* (?:\w+ )?|(?:compiled|finished) with )errors?\b/,
      /^(?:\w+:? ){0,2}(?:(?:re)?build|compilation|type[ -]?check(?:ing)?|tests?(?: run)?) (?:failed|failure)\b/,
      /^failed to (?:compile|build)\b|\*\*\* .*\berror \d+$|^error: could not compile\b/,
    ),
  ],
  [
    "died",
    anyOf(
      /^(?:\S+ ){0,3}(?:exited(?: with)?|exit)(?: code| status)?:? [1-9]\d*\W*$|^(?:app|process|server) crashed\b/,
      /^(?!error: )(?:\w+:? ){0,2}command (?:failed|failure)\b|^failed running\b|^node\.js v[\d.]+$/,
      /^(?:panic: |fatal error: |segmentation fault)|\bstartup failed\b|\bfailed to boot\b/,
    ),
  ],
  [
    "exited",
    anyOf(
      /^(?:\S+ ){0,3}(?:exited(?: with)?|exit)(?: code| status)?:? 0\W*$/,
      /^(?:clean exit|completed running|command (?:was successful|succeeded))\b/,
    ),
  ],
  ["testsFailed", new RegExp(`^FAIL(?:\\t|$)|${GATE.source}`)],
  [
    "page",
    /^compil(?:ing|ed) \/(?:[\w[\]()/.-]*[\w\]/])?(?<!\.[a-z]{1,4})(?: ?\.\.\.| \(.*\)\W*| in [\d.]+ ?m?s\b.*)$/i,
  ],
  ["package", /^ok\s+\S+\s+(?:[\d.]+s|\(cached\))/],
  ["tested", /^(?:(?:all (?:\d+ )?)?(?:test|check|spec)s? passed\W*$|(?:OK|PASS|SUCCESS)(?: \(.*\))?$)/i],
  [
    "built",
    anyOf(
      /^(?:\S+ ){0,3}(?:compiled|built|bundled) (?:successfully|with (?:\d+ )?warnings?)\b|^successfully (?:compiled|built)\b(?!:? 0 )/,
      /^(?:\w+\W+){0,2}(?:build|compilation) (?:success(?:ful)?|succeeded|ok$|passed$)\b/,
      /^(?:success: )?(?:found (?:0|no) (?:errors|issues|problems)|(?:0|no) (?:errors|issues|problems)(?: found\b|\W*$|(?:,| and) \d+ warnings?\b))/,
      /^compiled \S+ to \S+$/,
    ),
  ],
  ["rebuilt", /^(?:re)?(?:compiled|built|bundled)\b.* in [\d.]+ ?m?s\b/i],
  [
    "done",
    anyOf(
      /^(?:re)?(?:build|compilation) (?:finished|completed?|done)\b/,
      /^(?:done|finished|completed?|created|total|wrote(?! 0))\b.* (?:in|after) (?:\d+m )?[\d.]+ ?(?:m?s|seconds?)(?: \(\S+\))?\W*$/,
    ),
  ],
  [
    "listening",
    anyOf(
      new RegExp(`^(?!.*${NOT_OURS.source})(?:\\S+ ){0,4}${SERVES.source} (?:${ADDRESS.source})`),
      /^(?:\S+ +){0,2}ready in [\d.]+ ?m?s\b|^(?:application )?startup complete|^started server process\b/,
      /^(?:\w+ )?(?:server|app|application) (?:is |has )?(?:listening|ready|running|up|(?:re)?started)\W*$/,
      /^local:? +https?:\/\/|\b(?:server|application) (?:successfully started|started successfully)\b|^started \w+ in [\d.]+ seconds\b/,
    ),
  ],
  ["reload", /\b(?:hmr update|page reload|hot updated?|optimized dependencies changed)\b/i],
  [
    "restart",
    anyOf(
      /^restart(?:ing|ed)\b|\b(?:restarting|rerunning|reloading)(?: (?:server|app|process))?\W*$/,
      /^(?:\w+ )?(?:restarting|reloading)\b.*\.\w+ (?:has been |was )?(?:modified|changed)\W*$/,
    ),
  ],
  [
    "change",
    anyOf(
      /^(?:\S+ ){0,2}(?:changes? detected|detected (?:\w+ ){0,2}changes?|files? changed|change in \S)/,
      /^re-?(?:start(?:ing|ed)|run(?:ning)?|building|compiling)\b|\brebuilding\W*$/,
    ),
  ],
  [
    "start",
    /^(?:(?:\w+ )?(?:build|compilation) start(?:ed|ing)?\b|starting (?:\w+ )?(?:build|compilation)\b|running\b.*\]$)/i,
  ],
  [
    "work",
    anyOf(
      /^(?:compiling|building|bundl(?:ing|es)|transforming|type-?checking|linting)\b|^\d+% (?:building|sealing)/,
      // An old process may finish starting, and say so, before it makes way for the new one.
      /^(?:shutting down|finished server process)\W*(?:\d+\W*)?$/,
      /^(?:waiting for \w+ startup|started (?:reloader|parent) process|performing \w+ checks)\b/,
    ),
  ],
  ["activity", /^(?:starting|running|checking|testing|executing|linking|generating)\b/i],
] as const;

const ANNOUNCEMENTS = new Set<SignKind | undefined>(["change", "restart", "reload", "start"]);
const CLOSING_BEFORE_IDLE = new Set<SignKind>(["built", "rebuilt", "done", "exited"]);

/** One quick test that most lines fail. Each phrase above holds one of these. */
const HINT =
  /ing\b|ed\b|ok\b|pass|fail|err|exit|succe|buil|bundl|compil| in \d|done|complete|chang|ready|avail|run|press|usage|test|total|cover|panic|segm|server|local|dev |app|issues|problems|reload|hmr|node\.js|console\.|excep|reject|[✓✔√○↓]/i;

function troubleIn(line: string, said: string): RoundSign | undefined {
  if (UNPARSED.test(line))
    return { kind: "trouble", diagnostic: false, reported: false, grave: true, isError: true, isUnparsed: true };
  const diagnostic = FINDING.test(line) || DIAGNOSTIC.test(line);
  if (!diagnostic && !isTrouble(line.replace(ERROR_AS_NAME, "file"))) return undefined;
  const reported = diagnostic || REPORTED.test(line);
  const grave = reported || GRAVE.test(said);
  return { kind: "trouble", diagnostic, reported, grave, isError: grave || ERROR_LEVEL.test(line) };
}

/** What the start of a line says about its round, if anything. It comes cleaned, and without its prefix. */
export function signOf(line: string): RoundSign | undefined {
  const said = messageIn(line);
  const request = requestIn(line);
  if (request && !PASSED_TEST.test(line) && !REPORTED.test(line) && !GRAVE.test(said)) return request;
  if (!HINT.test(line) && !PASSED_TEST.test(line)) return troubleIn(line, said);
  if (TEST.test(line)) return { kind: "test" };
  const idle = IDLE.test(said);
  const counts = countsIn(said);
  if (counts?.passed || counts?.failed) return counts;
  const kind = PHRASES.find(([, pattern]) => pattern.test(said))?.[0];
  if (counts && kind !== "built") return counts;
  const isTest = kind !== "package" && kind !== "tested" && PASSED_TEST.test(line) && !STEP_MARK.test(line);
  if (isTest && !idle) return { kind: "test" };
  if (kind === "failed" || kind === "died" || kind === "testsFailed") return { kind, idle };
  if (kind === "page") return { kind };
  if (idle) return kind && CLOSING_BEFORE_IDLE.has(kind) ? { kind, idle } : { kind: "idle" };
  return troubleIn(line, said) ?? (kind ? { kind } : STEP_MARK.test(line) ? { kind: "activity" } : undefined);
}

/** As `signOf`, for a line to which a logger gave a level. The level decides whether it is trouble. */
export function signOfEntry(line: string, level: Level, isStructured: boolean): RoundSign | undefined {
  const sign = signOf(line);
  if (!isAtLeast(level, "error")) return sign?.kind === "trouble" ? undefined : sign;
  const trouble = { kind: "trouble", diagnostic: false, reported: false, grave: level === "fatal" } as const;
  if (sign && sign.kind !== "trouble") return sign;
  // A JSON or logfmt entry about an "unhandled error" comes from a program that caught it.
  const grave = trouble.grave || (isStructured ? sign?.reported : sign?.grave) === true;
  return { ...trouble, ...sign, grave, isError: true };
}

/** The sign of a JSON line whose message says that its server listens. The address is often in another field. */
export function listeningIn(line: string): RoundSign | undefined {
  if (!line.endsWith("}") || !/listening/i.test(line)) return undefined;
  const message = entryOf(splitPrefix(line))?.message?.slice(0, LONGEST_SIGN) ?? "";
  return /^listening\W*$/i.test(message) || signOf(message)?.kind === "listening" ? { kind: "listening" } : undefined;
}

export const isAnnouncement = (sign: RoundSign | undefined): boolean => ANNOUNCEMENTS.has(sign?.kind);

const signIn = (line: string): RoundSign | undefined => signOf(splitPrefix(line.slice(0, LONGEST_SIGN)).text.trimEnd());

/** Whether a cleaned line is a watcher's word that it waits for changes, such as `Watching for changes...`. */
export function isWaitingLine(line: string): boolean {
  const sign = signIn(line);
  return sign?.kind === "idle" || sign?.idle === true;
}

/** What a cleaned line of test totals, such as `1 failed, 2 passed`, says. `undefined` for any other line. */
export function totalsIn(line: string): "passed" | "failed" | undefined {
  const sign = signIn(line);
  if (sign?.kind !== "counts") return sign?.kind === "testsFailed" ? "failed" : undefined;
  return sign.failed ? "failed" : sign.passed && !sign.unfinished ? "passed" : undefined;
}
