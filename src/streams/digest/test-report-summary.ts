import { stripControls } from "../text/clean.ts";
import { LIBRARY_FRAME } from "./rules.ts";

const MAX_FAILURES = 100;
const MESSAGE_LINES = 8;
const MESSAGE_LENGTH = 4000;

/** A test report in plain words. */
export interface TestSummary {
  readonly counts: string;
  /** For each failure, a heading and then the lines of its message. */
  readonly failures: readonly (readonly string[])[];
}

type Fields = Readonly<Record<string, unknown>>;
type Failure = { readonly name: string; readonly message: string };

const fieldsOf = (value: unknown): Fields => (typeof value === "object" && value !== null ? (value as Fields) : {});
const listOf = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);
const textOf = (value: unknown): string => (typeof value === "string" || typeof value === "number" ? `${value}` : "");

function jestFailures(suite: Fields): Failure[] {
  const file = textOf(suite.name);
  const failures = listOf(suite.assertionResults)
    .map(fieldsOf)
    .filter(({ status }) => status === "failed")
    .map((test) => ({
      name: `${textOf(test.fullName ?? test.title).trim()} (${file})`,
      message: listOf(test.failureMessages).map(textOf).join("\n"),
    }));
  // A suite that fails to load has a message and no tests.
  return failures.length === 0 && suite.status === "failed"
    ? [{ name: file, message: textOf(suite.message) }]
    : failures;
}

function pytestFailures(node: Fields): Failure[] {
  if (node.outcome !== "failed" && node.outcome !== "error") return [];
  const stage =
    [node.setup, node.call, node.teardown].map(fieldsOf).find(({ outcome }) => outcome === "failed") ?? node;
  const crash = fieldsOf(stage.crash);
  // The crash may lie in a library; the traceback starts in the test.
  const place = fieldsOf(listOf(stage.traceback)[0] ?? crash);
  const message = crash.message
    ? `${textOf(place.path)}:${textOf(place.lineno)}: ${textOf(crash.message)}`
    : textOf(stage.longrepr).slice(-MESSAGE_LENGTH).split("\n").slice(-MESSAGE_LINES).join("\n");
  return [{ name: textOf(node.nodeid), message }];
}

function linesOfFailure({ name, message }: Failure): string[] {
  const clean = (text: string): string[] => stripControls(text.slice(0, MESSAGE_LENGTH)).split(/[\r\n]/);
  const told = clean(message).filter((line) => line.trim() !== "" && !LIBRARY_FRAME.test(line));
  // A long diff must not push out the place where it failed.
  const frame = told.slice(MESSAGE_LINES).filter((line) => /^\s*at /.test(line));
  const lines = [...told.slice(0, MESSAGE_LINES), ...frame.slice(0, 1)];
  return [`FAILED ${clean(name).join(" ")}`, ...lines.map((line) => `  ${line}`)];
}

function summary(counts: Fields, failures: readonly Failure[]): TestSummary {
  const told = Object.entries(counts).filter(
    ([name, count]) => typeof count === "number" && (count > 0 || name === "failed"),
  );
  return {
    counts: `JSON test report: ${told.map(([name, count]) => `${count} ${name}`).join(", ")}`,
    failures: failures.slice(0, MAX_FAILURES).map(linesOfFailure),
  };
}

/** The counts and failures of a jest, vitest or pytest-json-report document; undefined for any other text. */
export function summarizeReport(json: string): TestSummary | undefined {
  let report: Fields;
  try {
    report = fieldsOf(JSON.parse(json));
  } catch {
    return undefined;
  }
  if (Array.isArray(report.testResults)) {
    const { numFailedTests: failed, numPassedTests: passed, numPendingTests: skipped, numTotalTests: total } = report;
    const counts = { failed, passed, skipped, total, "suites not run": report.numRuntimeErrorTestSuites };
    return summary(counts, report.testResults.map(fieldsOf).flatMap(jestFailures));
  }
  if (!("exitcode" in report && "summary" in report)) return undefined;
  const { failed = 0, error, passed, skipped, total } = fieldsOf(report.summary);
  const nodes = [...listOf(report.collectors), ...listOf(report.tests)];
  return summary({ failed, "in error": error, passed, skipped, total }, nodes.map(fieldsOf).flatMap(pytestFailures));
}
