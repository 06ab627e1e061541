import { countLines } from "../text/lines.ts";
import { clipLine } from "./log-line.ts";
import { summarizeReport, type TestSummary } from "./test-report-summary.ts";

/** Parsing more than this at once would hold up the event loop. */
const MAX_REPORT_LENGTH = 3 * 1024 * 1024;
const OPENING =
  /\{\s{0,16}"(?:num(?:Total|Failed|Passed)Test|testResults"|success": ?\w{4,5},\s{0,16}"num|created": ?[\d.]{1,24},\s{0,16}"duration")/;
/** Enough of the text before to hold an opening that was split between lines. */
const CARRIED_LENGTH = 160;

/** A JSON test report, and its place in the log. */
export interface TestReport extends TestSummary {
  readonly firstLine: number;
  readonly lastLine: number;
  /** Other output on the report's last line. */
  readonly trailer: string;
}

/** Buffers one JSON object up to its closing brace. */
class JsonObject {
  text = "";
  #depth = 0;
  #inString = false;
  #escaped = false;

  /** Returns where in `text` the object ends, or -1 if it goes on. */
  take(text: string): number {
    for (let at = 0; at < text.length; at++) {
      const character = text[at];
      if (this.#escaped) this.#escaped = false;
      else if (character === '"') this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = character === "\\";
      else if (character === "{") this.#depth++;
      else if (character === "}" && --this.#depth === 0) {
        this.text += text.slice(0, at + 1);
        return at + 1;
      }
    }
    this.text += text;
    return -1;
  }
}

/** Finds the JSON test reports in a log. */
export class TestReportFinder {
  readonly reports: TestReport[] = [];
  #object: JsonObject | undefined;
  #firstLine = 0;
  #carried = "";
  /** Bounds the work for a whole log. A document costs its length, and at least an eighth of the longest. */
  #budget = 4 * MAX_REPORT_LENGTH;

  /** Takes the next text. `lineAtEnd` gives the number of the line that follows it, or that it stops in. */
  push(text: string, lineAtEnd: () => number): void {
    let rest = this.#carried + text;
    this.#carried = "";
    while (rest !== "") {
      if (!this.#object) {
        if (this.#budget <= 0) return;
        const opening = rest.includes("{") ? rest.search(OPENING) : -1;
        if (opening < 0) {
          const ending = rest.slice(-CARRIED_LENGTH);
          this.#carried = ending.includes("{") ? ending : "";
          return;
        }
        rest = rest.slice(opening);
        this.#object = new JsonObject();
        this.#firstLine = lineAtEnd() - countLines(rest);
      }
      rest = this.#feed(this.#object, rest);
    }
  }

  /** Returns the text that the object leaves over. */
  #feed(object: JsonObject, text: string): string {
    const room = MAX_REPORT_LENGTH - object.text.length;
    const end = object.take(text.slice(0, room));
    if (end < 0 && text.length < room) return "";
    this.#object = undefined;
    this.#budget -= Math.max(object.text.length, MAX_REPORT_LENGTH / 8);
    if (end < 0) return text.slice(room);
    const rest = text.slice(end);
    const summary = summarizeReport(object.text);
    const firstLine = this.#firstLine;
    const trailer = structuredClone(clipLine(rest.split("\n", 1)[0] as string));
    if (summary) this.reports.push({ ...summary, firstLine, lastLine: firstLine + countLines(object.text), trailer });
    return rest;
  }
}
