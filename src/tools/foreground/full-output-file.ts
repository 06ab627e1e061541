import { closeSync, createWriteStream, openSync, renameSync, rmSync, type WriteStream } from "node:fs";
import { finished } from "node:stream/promises";
import { messageOf } from "../../streams/errors.ts";

const BLOCK_BYTES = 2 ** 20;
/** A UTF-16 unit takes at most this many bytes in UTF-8. */
const MOST_BYTES_PER_UNIT = 3;

/** Puts an empty file of ours at `path`. Whoever has the old one open writes on, unseen. */
function takeOver(path: string): WriteStream {
  const draft = `${path}.new`;
  const fd = openSync(draft, "wx", 0o600);
  try {
    renameSync(draft, path);
  } catch (error) {
    closeSync(fd);
    rmSync(draft, { force: true });
    throw error;
  }
  return createWriteStream(path, { fd });
}

/** Pi's full-output file, written by us. It reuses its blocks, since new memory for each piece costs more than the write. */
export class FullOutputFile {
  /** Why it could not be written. */
  failure: string | undefined;
  readonly #stream: WriteStream;
  readonly #spare: Buffer[] = [];
  #block: Buffer = Buffer.allocUnsafe(BLOCK_BYTES);
  #used = 0;

  /** Throws if the file at `path` cannot be replaced. */
  constructor(path: string) {
    this.#stream = takeOver(path).on("error", (error) => this.#fail(error));
  }

  /** Returns how many bytes `text` takes. */
  write(text: string): number {
    const room = MOST_BYTES_PER_UNIT * text.length;
    if (this.#used + room > this.#block.length) this.flush();
    if (room > this.#block.length) this.#block = Buffer.allocUnsafe(room);
    const bytes = this.#block.write(text, this.#used);
    this.#used += bytes;
    return bytes;
  }

  flush(): void {
    const [block, used] = [this.#block, this.#used];
    this.#used = 0;
    if (used === 0 || !this.#stream.writable) return;
    this.#stream.write(block.subarray(0, used), () => this.#spare.push(block));
    this.#block = this.#spare.pop() ?? Buffer.allocUnsafe(BLOCK_BYTES);
  }

  async close(): Promise<void> {
    this.flush();
    await finished(this.#stream.end()).catch((error) => this.#fail(error));
  }

  #fail(error: unknown): void {
    this.failure ??= messageOf(error);
  }
}
