import type { Chunk } from "../shapes.ts";
import { type FileCursor, resetAt } from "./file-cursor.ts";
import { identityOf } from "./open-file.ts";

/** Writers reopen a rotated log one by one, so the old file is read until it has been quiet this long. */
const DRAIN_MS = 5000;

interface Draining {
  readonly cursor: FileCursor;
  size: number;
  grewAt: number;
}

/** The files that a log's path used to name, and that a writer may still have open. */
export class RenamedFiles {
  readonly #files = new Set<Draining>();

  get isEmpty(): boolean {
    return this.#files.size === 0;
  }

  add(cursor: FileCursor): void {
    this.#files.add({ cursor, size: 0, grewAt: Date.now() });
  }

  /** Gives back a file that the path names again, so that it is not read twice. */
  take(identity: string): FileCursor | undefined {
    const found = [...this.#files].find(({ cursor }) => identityOf(cursor.file.opened) === identity);
    if (found) this.#files.delete(found);
    return found?.cursor;
  }

  /** Their new lines, between two resets. These go in only where they split no line of the `current` file. */
  async *drain(current: FileCursor, isLastRead: boolean): AsyncGenerator<Chunk> {
    for (const draining of this.#files) {
      const { cursor } = draining;
      const stats = cursor.file.stat();
      if (stats.size !== draining.size) [draining.size, draining.grewAt] = [stats.size, Date.now()];
      const isOver = isLastRead || Date.now() - draining.grewAt >= DRAIN_MS;
      if (stats.size > cursor.offset - cursor.start) {
        yield* current.read(current.file.stat(), "whole lines");
        if (current.isAtLineEnd || isOver) {
          yield* betweenResets(cursor.read(stats, isOver ? "everything" : "whole lines"), current);
        }
      }
      if (isOver && this.#files.delete(draining)) cursor.file.close();
    }
  }

  close(): void {
    for (const { cursor } of this.#files) cursor.file.close();
    this.#files.clear();
  }
}

async function* betweenResets(chunks: AsyncIterable<Chunk>, current: FileCursor): AsyncGenerator<Chunk> {
  let isFirst = true;
  for await (const chunk of chunks) {
    if (isFirst) yield resetAt(chunk.offset);
    isFirst = false;
    yield chunk;
  }
  if (!isFirst) yield resetAt(current.offset);
}
