// How test runners, compilers and runtimes lay out a failure. Each pattern takes a line without its prefix.

import { anyOf } from "./rules.ts";

/** The line that names a failed test. */
export const TEST_HEADING = anyOf(
  "",
  /^\s*(?:[●✕✖✗×] (?!Console$|\d+ problems?|\[?ERROR)|✘ (?!\[ERROR)|\d{1,3}\) |not ok\b|--- FAIL: |FAIL(?:ED)?:?\s+\S)/,
  /^_{3,} \S.* _{3,}$|^ERROR: \w+ \([\w.]+\)|^ERROR \S+\.py(?:::|$| - )|\S (?:\.\.\. )?FAILED(?: +\[ *\d+%\]| \(\w+\))?$| \.\.\. (?:FAIL|ERROR)$/,
);
/** What a heading has besides the test's name. */
export const AROUND_NAME =
  /^\W*(?:\[fail\]: |not ok \d+ - |\d+\) |FAIL(?:ED)?:?\s+|ERROR |test )?|(?: \.\.\.)? (?:FAIL(?:ED)?|ERROR)\b.*| - .*| \(?[\d.]+ ?m?s\)?$| _+$/g;
/** The title of a part of a report. */
export const SECTION =
  /^\s*(?:(?:[-=⎯]{3,}|▶) \S|(?:✖ )?(?:failing tests|failures|errors):?\s*$|Summary of all failing|Warnings? summary)/i;
/** A line that only says again that something above it failed. */
export const WRAP_UP = anyOf(
  "i",
  /^(?:error: (?:could not compile|aborting due|tests? failed|script ".*" exited|recipe .* failed)|npm (?:error|ERR!) (?:Lifecycle|code|path|workspace|location|command|A complete)|\W*ELIFECYCLE|FAIL$|FAIL\t)/,
  /^\W*(?:\w+\W+)?(?:(?:build|tests?|compilation|command) failed(?: with \d+ errors?| in .*)?\W*$|Failed running |app crashed)|compiled with \d+ error|\[\d+ errors?\]$|\b(?:waiting|watching) for (?:file )?changes|Restarting on file change/,
);
/** Counts that go with those of the failures. */
export const OTHER_TOTALS = /^\s*(?:[ℹ#] pass \d+$|\d+ passing\b|\d+ tests? failed\b|Ran \d+ tests? in )/;
/** What runners add to a report, and nobody acts on. */
export const TRIVIA = anyOf(
  "",
  /^\s*(?:[ℹ#] (?:tests|suites|cancelled|skipped|todo|duration_ms) |(?:Snapshots|Time): |Start at |Duration |Ran all test suites|Node\.js v\d|Test results written|For more information|note: |stack backtrace:|Require stack:|\S+: In function )/,
  /^\s*(?:(?:duration_ms|type|failureType|code|name|operator|generatedMessage|diff): |(?:error|stack): \|-$|(?:---|\.\.\.|\d+\.\.\d+|Message:|Stack:|>)\s*$)/,
);
/** Quoted source, and the marks under it that have no words. */
export const SOURCE = /^\s*(?!\s)(?:(?:> *)?\d+ ?[|│]|\d+ {2,}\S|[|│]|[╵·]?[\s^~|│╵┬╰╭─╯+-]*$|E[\s^?]*$)/;
/** A compiler's remark under the source. */
export const REMARK = /^\s*[|│][\s|│-]*\^[\s^~-]*(?=\w)/;
/** A line of a diff, or one of the two values that were compared. */
export const COMPARED = /^\s*(?:E +)?(?:[-+]|(?:expected|received|actual|left|right|got|want)\b.{0,20}:)/i;
/** A file with a line number. A host with a port is not one. */
export const PLACE =
  /(?<!\/\/[\w.-]{1,80})\w\.(?!com:|org:|net:|io:|local:|internal:)[a-zA-Z]{1,6}(?::\[?\d|\(\d+[,)]|", line \d| \d+:\d)/;
/** A line that is a place and little else. */
export const ONLY_PLACE = /^\s*(?:at |File "|-->|❯ |╭─|┌─|location: |test at |from |\S+ \(\S+:\d+\)$|\S+:\d+:?\s*$)/;
/** The marks around a title, a test's duration, and spaces after a label. */
export const PADDING = /^[=_]{3,} | [=_]{3,}$| \([\d.]+ ?m?s\)$|(?<=^E|^FAIL|^Tests:?) {2,}|^- (?=Found )|(?<=\)) \{$/g;
/** Counts of files, which stand above those of tests. */
export const FILE_TOTALS = /^\s*(?:Test (?:Suites|Files)|❯ \S+ \(\d+ tests?|collected \d)/;
