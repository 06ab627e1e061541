import type { Screen } from "../screen.ts";
import type { Pty } from "./pty.ts";

/** The program is held back while this much of its output waits to be drawn. */
const PAUSE_BYTES = 256 * 1024;
/** Where it cannot be held back, the screen skips a flood past this, but for its end. The log still has all of it. */
const SKIP_BYTES = 4 * 2 ** 20;

/** Passes output to the screen no faster than it is drawn. Output that holds `exitMarker` is never skipped. */
export function screenFeed(
  screen: Pick<Screen, "write">,
  source: Pick<Pty, "pause" | "resume">,
  exitMarker: string,
): { write(bytes: Buffer): void; flush(): void } {
  let undrawn = 0;
  let newest: Buffer[] = [];
  let newestBytes = 0;

  function draw(bytes: Buffer): void {
    undrawn += bytes.length;
    if (undrawn > PAUSE_BYTES) source.pause();
    screen.write(bytes, () => {
      undrawn -= bytes.length;
      if (undrawn >= PAUSE_BYTES / 2) return;
      source.resume();
      flush();
    });
  }

  function flush(): void {
    newestBytes = 0;
    for (const bytes of newest.splice(0)) draw(bytes);
  }

  function write(bytes: Buffer): void {
    if (newest.length === 0 && undrawn < SKIP_BYTES) {
      draw(bytes);
      return;
    }
    newest.push(bytes);
    newestBytes += bytes.length;
    if (newestBytes < SKIP_BYTES) return;
    const all = Buffer.concat(newest);
    const markerAt = all.indexOf(exitMarker);
    newest = [all.subarray(-PAUSE_BYTES)];
    newestBytes = PAUSE_BYTES;
    if (markerAt >= 0 && markerAt < all.length - PAUSE_BYTES) draw(all.subarray(markerAt, markerAt + PAUSE_BYTES));
  }

  return { write, flush };
}
