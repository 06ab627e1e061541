import { randomUUID } from "node:crypto";
import { closeSync, existsSync, openSync, renameSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { codeOf, isGone, messageOf } from "../errors.ts";
import { claimFolder, FOLLOW_SUFFIX, releaseFolder } from "../log/storage.ts";
import { TaskLog } from "./task-log.ts";

export const LOG_FOLDER_ERROR = "ERR_LOG_FOLDER";

/** UUIDs come from a pool, which is quicker than asking the system each time. */
const newNonce = (): string => randomUUID().replaceAll("-", "").slice(-16);

/** A log that has been created for a command yet to start. */
export interface NewLog {
  /** Empty for a foreground command. */
  readonly id: string;
  readonly log: TaskLog;
  readonly fd: number;
}

/** A session's folder of logs, which also hands out its task ids: an id is taken by creating its log. */
export class LogFolder {
  readonly path: string;
  #lastNumber = 0;
  #claimed = false;

  constructor(path: string) {
    this.path = path;
  }

  /** A log that uses up no id. */
  createForeground(): NewLog {
    const nonce = newNonce();
    const path = join(this.path, `fg-${nonce}.log`);
    const fd = this.#explained(() => this.#create(path));
    return { id: "", log: new TaskLog(path, nonce, fd), fd };
  }

  createNumbered(): NewLog {
    const { id, path, fd } = this.#explained(() => this.#takeId());
    return { id, log: new TaskLog(path, newNonce(), fd), fd };
  }

  /** Undoes a creation, giving the id back if it is still the newest. */
  discard({ id, log }: Pick<NewLog, "id" | "log">): void {
    if (id === `bg-${this.#lastNumber}`) this.#lastNumber--;
    for (const path of [log.path, `${log.path}.cmd`]) if (existsSync(path)) unlinkSync(path);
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
      if (![".log", ".log.gz", FOLLOW_SUFFIX].some((suffix) => existsSync(join(this.path, id + suffix)))) return id;
    }
  }

  claim(): void {
    claimFolder(this.path);
    this.#claimed = true;
  }

  release(): void {
    releaseFolder(this.path);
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
