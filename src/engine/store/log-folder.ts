import { randomUUID } from "node:crypto";
import { closeSync, existsSync, openSync, renameSync, rmSync, statfsSync, unlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, isGone, type LogError, messageOf } from "../../streams/errors.ts";
import { Archive } from "./archive.ts";
import { claimFolder, FOLLOW_SUFFIX, releaseFolder } from "./folders.ts";
import { filesOfLog } from "./log-files.ts";
import { numberOf } from "./records.ts";
import { TaskLog } from "./task-log.ts";

export const LOG_FOLDER_ERROR = "ERR_LOG_FOLDER";
/** With less room than this, a foreground command is better off without a log. */
const LEAST_FREE_BYTES = 256 * 1024;

/** UUIDs come from a pool, which is quicker than asking the system each time. */
const newNonce = (): string => randomUUID().replaceAll("-", "").slice(-16);

/** A log that has been created for a command yet to start. */
export interface NewLog {
  readonly id: string;
  readonly log: TaskLog;
  readonly fd: number;
}

/** A session's folder of logs, which also hands out its task ids: an id is taken by creating its log. */
export class LogFolder {
  readonly path: string;
  readonly #archive: Archive;
  /** Other sessions' folders that hold a log of this one's. */
  readonly #borrowed = new Set<string>();
  #lastNumber = 0;
  #claimed = false;

  constructor(path: string, logError: LogError) {
    this.path = path;
    this.#archive = new Archive(logError);
  }

  /** A log that uses up no number. */
  createForeground(): NewLog {
    const nonce = newNonce();
    const id = `fg-${nonce}`;
    const path = join(this.path, `${id}.log`);
    return this.#explained(() => {
      const fd = this.#create(path);
      const created = { id, log: new TaskLog(path, nonce, fd), fd };
      const { bavail, bfree, blocks, bsize } = statfsSync(this.path);
      if (blocks === 0 || (process.getuid?.() === 0 ? bfree : bavail) * bsize >= LEAST_FREE_BYTES) return created;
      created.log.close();
      this.discard(created);
      throw new Error("no space left on device (ENOSPC)");
    });
  }

  createNumbered(): NewLog {
    const { id, path, fd } = this.#explained(() => this.#takeId());
    return { id, log: new TaskLog(path, newNonce(), fd), fd };
  }

  /** Undoes a creation, giving the id back if it is still the newest. */
  discard({ id, log }: Pick<NewLog, "id" | "log">): void {
    if (id === `bg-${this.#lastNumber}`) this.#lastNumber--;
    for (const path of filesOfLog(log.path)) if (existsSync(path)) rmSync(path, { recursive: true });
  }

  /** Gives a foreground command's log the next id. The command gets its id even if its log is gone. */
  number(log: TaskLog): string {
    const source = log.path;
    try {
      const { id, path, fd } = this.#takeId();
      closeSync(fd);
      log.path = path;
      if (existsSync(source)) renameSync(source, path);
      else unlinkSync(path);
      return id;
    } catch {
      log.path = source;
      return this.nextId();
    }
  }

  /** An id that no file of this session has, from this run or an earlier one. */
  nextId(): string {
    for (;;) {
      const id = `bg-${++this.#lastNumber}`;
      if (!this.#hasFiles(id)) return id;
    }
  }

  /** Keeps an id from being handed out again, also once its log is gone. */
  reserve(id: string): void {
    this.#lastNumber = Math.max(this.#lastNumber, numberOf(id));
  }

  /** The id for a task from another session: its own, if that is free. Its log stays where it is, safe from sweeps. */
  takeOver({ id, log }: Pick<NewLog, "id" | "log">): string {
    const folder = dirname(log.path);
    this.claim();
    if (folder === this.path) return basename(log.path, ".log");
    claimFolder(folder);
    this.#borrowed.add(folder);
    if (numberOf(id) <= this.#lastNumber || this.#hasFiles(id)) return this.nextId();
    this.reserve(id);
    return id;
  }

  checkWritable(): void {
    this.#explained(() => this.claim());
  }

  claim(): void {
    claimFolder(this.path);
    this.#claimed = true;
  }

  /** Gzips a finished log, unless it is another session's. */
  archive(log: TaskLog, delayMs = 0): void {
    if (dirname(log.path) === this.path) this.#archive.add(log, delayMs);
  }

  async close(): Promise<void> {
    await this.#archive.close();
    for (const folder of [this.path, ...this.#borrowed]) releaseFolder(folder);
  }

  #hasFiles(id: string): boolean {
    return [...filesOfLog(`${id}.log`), id + FOLLOW_SUFFIX].some((name) => existsSync(join(this.path, name)));
  }

  #takeId(): { id: string; path: string; fd: number } {
    for (;;) {
      const id = this.nextId();
      const path = join(this.path, `${id}.log`);
      try {
        return { id, path, fd: this.#create(path) };
      } catch (error) {
        if (codeOf(error) === "EEXIST" && (error as NodeJS.ErrnoException).path === path) continue;
        this.#lastNumber--;
        throw error;
      }
    }
  }

  #create(path: string): number {
    try {
      if (this.#claimed) return openSync(path, "ax", 0o600);
    } catch (error) {
      if (!isGone(error)) throw error;
    }
    this.claim();
    return openSync(path, "ax", 0o600);
  }

  #explained<T>(create: () => T): T {
    try {
      return create();
    } catch (error) {
      const message = `Cannot write logs in ${this.path}: ${messageOf(error)}. Check XDG_STATE_HOME.`;
      throw Object.assign(new Error(message), { code: LOG_FOLDER_ERROR });
    }
  }
}
