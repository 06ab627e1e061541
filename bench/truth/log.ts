import { existsSync, readFileSync, statSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";

/** A tool's raw output, with the time at which each line arrived. */
export class Log {
  readonly lines: { at: number; text: string }[] = [];
  #path?: string;
  #size = 0;
  #timer = setInterval(() => this.read(), 10).unref();

  follow(path: string) {
    this.read();
    [this.#path, this.#size] = [path, 0];
  }

  read() {
    if (!this.#path || !existsSync(this.#path) || statSync(this.#path).size <= this.#size) return;
    const bytes = readFileSync(this.#path);
    const texts = stripVTControlCharacters(bytes.subarray(this.#size).toString().replaceAll("\x1bc", "")).split(
      /\r?\n/,
    );
    this.#size = bytes.length;
    for (const text of texts) if (text.trim()) this.lines.push({ at: Date.now(), text });
  }

  includes(word: string) {
    this.read();
    return this.lines.some(({ text }) => text.includes(word));
  }

  lastAt = (before = Number.POSITIVE_INFINITY) => this.lines.findLast(({ at }) => at <= before)?.at ?? 0;

  close() {
    clearInterval(this.#timer);
  }
}
