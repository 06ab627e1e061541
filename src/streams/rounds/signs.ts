import { PASSED_TEST } from "../digest/rules.ts";
import { isTrouble } from "../digest/trouble.ts";
import { messageIn, splitPrefix } from "../text/prefix.ts";
import { type Counts, countsIn } from "./counts.ts";

/** What one line says about its round. `idle` is set if it also says that the command waits for changes. */
export type RoundSign = { readonly idle?: boolean } & (
  | { readonly kind: Plain }
  | Counts
  /** `reported`: by a compiler or a test runner. `grave`: more than an entry in a server's log. */
  | { readonly kind: "trouble"; readonly reported: boolean; readonly grave: boolean }
);

type Plain = "idle" | "test" | (typeof PHRASES)[number][0];

/** Signs are short, and this bounds the work for a line. */
const LONGEST_SIGN = 300;

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

/** Tests are indented. At the margin, these mark a step of a build. */
const STEP_MARK = /^\s*[✓✔√○]/;
const TEST = anyOf(
  /^\s{2,}[✓✔√○↓]|^\s*[✓✔√].*\([\d.]+ ?m?s\)$|\(\d+ tests?\b[^)]*\)(?: [\d.]+m?s)?$/,
  /^\W*(?:running|collected) \d+ (?:tests?|items?)\b|^\W*test session starts|^\s*RUNS |^\s*console\.\w+$|^std(?:out|err) \| /,
);
const IDLE = anyOf(
  /\b(?:watching|waiting)(?: \w+){0,2} for (?:\w+ ){0,2}(?:changes?|modifications?|updates)\b/,
  /\b(?:restarting|rerun\w*) on (?:file )?changes?\b|^watching\W*$/,
  /^(?:watch usage\b|press \S+ (?:\+ enter )?to )/,
);
const ERROR_AS_NAME = /\berrors?(?=[./_-]\w)/g;
const REPORTED =
  /\bFAIL(?:ED)?\b|^\s*(?:[✗✘✕✖×]|not ok\b)|\d\)?:?(?: -)? +(?:fatal )?error\b|^error(?:\[\w+\]| [A-Z]+\d+):/;
/** A compiler's or a linter's finding, which need not say "error". */
const FINDING =
  /^\S+\.[a-z]\w*:\d+:\d+: (?!\s|In |.*\b(?:warn|note|info|hint|remark|deprecat))|^\s*(?:syntax|parse) error\b/i;
const GRAVE = anyOf(
  /^(?:[\w.$]*(?:error|exception)(?: \[\w+\])?:|error in |traceback\b|exception in\b)/,
  /\b(?:fatal|panic(?:ked)?|uncaught|unhandled|crashed|segmentation fault|out of memory|(?:server|syntax|transform) error)\b/,
);

const NOT_OURS = /\b(?:not|stopped|longer|already|debugger|inspector)\b/;
const SERVES = /(?:listening|running|serving|started|ready|available)(?: \w+){0,2}:?/;
/** A port, alone or after a host. A time of day is neither. */
const ADDRESS = /(?:on|at):? (?:.*(?:\bport\W{0,3}\d|(?:[a-z\]*]|\.\d+|::):\d{2,5}\b(?!:))|:\d{2,5}\b)|on \d{4,5}\W*$/;

