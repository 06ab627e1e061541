import { marker } from "../../../streams/log/markers.ts";
import { CANNOT_FORK, type ExecutionEvent } from "../../execution.ts";

/** No report or marker is longer, so this much of an unfinished line may be the start of one. */
const HELD_BYTES = 128;
const COMPLAINT_BYTES = 500;
/** As dash, busybox and bash say it. Bash prints "fork: retry" while it is still trying, which is not yet a failure. */
const FAILED_FORK = /: (?:Cannot fork|can't fork|fork: (?!retry))/;

type WrapperReport = ExecutionEvent | { readonly type: "started" };

/**
 * Reads a wrapper's stderr. Its reports start with `token`. The rest is what its shell and relay complain of, and
 * after the report "unlogged" it is the command's output.
 */
export class ReportReader {
  readonly #separator: RegExp;
  #held = "";
  #complaints = "";
  #isUnlogged = false;

  constructor(token: string, nonce: string) {
    this.#separator = new RegExp(`${token} (.*)\\n|${marker("EXIT", nonce)}:\\d+\\n`);
  }

  /** The cause in the last complaint, as in "cat: write error: No space left on device". */
  get cause(): string | undefined {
    return this.#complaints.trim().split(/\n|: /).at(-1) || undefined;
  }

  push(bytes: Buffer): WrapperReport[] {
    // Text and reports alternate.
    const parts: (string | undefined)[] = (this.#held + bytes.toString("latin1")).split(this.#separator);
    const last = parts.pop() ?? "";
    const cut = Math.max(last.lastIndexOf("\n") + 1, last.length - HELD_BYTES);
    this.#held = last.slice(cut);
    return [...parts, last.slice(0, cut)].flatMap((part = "", index) =>
      index % 2 ? this.#report(part) : this.#text(part),
    );
  }

  #text(text: string): WrapperReport[] {
    if (text === "") return [];
    if (this.#isUnlogged) return [{ type: "unlogged", bytes: Buffer.from(text, "latin1") }];
    this.#complaints = (this.#complaints + text).slice(-COMPLAINT_BYTES);
    return FAILED_FORK.test(text) ? [{ type: "limit", reason: "log write failed", detail: CANNOT_FORK }] : [];
  }

  #report(report: string): WrapperReport[] {
    const [word, code] = report.split(" ");
    const detail = this.cause ?? "the relay was killed";
    if (word === "started") return [{ type: "started" }];
    if (word === "exit") return [{ type: "exit", outcome: { kind: "exited", code: Number(code) } }];
    if (word === "drained") return [{ type: "closed" }];
    if (word === "limit") return [{ type: "limit", reason: "log limit passed" }];
    if (word === "fault") return [{ type: "limit", reason: "log write failed", detail }];
    if (word !== "unlogged") return [];
    this.#isUnlogged = true;
    // What the relay had read and could not write died with it.
    return this.#text(`\n[Some output is missing here, because the log could not be written: ${detail}]\n`);
  }
}
