import { TextDecoder } from "node:util";

const MAX_ESCAPE_BYTES = 4096;
const MAX_CHARACTER_BYTES = 4;
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_k][^\x07\x1b]*\x1b?|[ -/]*)$/;
/** This reads bytes as Latin-1. */
const UNFINISHED_UTF8 = /(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/;

/** A text encoding: how to decode it, and where its bytes may be cut. */
export class Encoding {
  readonly isUtf8: boolean;
  readonly #decoder: TextDecoder;
  /** The bytes in an ASCII character: two in UTF-16, and one in every other encoding. */
  readonly width: number;

  /** Throws a `RangeError` that names `label` if `TextDecoder` does not know it. */
  constructor(label: string) {
    this.#decoder = new TextDecoder(label, { ignoreBOM: true });
    this.isUtf8 = this.#decoder.encoding === "utf-8";
    this.width = this.#decoder.encoding.startsWith("utf-16") ? 2 : 1;
  }

  decode(bytes: Buffer): string {
    if (this.isUtf8) return bytes.toString();
    // Line by line, so that neither a shift state nor a broken character reaches into the next line.
    const lines: string[] = [];
    let start = 0;
    for (const end of [...this.lineEnds(bytes), bytes.length + this.width]) {
      lines.push(this.#decodeWhole(bytes.subarray(start, end - this.width)).join(""));
      start = end;
    }
    return lines.join("\n");
  }

  /** The index just past each newline, plus `shift`. */
  lineEnds(bytes: Buffer, shift = 0): number[] {
    const newline = this.#encode("\n");
    const ends: number[] = [];
    for (let at = bytes.indexOf(newline); at >= 0; at = bytes.indexOf(newline, at + 1)) {
      if (this.width === 1 || at % 2 === 0) ends.push(shift + at + this.width);
    }
    return ends;
  }

  /** The index just past the last `character` that starts at or before `limit`, or 0 if there is none. */
  pastLast(character: "\n" | "\r", bytes: Buffer, limit: number): number {
    const wanted = this.#encode(character);
    let at = bytes.lastIndexOf(wanted, limit);
    while (at > 0 && at % this.width !== 0) at = bytes.lastIndexOf(wanted, at - 1);
    return at < 0 ? 0 : at + this.width;
  }

  /** The length of `bytes` without a last character or escape sequence that has not arrived whole. */
  wholeLength(bytes: Buffer): number {
    const end = bytes.length - (bytes.length % this.width);
    const tail = bytes.subarray(Math.max(0, end - MAX_ESCAPE_BYTES), end);
    const units = this.width === 1 ? tail.toString("latin1") : this.decode(tail);
    const unfinished = UNFINISHED_ESCAPE.exec(units) ?? (this.isUtf8 ? UNFINISHED_UTF8.exec(units.slice(-3)) : null);
    if (unfinished || this.isUtf8) return end - (unfinished?.[0].length ?? 0) * this.width;
    for (let length = end; length >= 0 && length > end - MAX_CHARACTER_BYTES; length -= this.width) {
      const [, brokenEnd] = this.#decodeWhole(bytes.subarray(0, length));
      if (brokenEnd === "") return length;
    }
    return end;
  }

  /** The text of the whole characters, and what stands for a last one that is cut short. */
  #decodeWhole(bytes: Buffer): [string, string] {
    return [this.#decoder.decode(bytes, { stream: true }), this.#decoder.decode()];
  }

  #encode(character: string): number | Buffer {
    const code = character.charCodeAt(0);
    if (this.width === 1) return code;
    return Buffer.from(this.#decoder.encoding === "utf-16le" ? [code, 0] : [0, code]);
  }
}