/** Phrases at or near the start of what a line says. The first that matches counts. */
const PHRASES = [
  [
    "failed",
    anyOf(
      /^(?:\S+ ){0,3}(?:(?:found|with) [1-9]\d* (?:\w+ )?|(?:compiled|finished) with )errors?\b/,
      /^(?:\w+:? ){0,2}(?:build|compilation|command|tests?(?: run)?) (?:failed|failure)\b|^failed (?:to compile|running)\b/,
      /^(?:\S+ ){0,3}(?:exited(?: with)?|exit)(?: code| status)?:? [1-9]\d*\W*$|^(?:app|process|server) crashed\b/,
      /\*\*\* .*\berror \d+$|^error: could not compile\b|^node\.js v[\d.]+$/,
    ),
  ],
  [
    "exited",
    anyOf(
      /^(?:\S+ ){0,3}(?:exited(?: with)?|exit)(?: code| status)?:? 0\W*$/,
      /^(?:clean exit|completed running|command (?:was successful|succeeded))\b/,
    ),
  ],
  ["testsFailed", /^FAIL(?:\t|$)/],
  ["package", /^ok\s+\S+\s+(?:[\d.]+s|\(cached\))/],
  ["tested", /^(?:(?:all (?:\d+ )?)?(?:test|check|spec)s? passed\W*$|(?:OK|PASS|SUCCESS)(?: \(.*\))?$)/i],
  [
    "built",
    anyOf(
      /^(?:\S+ ){0,3}(?:compiled|built|bundled) (?:successfully|with (?:\d+ )?warnings?)\b|^successfully (?:compiled|built)\b(?!:? 0 )/,
      /^(?:\w+\W+){0,2}(?:build|compilation) (?:success(?:ful)?|succeeded|ok$|passed$)\b/,
      /^(?:success: )?(?:found (?:0|no) (?:errors|issues|problems)|(?:0|no) (?:errors|issues|problems)(?: found\b|\W*$|(?:,| and) \d+ warnings?\b))/,
      /^(?:re)?(?:compiled|built|bundled)\b.* in [\d.]+ ?m?s\b|^compiled \S+ to \S+$/,
    ),
  ],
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
      /^(?:\S+ +){0,2}ready in [\d.]+ ?m?s\b|^(?:application )?startup complete|^(?:server|app) (?:is )?(?:listening|ready|started)\W*$/,
    ),
  ],
  [
    "change",
    anyOf(
      /^(?:\S+ ){0,2}(?:changes? detected|detected (?:\w+ ){0,2}changes?|files? changed|change in \S)/,
      /^(?:re-?(?:start(?:ing|ed)|run(?:ning)?|building|compiling))\b|\b(?:restarting|reloading|rebuilding)\W*$/,
      /\b(?:hmr update|page reload)\b/,
    ),
  ],
  [
    "start",
    /^(?:(?:\w+ )?(?:build|compilation) start(?:ed|ing)?\b|starting (?:\w+ )?(?:build|compilation)\b|running\b.*\]$)/i,
  ],
  ["work", /^(?:compiling|building|bundl(?:ing|es)|transforming|type-?checking|linting)\b|^\d+% (?:building|sealing)/i],
  ["activity", /^(?:starting|running|checking|testing|executing|linking|generating)\b/i],
] as const;

/** One quick test that most lines fail. Each phrase above holds one of these. */
const HINT =
  /ing\b|ed\b|ok\b|pass|fail|err|exit|succe|buil|bundl|compil| in \d|done|complete|chang|ready|avail|run|press|usage|test|total|issues|problems|reload|hmr|node\.js|console\.|excep|reject|[✓✔√○↓]/i;

function troubleIn(line: string, said: string): RoundSign | undefined {
  const isFinding = FINDING.test(line);
  if (!isFinding && !isTrouble(line.replace(ERROR_AS_NAME, "file"))) return undefined;
  const reported = isFinding || REPORTED.test(line);
  return { kind: "trouble", reported, grave: reported || GRAVE.test(said) };
}

/** What one cleaned line says about its round, if anything. */
export function signOf(text: string): RoundSign | undefined {
  const line = splitPrefix(text.slice(0, LONGEST_SIGN)).text.trimEnd();
  const said = messageIn(line);
  if (!HINT.test(line) && !PASSED_TEST.test(line)) return troubleIn(line, said);
  if (TEST.test(line)) return { kind: "test" };
  const idle = IDLE.test(said);
  const counts = countsIn(said);
  if (counts?.passed || counts?.failed) return counts;
  const kind = PHRASES.find(([, pattern]) => pattern.test(said))?.[0];
  if (counts && kind !== "built") return counts;
  const isTest = kind !== "package" && kind !== "tested" && PASSED_TEST.test(line) && !STEP_MARK.test(line);
  if (isTest && !idle) return { kind: "test" };
  if (kind === "failed" || kind === "testsFailed") return { kind, idle };
  if (idle) return kind === "built" || kind === "done" || kind === "exited" ? { kind, idle } : { kind: "idle" };
  return troubleIn(line, said) ?? (kind ? { kind } : STEP_MARK.test(line) ? { kind: "activity" } : undefined);
}
