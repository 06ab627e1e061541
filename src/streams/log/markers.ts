import { concat, defer, type MonoTypeOperatorFunction, of, switchMap } from "rxjs";
import type { Chunk } from "../shapes.ts";
import { after } from "../time.ts";

const PREFIX = "__PI_BG_";
/** Underscores at the end of the output could be the start of a marker. After this long they are passed on. */
const UNDERSCORE_HOLD_MS = 500;
const LONGEST_CODE = ":255\r\n".length;

/** The start of the line that closes a task's log. The exit marker goes on with `:<code>`. */
export const marker = (kind: "EXIT" | "LIMIT" | "GONE", nonce: string): string => `${PREFIX}${kind}__:${nonce}`;

/** Takes one task's markers out of its chunks, holding back what may be the start of one. */
class MarkerFilter {
  readonly #heads: string[];
  readonly #longest: number;
  #held: Chunk | undefined;

  constructor(nonce: string) {
    this.#heads = [marker("EXIT", nonce), marker("LIMIT", nonce), marker("GONE", nonce)];
    this.#longest = marker("LIMIT", nonce).length + LONGEST_CODE;
  }

  get holdsUnderscores(): boolean {
    return this.#held !== undefined && this.#held.bytes.length <= 2;
  }

  push(chunk: Chunk): Chunk[] {
    const kept = chunk.reset ? [...this.flush(), { ...chunk, bytes: new Uint8Array() }] : [];
    const offset = this.#held?.offset ?? chunk.offset;
    const bytes = this.#held
      ? Buffer.concat([this.#held.bytes, chunk.bytes])
      : Buffer.from(chunk.bytes.buffer, chunk.bytes.byteOffset, chunk.bytes.length);
    const slice = (from: number, to: number): Chunk[] =>
      to > from ? [{ bytes: bytes.subarray(from, to), offset: offset + from, reset: false }] : [];

    let from = 0;
    for (let at = bytes.indexOf(PREFIX); at >= 0; at = bytes.indexOf(PREFIX, Math.max(at + 1, from))) {
      const found = this.#tailOf(bytes, at)?.match(/^(?::\d{1,3})?\r?\n/);
      if (!found) continue;
      kept.push(...slice(from, at));
      from = bytes.indexOf("\n", at) + 1;
    }
    let hold = Math.max(from, bytes.length - this.#longest);
    while (hold < bytes.length && !this.#mayStartMarker(bytes, hold)) hold++;
    [this.#held] = slice(hold, bytes.length);
    return [...kept, ...slice(from, hold)];
  }

  /** Gives up what was held back. If it has our nonce it is a marker that was cut short, and is dropped. */
  flush(): Chunk[] {
    const held = this.#held;
    this.#held = undefined;
    return held && this.#tailOf(Buffer.from(held.bytes), 0) === undefined ? [held] : [];
  }

  /** What follows the nonce, if one of our markers starts at `at`. */
  #tailOf(bytes: Buffer, at: number): string | undefined {
    const text = bytes.toString("latin1", at, at + this.#longest);
    const head = this.#heads.find((head) => text.startsWith(head));
    return head && text.slice(head.length);
  }

  #mayStartMarker(bytes: Buffer, at: number): boolean {
    if (bytes[at] !== PREFIX.charCodeAt(0)) return false;
    const tail = this.#tailOf(bytes, at);
    if (tail !== undefined) return /^(?::\d{0,3})?\r?$/.test(tail);
    return this.#heads.some((head) => head.startsWith(bytes.toString("latin1", at)));
  }
}

/**
 * Removes a task's markers (`__PI_BG_EXIT__:<nonce>:<code>`, `__PI_BG_LIMIT__:<nonce>`, `__PI_BG_GONE__:<nonce>`,
 * each with its newline), wherever they sit and however they are split. Offsets stay true to the file. A marker
 * with another nonce is ordinary output.
 */
export function stripMarkers(nonce: string): MonoTypeOperatorFunction<Chunk> {
  return (chunks) =>
    defer(() => {
      const markers = new MarkerFilter(nonce);
      const release = defer(() => markers.flush());
      const lateRelease = after(UNDERSCORE_HOLD_MS).pipe(switchMap(() => release));
      return concat(chunks, of(undefined)).pipe(
        switchMap((chunk) => {
          if (!chunk) return release;
          const kept = markers.push(chunk);
          return markers.holdsUnderscores ? concat(kept, lateRelease) : kept;
        }),
      );
    });
}
