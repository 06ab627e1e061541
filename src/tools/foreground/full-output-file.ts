import { randomBytes } from "node:crypto";
import { createWriteStream, type WriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import type { BashToolDetails } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../streams/errors.ts";
import { PAGE } from "../calls/reply.ts";

export type Saved = Pick<BashToolDetails, "fullOutputPath" | "fullOutputError">;

/** A command's own bytes, in a file like Pi's. Up to a page of them wait in memory, since most output needs no file. */
export class FullOutputFile {
  readonly #waiting: Uint8Array[] = [];
  #size = 0;
  #stream: WriteStream | undefined;
  #saved: Saved = {};

  get size(): number {
    return this.#size;
  }

  write(bytes: Uint8Array): void {
    this.#size += bytes.length;
    this.#waiting.push(bytes);
    if (this.#stream || this.#size > PAGE.maxBytes) this.save();
  }

  /** Makes the file if there is none yet. Returns its path, or why it could not be written. */
  save(): Saved {
    this.#stream ??= this.#create();
    for (const bytes of this.#waiting.splice(0)) if (this.#stream.writable) this.#stream.write(bytes);
    return this.#saved;
  }

  /** The file is removed unless it is wanted, and also if it is cut short, since it would pass for the full output. */
  async close(isWanted: boolean): Promise<Saved> {
    if (isWanted) this.save();
    const stream = this.#stream;
    if (!stream) return {};
    await finished(stream.end()).catch(() => {}); // the listener has the error
    if (!isWanted || !this.#saved.fullOutputPath) await rm(stream.path, { force: true }).catch(() => {});
    return this.#saved;
  }

  #create(): WriteStream {
    const path = join(tmpdir(), `pi-bash-${randomBytes(8).toString("hex")}.log`);
    this.#saved = { fullOutputPath: path };
    return createWriteStream(path, { mode: 0o600, flags: "wx" }).on("error", (error) => {
      this.#saved = { fullOutputError: messageOf(error) };
    });
  }
}
