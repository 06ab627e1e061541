import { CROSSES, holdsHint } from "./hints.ts";

/** How much a line says about a failure. */
export interface Verdict {
  /** From 0 to 1. */
  readonly severity: number;
  /** The line reports an error or a failure; otherwise it only might explain one. */
  readonly trouble: boolean;
  /** The line only says that a step failed, so the reason is above it. */
  readonly closing: boolean;
  /** Where in the line the telling words are. */
  readonly index: number;
}

// Every repeat in these patterns is bounded or anchored at the line's start, which keeps them linear.
const anyOf = (flags: string, ...patterns: RegExp[]): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join("|"), flags);
/** Whole words that are not part of a path, a flag, an identifier or a call. */
const words = (pattern: RegExp): RegExp =>
  new RegExp(`(?<![\\w/\\\\.$@-])(?:${pattern.source})(?![\\w/\\\\(=-]|\\.\\w)`);

const PASSED_TEST = anyOf(
  "",
  /^.{0,60}?(?:[✓✔√✅]|\[\+\]|\[ {0,8}(?:OK|RUN|PASS|PASSED) {0,8}\])/,
  /^\s*(?:ok\b|PASS(?:ED)?\b|SKIP(?:PED)?\b|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT)|# Subtest:|[○↓] |std(?:out|err) \| )/,
  /(?:\.\.\. ?(?:ok|skipped|ignored|expected failure)|\s(?:PASSED|XFAIL|SKIPPED|STARTED)|' (?:passed|started))\b/,
  /^\s*not ok\b.{0,300}# (?:TODO|SKIP)/,
);
/** Source code under a diagnostic, a stack frame, or an echoed command. */
const QUOTED = /^\s*(?:\d{1,7} ?\| |at \S|File "|(?:raise|throw|except|catch|import|if|def|class) )|^(?:\$|\+{1,4}) /;
const NOTHING_WRONG = anyOf(
  "gi",
  /\b(?:0|no|zero|without) (?:\w{1,12} )?(?:errors?|fail(?:ed|ures?|ing|s)?|warnings?|rejected|unexpected|missing|invalid)\b(?!:? ?[1-9])/,
  /\b(?:errors?|fail(?:ed|ures?|s)?)"?(?: {0,8}[:=] {0,8}| {1,8}(?=0$))(?:0\b|null\b|nil\b|false\b|none\b|\[\]|"")/,
  /\b(?:expected|known|allowed) fail\w{0,4}/,
);
const WARNING = words(/[Ww]arning|WARN(?:ING)?|[Ww]arn|note|\w{0,40}[a-z]Warning/);
const TEST_NAME = /\b(?:should|when|handles|throws|raises|returns)\b/i;

const CAUSE = anyOf(
  "",
  words(/(?:[Ee]rror|ERROR|[Ff]atal|FATAL|panic|[Ff]ailure|Exception)(?=(?: ?\[?[A-Z]{1,8}\d{1,6}\]?)? ?:(?!:))/),
  /[a-z](?:Error|Exception|Failure)(?: \[\w{1,40}\])?(?::(?!:)|\) )/,
  /^\s*(?:[\w$]{1,40}\.){1,12}\w{0,60}(?:Error|Exception)\b(?!\.)|^[A-Z]\w{1,40}Error$/,
  words(/FAIL(?:ED|URE)?|[Aa]ssertion\b.{0,120}? failed|Failed assert\w{0,3}/),
  /\d:\d{1,5} {1,12}error |^\s*not ok\b|^E {3}|^Traceback \(|\bpanicked at\b|\bUncaught\b|\bUnhandled \w{0,9} ?(?:[Rr]ejection|[Ee]xception|[Ee]rror)/,
  /^\W{0,4}(?:error|ERROR)\W{1,4}(?:in )?\S{1,300}\.[a-zA-Z]\w{0,9}(?::\[?|\()\d/,
  /[Ss]egmentation fault|core dumped|undefined reference|[a-z]Sanitizer:|DATA RACE|[Oo]ut of memory|^CONFLICT |No rule to make/,
  new RegExp(`^(?:\\[\\w{1,8}\\])?\\s*[${CROSSES}] |^\\s*● (?!Console).{0,200} › `),
);
const FAILURE = anyOf(
  "",
  words(/ERRORS?|FAILURES|FATAL|CRITICAL|ERR!|[Ff]ailed|Failures?|Fatal|[Aa]borted|[Cc]rashed|Killed|[Tt]imed out/),
  /[[({]error[\]),]|\(error "|\blevel"?[=:] ?"?(?:error|fatal)|^(?:npm )?(?:error|Error) (?!handl)|\bError \d|\bException in\b/,
  /\b[1-9]\d{0,6} (?:\w{1,12} )?(?:errors?|failures?|failing)\b|\b(?:[Ee]rrors|[Ff]ailures|[Ff]ailed|fail)(?:: |=| )[1-9]/,
  /\b(?:[Ss]yntax|[Pp]arse|[Ff]atal|[Ii]nternal|[Cc]ompil\w{1,5}|[Aa]n|[Ff]ound|with|of) errors?\b(?! [a-z]{4})/,
  /(?:command|:) not found|No such file or directory|[Pp]ermission denied|[Cc]onnection refused/,
);
const CLOSING = anyOf(
  "i",
  /\bexit(?:ed(?: with)?|(?:ed with(?: error)?)?[ -]?(?:code|status|value))[:=]? ?[1-9]|\bnon-zero (?:exit|code|status)/,
  /\*\*\* [^*]{0,300}\bError \d|\b(?:build|command|compilation|recipe for target \S{1,200}) (?:failed|failure)\W{0,4}(?:$|in \d)/,
);
/** The heading of one failure in a test runner's list. Prose can look the same. */
const HEADING = /^\s*(?:\d{1,4}\) |● (?!Console))|^(?:\S{1,20}: )?\*{2,3} /;
/** A finding in the form that compilers and linters share: a file, a position and a message. */
const FINDING =
  /^\s*\S{1,300}\.[a-zA-Z]\w{0,9}(?::\d{1,7}(?::\d{1,5})?| ?\(\d{1,7},\d{1,5}\)): (?!In |required from)\S/;
const SYMPTOM = anyOf(
  "i",
  words(/errors?|fail(?:s|ures?|ing)?|exception|assert(?:ion)?|(?:un)?expect(?:ed|ing)|cannot|unable to|could ?n[o']t/),
  words(/can't|not (?:found|defined|exist|match|supported|allowed|be)|no such|invalid|missing|undefined|illegal/),
  words(/denied|refused|rejected|exceeded|mismatch|conflicts?|violations?|deadlock|abort(?:ing)?|killed|differs?/),
  words(/un(?:known|recogni[sz]ed|resolved|supported|available)|at lines? \d{1,7}/),
);

const RULES: readonly { pattern: RegExp; severity: number; trouble: boolean }[] = [
  { pattern: CLOSING, severity: 0.6, trouble: true },
  { pattern: CAUSE, severity: 1, trouble: true },
  { pattern: FAILURE, severity: 0.6, trouble: true },
  { pattern: HEADING, severity: 0.6, trouble: false },
  { pattern: FINDING, severity: 0.45, trouble: false },
  { pattern: SYMPTOM, severity: 0.25, trouble: false },
];
const LABEL_LENGTH = 60;
/** The severity of a line that is a warning and no worse. */
export const WARNING_SEVERITY = 0.1;

/** What one cleaned line says about a failure, if anything. */
export function judge(line: string): Verdict | undefined {
  if (!holdsHint(line) || PASSED_TEST.test(line) || QUOTED.test(line)) return undefined;
  const text = line.replace(NOTHING_WRONG, (phrase) => " ".repeat(phrase.length));
  const warning = text.search(WARNING);
  for (const { pattern, severity, trouble } of RULES) {
    const index = text.search(pattern);
    if (index < 0) continue;
    // A closing line may quote a whole command, so only a label at its start makes it a warning.
    const labelEnd = pattern === CLOSING ? Math.min(index, LABEL_LENGTH) : index;
    if (warning >= 0 && (warning < labelEnd || !trouble)) continue;
    if (pattern === FAILURE && TEST_NAME.test(text.slice(0, index))) continue;
    return { severity, trouble, closing: pattern === CLOSING, index };
  }
  return warning < 0 ? undefined : { severity: WARNING_SEVERITY, trouble: false, closing: false, index: warning };
}

/** Whether a line reports a test that passed, started or was skipped. */
export const isPassedTest = (line: string): boolean => PASSED_TEST.test(line);

/**
 * Whether one cleaned line reports an error or a failure. These do not: a passing test with "error" in its name,
 * "0 errors", a `-Werror` flag, a file name, a warning.
 */
export function isTrouble(line: string): boolean {
  return judge(line)?.trouble ?? false;
}

/** A fast test of a whole passage. It is true whenever any of its lines is trouble, and often when none is. */
export function mayHoldTrouble(text: string): boolean {
  return holdsHint(text);
}
