import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import {
  catchError,
  concat,
  concatMap,
  defer,
  EMPTY,
  from,
  lastValueFrom,
  map,
  merge,
  type Observable,
  share,
  tap,
  throttleTime,
  toArray,
} from "rxjs";
import type { Task } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { quietScheduler } from "../../streams/quiet-scheduler.ts";
import type { Chunk, Passage } from "../../streams/shapes.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { type SanitizeOptions, sanitize } from "../../streams/text/sanitize.ts";
import { fill, RESET } from "../parts/fit.ts";
import { rowWords } from "../parts/look.ts";
import { linesBefore } from "./lines.ts";
import { GROWTH_MS, type LogSource, sourceOf } from "./source.ts";

const EARLIER_LINES = 10;
const KEPT_BYTES = 4 * 2 ** 20;
/** Small pieces are joined up to this size. */
const CHUNK_BYTES = 4096;
const MAX_NAME_COLUMNS = 16;
/** Cyan, magenta, yellow, green and blue, then their bright forms. Red would read as an error. */
const NAME_COLOURS = [36, 35, 33, 32, 34, 96, 95, 93, 92, 94];

interface Member {
  readonly item: Task;
  readonly prefix: string;
}

const nameOf = ({ name, id }: Task): string => name ?? id;

/**
 * Several tasks' output as one log, each line behind its task's name. Logs hold no times, so lines can be put in order
 * only as they arrive: this starts with each task's last lines, and follows them all while `changes` is subscribed.
 */
export class MergedLog implements LogSource {
  readonly changes: Observable<unknown>;
  readonly #theme: Theme;
  readonly #chunks: Chunk[] = [];
  /** Each task's unfinished line, such as a question. These stay at the bottom until they are finished. */
  readonly #unfinished = new Map<Member, string>();
  #end = 0;

  constructor(items: readonly Task[], theme: Theme) {
    this.#theme = theme;
    const width = Math.min(MAX_NAME_COLUMNS, Math.max(...items.map((item) => visibleWidth(nameOf(item)))));
    const members = items.map((item, index) => ({
      item,
      prefix: `\x1b[0;${NAME_COLOURS[index % NAME_COLOURS.length]}m${fill(nameOf(item), width)} │${RESET} `,
    }));
    this.changes = from(members).pipe(
      concatMap((member) => this.#addEarlierLines(member)),
      toArray(),
      concatMap((followers) => merge([0], ...followers)),
      throttleTime(GROWTH_MS, quietScheduler, { leading: true, trailing: true }),
      share({ resetOnComplete: false }),
    );
  }

  async size(): Promise<number> {
    return this.#end + this.#tail().bytes.length;
  }

  read(start: number, options?: SanitizeOptions): Observable<Passage> {
    return defer(() =>
      [...this.#chunks, this.#tail()].filter(({ offset, bytes }) => offset + bytes.length > start),
    ).pipe(
      map((chunk) =>
        chunk.offset < start ? { ...chunk, offset: start, bytes: chunk.bytes.subarray(start - chunk.offset) } : chunk,
      ),
      // A promise for each chunk lets a reader that has enough stop the rest.
      concatMap(async (chunk) => chunk),
      sanitize(options),
    );
  }

  #tail(): Chunk {
    const lines = [...this.#unfinished].map(([{ prefix }, text]) => (text ? `${prefix}${text}\n` : ""));
    return { bytes: Buffer.from(lines.join("")), offset: this.#end, reset: false };
  }

  #add({ prefix }: Member, text: string): void {
    const lines = text.replace(/\n$/, "").split("\n");
    const bytes = Buffer.from(lines.map((line) => `${prefix}${line}\n`).join(""));
    const small = (this.#chunks.at(-1)?.bytes.length ?? CHUNK_BYTES) < CHUNK_BYTES ? this.#chunks.pop() : undefined;
    this.#chunks.push(
      small ? { ...small, bytes: Buffer.concat([small.bytes, bytes]) } : { bytes, offset: this.#end, reset: false },
    );
    this.#end += bytes.length;
    while ((this.#chunks[1]?.offset ?? this.#end) < this.#end - KEPT_BYTES) this.#chunks.shift();
  }

  /** Resolves to the stream that follows the task from there. */
  async #addEarlierLines(member: Member): Promise<Observable<unknown>> {
    const { item } = member;
    const remark = (text: string): void => this.#add(member, this.#theme.fg("muted", `[${oneLine(text)}]`));
    const unavailable = (error: unknown): Observable<void> =>
      defer(async () => remark(`log unavailable: ${messageOf(error)}`));
    try {
      const source = sourceOf(item);
      const lines = await linesBefore(source, await source.size(), EARLIER_LINES);
      const finished = lines.at(-1)?.unterminated ? lines.slice(0, -1) : lines;
      for (const { text } of finished) this.#add(member, text);
      const start = finished.at(-1)?.end ?? lines[0]?.start ?? 0;
      const output = item.log.chunks({ from: start, until: item.ended }).pipe(
        sanitize({ keepColors: true }),
        tap(({ partial, text }) => {
          this.#unfinished.set(member, partial ? text : "");
          if (!partial) this.#add(member, text);
        }),
      );
      const end = item.ended.pipe(tap(() => remark(rowWords(item.facts))));
      const rest = concat(output, end).pipe(catchError(unavailable));
      if (!item.facts.hasEnded) return rest;
      // A task that is over has its end right below its lines.
      await lastValueFrom(rest);
      return EMPTY;
    } catch (error) {
      return unavailable(error);
    }
  }
}
