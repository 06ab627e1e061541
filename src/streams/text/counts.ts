/** The most that a count in an escape sequence can mean. A few bytes could otherwise ask for millions of cells. */
export const MAX_COUNT = 500;

const ESCAPE = 0x1b;
/** The second byte of U+009B, which stands for `ESC [`. */
const C1_CSI = 0x9b;
// These read bytes as Latin-1. The sequences are those that the emulator carries out one step at a time.
const COUNTED = /(\x1b\[|\xc2\x9b)(\d+)([\d;:]*)([STLMIZb])/g;
const UNFINISHED = /(?:(?:\x1b\[|\xc2\x9b)[\d;:]{0,256}|\x1b|\xc2)$/;

/** Lowers the counts in a program's output before a terminal emulator sees them, however the output is split. */
export class CountClamp {
  #unfinished = "";

  /** `bytes` with their counts clamped. A sequence that has not arrived whole comes with the next call. */
  apply(bytes: Uint8Array, screenRows: number): Uint8Array {
    const isPlain = !bytes.includes(ESCAPE) && !bytes.includes(C1_CSI) && bytes.at(-1) !== 0xc2;
    if (isPlain && this.#unfinished === "") return bytes;
    const text = this.#unfinished + Buffer.from(bytes).toString("latin1");
    this.#unfinished = UNFINISHED.exec(text)?.[0] ?? "";
    const clamped = text.slice(0, text.length - this.#unfinished.length).replace(COUNTED, (...parts: string[]) => {
      const [, start, count, rest, final = ""] = parts;
      // Scrolling by more rows than the screen has changes nothing more.
      return `${start}${Math.min(Number(count), "STLM".includes(final) ? screenRows : MAX_COUNT)}${rest}${final}`;
    });
    return Buffer.from(clamped, "latin1");
  }
}
