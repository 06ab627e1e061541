/**
 * A carriage return between two pieces of text either redraws the first piece or is part of the text. The bytes are
 * the same in both cases, so the pieces have to tell. In doubt both are kept.
 */

/** How a message goes on after quoting a value that ends in `\r`, as in `cd: build␍: No such file`. */
const CONTINUES_MESSAGE = /^\s*[:;,'"`’”)\]}!?&]/;
/** A percentage, a count such as 3/10, a rate, a bar, a spinner, or dots at the end. */
const PROGRESS =
  /(?:^|[ ([:|])\d[\d.]{0,8} ?%|(?:^|[ ([])\d{1,12} ?(?:\/|of) ?\d+(?![\d/,;-])|(?:B|it)\/s\b|\bETA\b|[[|][#=]{2}|=>? *\]|[▀-▟━◐-◓◴-◷⠀-⣿]|(?:\.\.\.|…) ?$/;
/** A row of CSV or TSV. Such rows may differ only in their numbers, as frames do. */
const TABLE_ROW = /\t|[,;](?!\s|\d{3}\b)|^[^\s,]*,\S*$/;
/** What changes from one frame to the next: numbers, a bar, or an ASCII spinner. */
const MOVING_PARTS = /[\d\s.,#=>*|/\\-]+/g;
const ACTIVITY = /^\s*\p{L}+ing(?= |$)/u;
const CLOSING = /^\W*(?:done|ok|finished|completed?|ready|success)\b|^\s*[✓✔]/i;
/** A frame fits a terminal's row, so this much of a piece is enough to judge it. */
const JUDGED_LENGTH = 500;

export const continuesMessage = (piece: string): boolean => CONTINUES_MESSAGE.test(piece);

/** Whether two pieces are frames of one display. */
export function areAlike(first: string, second: string): boolean {
  if (first === second) return true;
  if (TABLE_ROW.test(first)) return false;
  if (first.replace(MOVING_PARTS, "") === second.replace(MOVING_PARTS, "")) return true;
  const activity = ACTIVITY.exec(first)?.[0];
  return activity !== undefined && second.startsWith(activity);
}

/** Whether `first` is a progress frame that `second`, a different text, is meant to cover. */
export function isCovered(first: string, second: string): boolean {
  const isPadded = first.endsWith("  ") || (second.endsWith(" ") && second.length >= first.length);
  const isClosed = CLOSING.test(second) && (ACTIVITY.test(first) || /\d\s*$/.test(first));
  return isPadded || isClosed || PROGRESS.test(first.slice(-JUDGED_LENGTH));
}
