/** Pi's text, details and structured content for an output that is past a page. A parity test holds them to Pi's. */
import { formatSize, type TruncationResult, truncateTail } from "@earendil-works/pi-coding-agent";
import { firstBytes, lastBytes } from "../../streams/text/clip.ts";
import { PAGE } from "../calls/reply.ts";
import type { Saved } from "./full-output-file.ts";
import { END_BYTES, type Ends } from "./output-ends.ts";

/** `undefined` if the output fits in a page. `rawBytes` is its size before cleaning. */
export function truncationOf(ends: Ends, rawBytes: number): TruncationResult | undefined {
  const totalLines = ends.newlines + Math.sign(ends.openLineBytes);
  if (totalLines <= PAGE.maxLines && ends.bytes <= PAGE.maxBytes) return undefined;
  // Past four pages Pi keeps two, less the line that this cuts, unless only blank lines follow it.
  const end = ends.tail.slice(-2 * PAGE.maxBytes);
  const lines = ends.bytes > 4 * PAGE.maxBytes ? end.slice(end.indexOf("\n") + 1) : end;
  const page = truncateTail(lines.trim() ? lines : end);
  const totalBytes = Math.max(ends.bytes, rawBytes);
  return { ...page, truncated: true, truncatedBy: page.truncatedBy ?? "bytes", totalLines, totalBytes };
}

export const firstShownLine = ({ totalLines, outputLines }: TruncationResult): number => totalLines - outputLines + 1;

export function truncatedText({ openLineBytes }: Ends, truncation: TruncationResult, saved: Saved): string {
  const { content, lastLinePartial, truncatedBy, outputBytes, totalLines, maxBytes } = truncation;
  const first = firstShownLine(truncation);
  const shown = lastLinePartial
    ? `last ${formatSize(outputBytes)} of line ${first} (line is ${formatSize(openLineBytes)})`
    : `lines ${first}-${totalLines} of ${totalLines}${truncatedBy === "lines" ? "" : ` (${formatSize(maxBytes)} limit)`}`;
  const where = saved.fullOutputPath
    ? `Full output: ${saved.fullOutputPath}`
    : `Could not save the full output: ${saved.fullOutputError}`;
  return `${content}\n\n[Showing ${shown}. ${where}]`;
}

export function truncatedData({ head, tail, bytes }: Ends, { totalBytes }: TruncationResult, saved: Saved): object {
  const tailBytes = Buffer.byteLength(tail);
  if (tailBytes === bytes && bytes <= 2 * END_BYTES) return { output: tail, truncated: false };
  const omitted = totalBytes - END_BYTES - Math.min(END_BYTES, tailBytes);
  return {
    output: `${firstBytes(head, END_BYTES)}\n\n[... ${omitted} bytes omitted ...]\n\n${lastBytes(tail, END_BYTES)}`,
    truncated: true,
    ...(saved.fullOutputPath
      ? { full_output_path: saved.fullOutputPath }
      : { full_output_error: saved.fullOutputError }),
  };
}
