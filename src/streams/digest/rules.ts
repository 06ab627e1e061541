// The one source of word stems is the capturing groups in `RULES`: only a line that holds one is judged. So each
// alternative needs such a group, of plain text, `|`, `[Aa]`, `\d`, `\s` and `\b`, and other groups must not capture.
// Every repeat is bounded or anchored at the line's start, which keeps matching linear.

/** `exit` only says that a step failed, `totals` counts failures, and `step` names what starts to run. */
export type Role = "exit" | "totals" | "error" | "detail" | "step" | "warning";

export const anyOf = (flags: string, ...parts: RegExp[]): RegExp =>
  new RegExp(parts.map((it) => it.source).join("|"), flags);
/** Whole words that are not part of a path, a flag, an identifier or a call. */
const words = (pattern: RegExp): RegExp =>
  new RegExp(`(?<![\\w/\\\\$@-]|(?<!\\.)\\.)(?:${pattern.source})(?![\\w/\\\\(=-]|\\.\\w)`);

/** A test that passed, started or was skipped. */
export const PASSED_TEST = anyOf(
  "",
  /^.{0,60}?(?:[✓✔√✅]|\[\+\]|\[ {0,8}(?:OK|RUN|PASS|PASSED) {0,8}\])/,
  /^\s*(?:(?:ok|PASS(?:ED)?|SKIP(?:PED)?|XFAIL)\b|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT)|# Subtest:|[○↓] |std(?:out|err) \| )/,
  /(?:\.\.\. ?(?:ok|OK|skipped|ignored|expected failure)|\s(?:PASSED|XFAIL|SKIPPED|STARTED)|' (?:passed|started))\b/,
  /^\s*not ok\b.{0,300}# (?:TODO|SKIP)|\.{4}(?:Passed|Skipped)$/,
);
/** Source code under a diagnostic, a stack frame, or a traced command. */
export const QUOTED =
  /^\s*(?:>? ?\d{1,7} ?\| |at \S|File "|(?:raise|throw|except|catch|import|if|def|class|echo) )|^\+{1,4} /;
/** A stack frame in a runtime or a dependency. */
export const LIBRARY_FRAME =
  /^\s*(?:.{0,80}\(node:|(?:at|File|❯) .{0,300}(?:node_modules|node:|<anonymous>\)$|site-packages|\/rustc\/)|at (?:java|jdk|sun|org\.junit)\.|\d+: +<?(?:core|std|__rust))/;
export const ROUTINE = anyOf("", LIBRARY_FRAME, /^\s*(?:Compiling|Checking|Download(?:ing|ed)|Collecting) /);
export const NOTHING_WRONG = anyOf(
  "gi",
  /\b(?:0|no|zero|without) (?:\w{1,12} )?(?:errors?|fail(?:ed|ures?|ing|s)?|warnings?|rejected|unexpected|missing|invalid)\b(?!:? ?[1-9])/,
  /\b(?:errors?|fail(?:ed|ures?|s)?)"?(?: {0,8}[:=] {0,8}| {1,8}(?=0$))(?:0\b|null\b|nil\b|false\b|none\b|\[\]|"")/,
  /\b(?:expected|known|allowed) fail\w{0,4}/,
);
export const TEST_NAME = /\b(?:should|when|handles|throws|raises|returns)\b/i;
export const WARNING = words(/([Ww]arn|WARN)(?:ing|ING)?|note|DEBUG|^W(?=:)|\w{0,40}[a-z](Warning)/);

const EXIT = anyOf(
  "i",
  /(\bexit)(?:ed(?: with)?|(?:(?:ed|ing) with(?: error)?)?[ -]?(?:code|status|value))[:=]? ?[1-9]|(non-zero) (?:exit|code|status)/,
  /\*\*\* [^*]{0,300}\b(Error) \d|\b(?:build|command|compilation|recipe for target \S{1,200}) (fail)(?:ed|ure)\W{0,4}(?:$|in \d)/,
);
const TOTALS = anyOf(
  "i",
  /(?:^|[\s(])[1-9]\d{0,6} (?:[a-z]{1,12} )?(?:(error|failure)s?|(fail)(?:ed|ing))(?:$|[,.;)]| [(|=]| (?:in|and|found|generated)\b)/,
  /\b(?:(error|failure)s|(fail)(?:ed)?)(?:: |=| )[1-9]\d{0,6}(?![.:\w]| [a-z]+ )/,
);
const CAUSE = anyOf(
  "",
  words(/([Ee]rror|ERROR|[Ff]atal|FATAL|panic|[Ff]ailure|Exception)(?=(?: ?\[?[A-Z]{1,8}\d{1,6}\]?)? ?:(?!:))/),
  /[a-z](Error|Exception|Failure)(?: \[\w{1,40}\])?(?::(?!:)|\) )|^\W{0,4}(\bERR_)[A-Z]/,
  /^\s*(?:[\w$]{1,40}\.){1,12}\w{0,60}(Error|Exception)\b(?!\.)|^[A-Z]\w{1,40}(Error)$/,
  words(/(FAIL)(?:ED|URE)?|[Aa]ssertion\b.{0,120}? (failed)|(Failed) assert\w{0,3}|(?<=\.\.\.)(Failed)$/),
  /\d:\d{1,5} {1,12}(error) |^\s*(not ok)\b|^(\bE\s\s) |^(Traceback) \(|\b(panic)ked at\b|\b(Uncaught)\b/,
  /\b(Unhandled) \w{0,9} ?(?:[Rr]ejection|[Ee]xception|[Ee]rror)|^##\[(error)\]/,
  /^\W{0,4}(error|ERROR)\W{1,4}(?:in )?\S{1,300}\.[a-zA-Z]\w{0,9}(?::\[?|\()\d/,
  /([Ss]egmentation fault|core dumped|undefined reference|DATA RACE|[Oo]ut of memory|No rule to make)/,
  /[a-z](Sanitizer):|^(CONFLICT) |^(?:\[\w{1,8}\])?\s*(✗|✘|✕|✖|×|❌|⨯) |^\s*(●) (?!Console).{0,200} › /,
);
const FAILURE = anyOf(
  "",
  words(/(ERROR)S?|(FAILURES|FATAL|CRITICAL|\bERR!|[Ff]ailed|Fatal|[Aa]borted|[Cc]rashed|Killed)|(Failure)s?/),
  /[[({](error)[\]),]|\((error) "|\blevel"?[=:] ?"?(error|fatal)|^(?:npm )?([Ee]rror) (?!handl)|\b(Error) \d|\b(Exception) in\b/,
  /\b[1-9]\d{0,6} (?:\w{1,12} )?(error|failure|failing)s?\b/,
  /\b(?:[Ss]yntax|[Pp]arse|[Ff]atal|[Ii]nternal|[Cc]ompil\w{1,5}|[Aa]n|[Ff]ound|with|of) (error)s?\b(?! [a-z]{4})/,
  words(/([Tt]imed out)/),
  /(?:command|:) (not found)|(No such) file or directory|[Pp]ermission (denied)|[Cc]onnection (refused)/,
);
/** The heading of one failure in a test runner's list. */
const HEADING = /^\s*(?:\d{0,3}(\d\) )|(●) (?!Console))|^(?:\S{1,20}: )?\*?(\*\* )/;
/** A file, a position and a message. */
const DIAGNOSTIC =
  /^\s*\S{1,300}\.[a-zA-Z]\w{0,9}(?::[\d:]{0,12}(\d: )| ?\(\d{1,7},\d{0,4}(\d\): ))(?!In |in |required from)\S/;
const SYMPTOM = anyOf(
  "i",
  words(/(error|conflict|violation|differ|fail|assert|abort)(?:s|ures?|ing|ion)?|(?:un)?(expect)(?:ed|ing)/),
  words(/(exception|cannot|unable to|could not|couldn't|can't|no such|invalid|missing|undefined|illegal|denied)/),
  words(/(\bnot )(?:found|defined|exist|match|supported|allowed|be)|(refused|rejected|exceeded|mismatch|deadlock)/),
  words(/(killed|unknown|unresolved|unsupported|unavailable)|(unrecogni)[sz]ed|(at line)s? \d{1,7}/),
);

/** The first rule that matches decides. A severity is from 0 to 1. */
export const RULES: readonly { pattern: RegExp; role: Role; severity: number }[] = [
  { pattern: /^##(\[group\]Run) /, role: "step", severity: 0.5 },
  { pattern: /^.{0,12}(job name): /, role: "step", severity: 0.45 },
  { pattern: /^(?:(\$ )\S|> \S{1,99}(@\d)\S{0,30} \S|\[[^\]]{1,40}(\d\] RUN) )/, role: "step", severity: 0.3 },
  { pattern: EXIT, role: "exit", severity: 0.6 },
  { pattern: TOTALS, role: "totals", severity: 0.9 },
  { pattern: CAUSE, role: "error", severity: 1 },
  { pattern: FAILURE, role: "error", severity: 0.6 },
  { pattern: HEADING, role: "detail", severity: 0.6 },
  { pattern: DIAGNOSTIC, role: "detail", severity: 0.45 },
  { pattern: SYMPTOM, role: "detail", severity: 0.25 },
  { pattern: WARNING, role: "warning", severity: 0.1 },
];
