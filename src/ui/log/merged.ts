import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import {
  catchError,
  concat,
  concatMap,
  defer,
  EMPTY,
  from,
  map,
  merge,
  type Observable,
  of,
  share,
  tap,
  toArray,
} from "rxjs";
import type { Task } from "../../engine/index.ts";
import { inOrderOfTime, type Span, Timeline } from "../../streams/log/timeline.ts";
import type { Chunk, Passage } from "../../streams/shapes.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { type SanitizeOptions, sanitize } from "../../streams/text/sanitize.ts";
import { atMostEvery } from "../../streams/time.ts";
import { unavailableWords } from "../../wording/log.ts";
import { fill, RESET } from "../parts/fit.ts";
import { rowWords } from "../parts/look.ts";
import { linesBefore } from "./lines.ts";
import { GROWTH_MS, type LogSource, sourceOf } from "./source.ts";

const EARLIER_LINES = 1000;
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

interface Entry {
  readonly member: Member;
  readonly text: string;
  readonly span: Span;
}

interface Past {
  readonly entries: readonly Entry[];
  readonly rest: Observable<unknown>;
}

const momentOf = (at: number): Span => ({ from: at, to: at });

const nameOf = ({ name, id }: Task): string => name ?? id;

/**
 * Several tasks' output as one log, each line behind its task's name. It starts with each task's last lines, in order
 * of time, and follows them all while `changes` is subscribed.
 */
export class MergedLog implements LogSource {
  readonly changes: Observable<unknown>;
  readonly #timeline = new Timeline();
  readonly times = of(this.#timeline);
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
      concatMap((member) => this.#pastOf(member)),
      toArray(),
      concatMap((pasts) => {
        for (const { member, text, span } of inOrderOfTime(pasts.map(({ entries }) => entries)))
          this.#add(member, text, span);
        return merge([0], ...pasts.map(({ rest }) => rest));
      }),
      atMostEvery(GROWTH_MS),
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

  #add({ prefix }: Member, text: string, span = momentOf(Date.now())): void {
    const lines = text.replace(/\n$/, "").split("\n");
    const bytes = Buffer.from(lines.map((line) => `${prefix}${line}\n`).join(""));
    const small = (this.#chunks.at(-1)?.bytes.length ?? CHUNK_BYTES) < CHUNK_BYTES ? this.#chunks.pop() : undefined;
    this.#chunks.push(
      small ? { ...small, bytes: Buffer.concat([small.bytes, bytes]) } : { bytes, offset: this.#end, reset: false },
    );
    this.#end += bytes.length;
    this.#timeline.add({ ...span, end: this.#end });
    while ((this.#chunks[1]?.offset ?? this.#end) < this.#end - KEPT_BYTES) this.#chunks.shift();
  }

  #remark(text: string): string {
    return this.#theme.fg("muted", `[${oneLine(text)}]`);
  }

  /** A task's last lines, and the stream that follows it from there. */
  async #pastOf(member: Member): Promise<Past> {
    const { item } = member;
    const { facts } = item;
    const remarkAt = (text: string, at: number): Entry => ({ member, text: this.#remark(text), span: momentOf(at) });
    try {
      const [source, timeline] = [sourceOf(item), await item.output.timeline()];
      const lines = await linesBefore(source, timeline.end, EARLIER_LINES);
      const finished = lines.filter(
        ({ end, unterminated }, at) =>
          end <= timeline.end && !(unterminated && !facts.hasEnded && at === lines.length - 1),
      );
      const entries = finished.map((line): Entry => ({ member, text: line.text, span: timeline.of(line) as Span }));
      if (entries[0] && lines[0]?.start !== 0)
        entries.unshift({ ...entries[0], text: this.#remark("earlier lines are left out") });
      if (facts.endedAt !== undefined)
        return { entries: [...entries, remarkAt(rowWords(facts), facts.endedAt)], rest: EMPTY };
      const output = item.log.chunks({ from: finished.at(-1)?.end ?? lines[0]?.start ?? 0, until: item.ended }).pipe(
        sanitize({ keepColors: true }),
        tap(({ partial, text }) => {
          this.#unfinished.set(member, partial ? text : "");
          if (!partial) this.#add(member, text);
        }),
      );
      const end = item.ended.pipe(tap(() => this.#add(member, this.#remark(rowWords(item.facts)))));
      const failure = async (error: unknown): Promise<void> => this.#add(member, this.#remark(unavailableWords(error)));
      return { entries, rest: concat(output, end).pipe(catchError(failure)) };
    } catch (error) {
      return { entries: [remarkAt(unavailableWords(error), Date.now())], rest: EMPTY };
    }
  }
}
