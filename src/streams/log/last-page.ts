import { lastValueFrom, type Observable, reduce } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import { lastBytes } from "../text/clip.ts";
import { linesOf } from "../text/lines.ts";
import { type Page, type PageOptions, printed, redrawing } from "./page.ts";
import { readBack } from "./read-back.ts";

interface LastPageOptions extends PageOptions {
  readonly size: number;
  /** Look no further back than this many raw bytes. */
  readonly reach?: number;
}

export interface LastPage extends Omit<Page, "more"> {
  /** How many bytes between `from` and the page are left out. */
  readonly skipped: number;
}

/** What was read from some offset to the end of the log. */
interface Window {
  readonly lines: Line[];
  readonly end: number;
  readonly unfinished?: Passage | undefined;
}

/** The last of `lines` that fill a page, and one more if there is one. */
function newest(lines: Line[], { maxLines, maxBytes }: PageOptions): Line[] {
  let first = lines.length;
  for (let size = 0; first > 0 && lines.length - first <= maxLines && size <= maxBytes; first--) {
    size += (lines[first - 1]?.text.length ?? 0) + 1;
  }
  return lines.slice(Math.max(0, first - 1));
}

async function readWindow(passages: Observable<Passage>, start: number, options: PageOptions): Promise<Window> {
  const select = options.filter ?? linesOf;
  const add = ({ lines, end }: Window, passage: Passage): Window => {
    if (passage.partial) return { lines, end, unfinished: passage };
    return { lines: passage.text ? newest([...lines, ...select(passage)], options) : lines, end: passage.end };
  };
  const { lines, end, unfinished } = await lastValueFrom(passages.pipe(reduce(add, { lines: [], end: start })));
  const [prompt] = unfinished?.text && options.showUnfinished ? select(unfinished) : [];
  return prompt ? { lines: [...lines, prompt], end: prompt.end } : { lines, end, unfinished };
}

/**
 * Makes a page of the newest `lines` that fit. `isAll` says that they were read from `options.from` itself, so any
 * bytes before the first of them are markers, and do not count as skipped.
 */
function fit({ lines, end, unfinished, isAll }: Window & { isAll: boolean }, options: PageOptions): LastPage {
  const { from, filter, maxLines, maxBytes } = options;
  let text = "";
  let room = maxBytes;
  let skipped = lines.length > 0 || !(filter || isAll) ? end - from.offset : 0;
  for (const line of lines.slice(Math.max(0, lines.length - maxLines)).reverse()) {
    const whole = printed(line, filter !== undefined).slice(line.start === from.offset ? from.skip : 0);
    const bytes = Buffer.byteLength(whole);
    if (bytes > room && text !== "" && bytes <= maxBytes) break;
    text = (bytes > room ? lastBytes(whole, room) : whole) + text;
    skipped = (isAll && line === lines[0] ? 0 : line.start - from.offset) + Math.max(0, bytes - room);
    room -= bytes;
    if (room < 0) break;
  }
  const next = end === from.offset ? from : { offset: end, skip: 0 };
  return { text, next, skipped: Math.max(0, skipped), redrawing: redrawing(unfinished, options) };
}

/** The newest page of a log. It reads from the end, and further back only as far as it must. */
export async function lastPage(
  read: (from: number) => Observable<Passage>,
  options: LastPageOptions,
): Promise<LastPage> {
  const { from, size, maxLines, maxBytes, reach = Number.POSITIVE_INFINITY } = options;
  const isEnough = (lines: readonly Line[]): boolean =>
    lines.length >= maxLines || lines.reduce((sum, { text }) => sum + text.length + 1, 0) >= maxBytes;
  const range = { from: from.offset, to: size, firstSpan: 2 * maxBytes + 1024, reach, isEnough };
  return fit(await readBack((start) => readWindow(read(start), start, options), range), options);
}
