import { isTrouble } from "../digest/trouble.ts";
import { splitPrefix } from "../text/prefix.ts";

/** A frame of a stack in JavaScript, Java, .NET, Rust, Python, Ruby, PHP or Go. */
export const FRAME =
  /^\s+(?:at (?:\S.{0,500}(?:\)|:\d+|:line \d+)(?: \{| ~?\[.*\])?|<\w+>)$|File ".{1,500}", line \d|from \S+:\d|\.\.\. \d+ (?:more|common)|\S+\.go:\d+(?: \+0x\w+)?$)|^#\d+ \S+\(\d+\): /;
export const TRACEBACK = /^[\s+]*(?:Exception Group )?Traceback \(most recent call last\):/;
/** What stands between an exception and the one that it led to. */
export const CHAIN = /^\s*(?:During handling of the above exception|The above exception was the direct cause)/;
/** The first line of a thrown error. Its message may go on for some lines before the frames begin. */
const THROWN = /^\s*(?:Uncaught )?[\w.$]{0,100}(?:Error|Exception)(?: \[\w+\])?(?::|$)|^panic: |^fatal error: /;
const GO_CALL = /^(?:goroutine \d+ \[|created by |[\w./*()[\]-]+\(.*\)$)/;
const MAX_WAITING = 24;
const MAX_LINES = 1000;

const indentOf = (text: string): number => text.search(/\S/);

/** The record that is being read. `waiting` are lines that belong to it only if more of its stack follows them. */
interface Open<T> {
  readonly lines: T[];
  readonly source: string | undefined;
  readonly indent: number;
  readonly isTrouble: boolean;
  readonly waiting: T[];
  phase: "line" | "thrown" | "frames" | "traceback" | "concluded";
}

/** Whether a line is part of the open record, is not, or may be. Moves the record on to the phase that it begins. */
function placeOf<T extends { text: string }>(open: Open<T>, text: string): "in" | "out" | "maybe" {
  const { phase, waiting } = open;
  const enter = (next: Open<T>["phase"]): "in" => {
    open.phase = next;
    return "in";
  };
  if (phase === "traceback") return indentOf(text) > open.indent || text === "" ? "in" : enter("concluded");
  if (TRACEBACK.test(text)) {
    const isChained = waiting.some((line) => CHAIN.test(splitPrefix(line.text).text));
    return isChained || (phase === "line" && open.isTrouble) ? enter("traceback") : "out";
  }
  if (phase === "concluded") return text === "" || CHAIN.test(text) ? "maybe" : "out";
  if (FRAME.test(text)) return enter("frames");
  if (phase === "frames") {
    if (GO_CALL.test(text)) return "maybe";
    const goesOn = /^\s*(?:Caused by: |\}$)/.test(text) || indentOf(text) > open.indent;
    return goesOn && waiting.length === 0 ? "in" : "out";
  }
  if (!open.isTrouble) return "out";
  if (waiting.length === 0 && indentOf(text) > open.indent && !isTrouble(text)) return "in";
  return phase === "thrown" && !THROWN.test(text) && !isTrouble(text) ? "maybe" : "out";
}

/** Groups lines into records: a line with the stack, the traceback or the indented details that belong to it. */
export class Grouper<T extends { readonly text: string }> {
  #open: Open<T> | undefined;

  /** Takes the next line, and gives the records that it shows to be complete. */
  push(line: T): T[][] {
    const { source, text } = splitPrefix(line.text);
    const open = this.#open;
    if (!open) {
      const phase = TRACEBACK.test(text) ? "traceback" : THROWN.test(text) ? "thrown" : "line";
      const indent = Math.max(0, indentOf(text));
      this.#open = { lines: [line], source, indent, isTrouble: isTrouble(line.text), waiting: [], phase };
      return [];
    }
    const hasRoom = open.lines.length < MAX_LINES && open.waiting.length < MAX_WAITING;
    const place = hasRoom && source === open.source ? placeOf(open, text) : "out";
    if (place === "out") return [...this.flush(), ...this.push(line)];
    open.waiting.push(line);
    if (place === "in") open.lines.push(...open.waiting.splice(0));
    return [];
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
