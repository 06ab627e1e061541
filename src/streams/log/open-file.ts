import { close, constants, fstatSync, openSync, read, readSync, type Stats } from "node:fs";
import { promisify } from "node:util";

const readAt = promisify(read);
/** A read of up to this size is synchronous, since a trip through the thread pool would take far longer. */
const SMALL_READ_BYTES = 4096;

export const identityOf = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

/**
 * A regular file, open for reading. Opening is synchronous, so that the file which is read is the one that was
 * there when the caller asked, whatever happens to its name next.
 */
export class OpenFile {
  readonly path: string;
  readonly opened: Stats;
  #fd: number | undefined;
  #busy: Promise<unknown> = Promise.resolve();

  constructor(path: string) {
    this.path = path;
    // Opening a named pipe would block until it has a writer.
    this.#fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    this.opened = fstatSync(this.#fd);
    if (this.opened.isFile()) return;
    this.close();
    const kind = this.opened.isDirectory() ? "a folder" : this.opened.isFIFO() ? "a named pipe" : "a device";
    throw new Error(`it is ${kind}, not a regular file`);
  }

  async read(position: number, length: number): Promise<Buffer> {
    if (length <= SMALL_READ_BYTES) return this.readNow(position, length);
    const buffer = Buffer.allocUnsafe(length);
    const reading = readAt(this.#openFd(), buffer, 0, length, position);
    this.#busy = Promise.allSettled([this.#busy, reading]).then(() => {});
    const { bytesRead } = await reading;
    return buffer.subarray(0, bytesRead);
  }

  /** It blocks, so it is for a few bytes only. */
  readNow(position: number, length: number): Buffer {
    const buffer = Buffer.allocUnsafe(length);
    return buffer.subarray(0, readSync(this.#openFd(), buffer, 0, length, position));
  }

  /** The file's last bytes. Call it straight after opening, before the file can change. */
  lastBytes(most: number): Buffer {
    const buffer = Buffer.alloc(Math.min(most, this.opened.size));
    readSync(this.#fd as number, buffer, 0, buffer.length, this.opened.size - buffer.length);
    return buffer;
  }

  stat(): Stats {
    return fstatSync(this.#fd as number);
  }

  /** A read under way finishes first, or it could land on whichever file gets this descriptor next. */
  close(): void {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) void this.#busy.then(() => close(fd, () => {}));
  }

  #openFd(): number {
    if (this.#fd === undefined) throw new Error("the file was closed");
    return this.#fd;
  }
}
