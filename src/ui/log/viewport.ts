import { wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Line } from "../../streams/shapes.ts";
import { withoutTabs } from "../parts/fit.ts";
import { shownLines } from "./entries.ts";
import { carryColours, type Lines } from "./lines.ts";

export interface Layout {
  readonly width: number;
  readonly height: number;
  readonly wrap: boolean;
  /** JSON and logfmt lines are shown as they were printed. */
  readonly isRaw?: boolean;
}

/** A screen row: the raw offset of its line, and which of that line's rows it is. */
export interface RowPosition {
  readonly offset: number;
  readonly row: number;
}

export interface ScreenRow extends RowPosition {
  readonly text: string;
  readonly line: Line;
}

export interface Viewport {
  readonly rows: readonly ScreenRow[];
  readonly atBottom: boolean;
  /** The raw offsets of the log's two ends. */
  readonly start: number;
  readonly size: number;
}

/** A huge line is wrapped a piece at a time, and only as far as the screen needs. */
const WRAP_PIECE = /(?:\x1b\[[\d;:]*m|[^\x1b]){1,4096}/gu;

function* wrappedRows(line: Line, width: number): Generator<string> {
  const pieces = (line.text.match(WRAP_PIECE) ?? [""]).map((text) => ({ ...line, text }));
  for (const piece of carryColours(pieces)) yield* wrapTextWithAnsi(piece.text, Math.max(2, width));
}

function* rowsOf(line: Line, { width, wrap, isRaw }: Layout): Generator<ScreenRow> {
  let row = 0;
  for (const whole of (isRaw ? [line.text] : shownLines(line.text)).map(withoutTabs)) {
    for (const text of wrap ? wrappedRows({ ...line, text: whole }, width) : [whole]) {
      yield { offset: line.start, row: row++, text, line };
    }
  }
}

/** Up to `count` rows from `top` on. */
function rowsDown(lines: readonly Line[], top: RowPosition, count: number, layout: Layout): ScreenRow[] {
  const rows: ScreenRow[] = [];
  for (const line of lines) {
    for (const row of rowsOf(line, layout)) {
      if (row.offset === top.offset && row.row < top.row) continue;
      if (rows.push(row) === count) return rows;
    }
  }
  return rows;
}

/** The place `count` rows above `from`, or the log's start. */
async function placeAbove(log: Lines, from: RowPosition, count: number, layout: Layout): Promise<RowPosition> {
  let place = { offset: from.offset, row: from.row - count };
  const lines = place.row < 0 ? await log.before(from.offset, -place.row) : [];
  for (const line of lines.toReversed()) {
    if (place.row >= 0) break;
    place = { offset: line.start, row: place.row + [...rowsOf(line, layout)].length };
  }
  return { ...place, row: Math.max(0, place.row) };
}

async function rowsAt(log: Lines, top: RowPosition, count: number, layout: Layout): Promise<ScreenRow[]> {
  const above = await log.aboveForColours(top.offset);
  const lines = carryColours([...above, ...(await log.from(top.offset, count + 1))]).slice(above.length);
  return rowsDown(lines, top, count, layout);
}

/** What the screen shows when its top is `delta` rows below `from`. Nothing but that much of the log is read. */
export async function viewportAt(
  log: Lines,
  from: RowPosition | "end",
  delta: number,
  layout: Layout,
): Promise<Viewport> {
  const { height } = layout;
  const [start, size] = await Promise.all([log.start(), log.size()]);
  if (from !== "end" && from.offset < size) {
    const top = delta < 0 ? await placeAbove(log, from, -delta, layout) : from;
    const skip = Math.max(0, delta);
    const rows = (await rowsAt(log, top, skip + height + 1, layout)).slice(skip);
    if (rows.length > height) return { rows: rows.slice(0, height), atBottom: false, start, size };
    delta = 0;
  }
  const top = await placeAbove(log, { offset: size, row: 0 }, height - Math.min(0, delta), layout);
  const rows = await rowsAt(log, top, height + 1, layout);
  return { rows: rows.slice(0, height), atBottom: delta >= 0 || rows.length <= height, start, size };
}
