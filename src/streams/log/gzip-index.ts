import type { OpenFile } from "./open-file.ts";

/**
 * Our gzipped logs are ordinary multi-member gzip files. The first member is empty, and its header's extra field
 * lists where each later one starts, so a read from any offset inflates one block, not all that came before.
 */
export interface GzipIndex {
  /** The log's size when inflated. */
  readonly size: number;
  /** The inflated size of every member but the last. */
  readonly blockBytes: number;
}

/** The extra field holds 64 KiB at the most. */
export const MAX_MEMBERS = 10_000;

const NUMBER_BYTES = 6;
const GZIP_WITH_EXTRA = Buffer.from([0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 3]);
/** The subfield's id, which also gives the format's version. */
const SUBFIELD = "P1";
const NUMBERS_AT = 16;
const EMPTY_BODY = Buffer.from([3, 0, 0, 0, 0, 0, 0, 0, 0, 0]);

export function encodeIndex({ size, blockBytes }: GzipIndex, memberOffsets: readonly number[]): Buffer {
  const numbers = [size, blockBytes, ...memberOffsets];
  const length = numbers.length * NUMBER_BYTES;
  const header = Buffer.alloc(NUMBERS_AT + length);
  GZIP_WITH_EXTRA.copy(header);
  header.writeUInt16LE(length + 4, 10);
  header.write(SUBFIELD, 12, "latin1");
  header.writeUInt16LE(length, 14);
  for (const [i, number] of numbers.entries()) header.writeUIntLE(number, NUMBERS_AT + i * NUMBER_BYTES, NUMBER_BYTES);
  return Buffer.concat([header, EMPTY_BODY]);
}

const readNumber = (file: OpenFile, index: number): number =>
  file.readNow(NUMBERS_AT + index * NUMBER_BYTES, NUMBER_BYTES).readUIntLE(0, NUMBER_BYTES);

/** Files that other programs wrote have no index. */
export function readIndex(file: OpenFile): GzipIndex | undefined {
  const head = file.readNow(0, NUMBERS_AT);
  if (!head.subarray(0, 10).equals(GZIP_WITH_EXTRA) || head.toString("latin1", 12, 14) !== SUBFIELD) return undefined;
  return { size: readNumber(file, 0), blockBytes: readNumber(file, 1) };
}

/** Where a member starts in the file, or the file's end for one past the last. Only that one entry is read. */
export const memberOffset = (file: OpenFile, { size, blockBytes }: GzipIndex, member: number): number =>
  member * blockBytes < size ? readNumber(file, 2 + member) : file.opened.size;
