import { PASSED_TEST } from "../digest/rules.ts";
import { isTrouble } from "../digest/trouble.ts";
import { splitPrefix } from "../text/prefix.ts";
import { entryOf } from "./entry.ts";

/** A frame of a stack in JavaScript, Java, .NET, Rust, Python, Ruby, PHP or Go. */
export const FRAME =
  /^\s+(?:at (?:\S.{0,500}(?:\)|:\d+|:line \d+)(?: \{| ~?\[.*\])?|<\w+>)$|File ".{1,500}", line \d|from \S+:\d|\.\.\. \d+ (?:more|common)|\S+\.go:\d+(?: \+0x\w+)?$)|^#\d+ \S+\(\d+\): /;
export const TRACEBACK = /^[\s+]*(?:Exception Group )?Traceback \(most recent call last\):/;
/** What stands between an exception and the one that it led to. */
export const CHAIN = /^\s*(?:During handling of the above exception|The above exception was the direct cause)/;
/** The first line of a thrown error. Its message may go on for some lines before the frames begin. */
const THROWN = /^\s*(?:Uncaught )?[\w.$]{0,100}(?:Error|Exception)(?: \[\w+\])?(?::|$)|^panic: |^fatal error: /;
const GO_CALL = /^(?:goroutine \d+ \[|created by |[\w./*()[\]-]+\(.*\)$)/;
/** What database drivers add below a Python exception's first line. */
const DRIVER_DETAIL = /^(?:\[(?:SQL|parameters): |\(Background on this error|(?:DETAIL|HINT|CONTEXT|LINE \d+): )/;
const CLOCK = /\d\d:\d\d:\d\d/;
const MAX_WAITING = 24;
const MAX_LINES = 1000;

const indentOf = (text: string): number => text.search(/\S/);
const isEntry = (line: string): boolean => entryOf(splitPrefix(line)) !== undefined;

type Phase = "line" | "thrown" | "frames" | "traceback" | "concluded";

/** A record that may get more lines. */
export class OpenRecord<T extends { readonly text: string }> {
  readonly lines: T[];
  /** Lines that belong to it only if more of its stack follows them. */
  readonly waiting: T[] = [];
  readonly #source: string | undefined;
  readonly #indent: number;
  readonly #hasDetails: boolean;
  #phase: Phase;

  /** `isMatch`: a watch found the line, which may lie anywhere in a record. All that is indented then goes with it. */
  constructor(first: T, isMatch = false) {
    const { source, text } = splitPrefix(first.text);
    const isTraceback = TRACEBACK.test(text) || (isMatch && /^\s+File "/.test(text));
    this.lines = [first];
    this.#source = source;
    this.#indent = isMatch ? 0 : Math.max(0, indentOf(text));
    this.#hasDetails = isMatch || isTrouble(first.text);
    this.#phase = isTraceback ? "traceback" : THROWN.test(text) ? "thrown" : "line";
  }

  /** Takes the next line, and gives those that it adds to the record. `undefined` if the record is over. */
  take(line: T): T[] | undefined {
    const { source, text } = splitPrefix(line.text);
    const hasRoom = this.lines.length < MAX_LINES && this.waiting.length < MAX_WAITING;
    const next = hasRoom && source === this.#source ? this.#after(text, line.text) : undefined;
    if (!next) return undefined;
    this.waiting.push(line);
    if (next === "waiting") return [];
    this.#phase = next;
    this.lines.push(...this.waiting);
    return this.waiting.splice(0);
  }

  /** The phase that a line of this record begins. */
  #after(text: string, whole: string): Phase | "waiting" | undefined {
    const phase = this.#phase;
    const isIndented = indentOf(text) > this.#indent;
    if (phase === "traceback") return isIndented || text === "" ? phase : "concluded";
    if (TRACEBACK.test(text)) {
      const isChained = this.waiting.some((line) => CHAIN.test(splitPrefix(line.text).text));
      return isChained || (phase === "line" && this.#hasDetails) ? "traceback" : undefined;
    }
    if (phase === "concluded") return this.#afterConclusion(text, whole, isIndented);
    if (FRAME.test(text)) return "frames";
    const isDetail = isIndented && this.waiting.length === 0 && !PASSED_TEST.test(text);
    if (phase === "frames") {
      if (GO_CALL.test(text)) return "waiting";
      return isDetail || (this.waiting.length === 0 && /^\s*(?:Caused by: |\}$)/.test(text)) ? phase : undefined;
    }
    if (!this.#hasDetails) return undefined;
    if (isDetail) return phase;
    return phase === "thrown" && !THROWN.test(text) && !isTrouble(text) ? "waiting" : undefined;
  }

  /** Nothing marks the end of a Python exception's message, so only lines that look like more of it are taken. */
  #afterConclusion(text: string, whole: string, isIndented: boolean): Phase | "waiting" | undefined {
    if (text === "" || CHAIN.test(text)) return "waiting";
    if (DRIVER_DETAIL.test(text)) return "concluded";
    const isAfterGap = this.waiting.some((line) => !/^\S+$/.test(splitPrefix(line.text).text));
    if (isAfterGap || PASSED_TEST.test(text) || isEntry(whole)) return undefined;
    if (isIndented) return "concluded";
    // A logger begins each entry with its level, so a line without one is more of the last.
    if (isEntry(this.lines[0]?.text ?? "")) return CLOCK.test(whole) || THROWN.test(text) ? undefined : "concluded";
    // pydantic names a field, and indents what is wrong with it.
    return this.waiting.length === 0 && /^[\w.]+$/.test(text) ? "waiting" : undefined;
  }
}

/** Groups lines into records: a line with the stack, the traceback or the indented details that belong to it. */
export class Grouper<T extends { readonly text: string }> {
  #open: OpenRecord<T> | undefined;

  /** Takes the next line, and gives the records that it shows to be complete. */
  push(line: T): T[][] {
    if (this.#open?.take(line)) return [];
    const complete = this.flush();
    this.#open = new OpenRecord(line);
    return complete;
  }

  /** Gives what is left. */
  flush(): T[][] {
    const open = this.#open;
    this.#open = undefined;
    return open ? [open.lines, ...open.waiting.map((line) => [line])] : [];
  }
}

export function grouped<T extends { readonly text: string }>(lines: readonly T[]): T[][] {
  const grouper = new Grouper<T>();
  return [...lines.flatMap((line) => grouper.push(line)), ...grouper.flush()];
}
