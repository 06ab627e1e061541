/**
 * Our gzipped logs are ordinary multi-member gzip files. The first member is empty, and its header's extra field
 * lists where each later one starts, so a read from any offset inflates one block, not all that came before.
 */
export interface GzipIndex {
  /** The log's size when inflated. */
  readonly size: number;
  /** The inflated size of every member but the last. */
  readonly blockBytes: number;
  readonly memberOffsets: readonly number[];
}

/** The extra field holds 64 KiB at the most. */
export const MAX_MEMBERS = 10_000;
export const MAX_HEADER_BYTES = 64 * 1024;

const NUMBER_BYTES = 6;
const GZIP_WITH_EXTRA = Buffer.from([0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 3]);
/** The subfield's id, which also gives the format's version. */
const SUBFIELD = "P1";
const NUMBERS_AT = 16;
const EMPTY_BODY = Buffer.from([3, 0, 0, 0, 0, 0, 0, 0, 0, 0]);

export function encodeIndex({ size, blockBytes, memberOffsets }: GzipIndex): Buffer {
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

/** Reads the start of a gzip file. Files that other programs wrote have no index. */
export function decodeIndex(head: Buffer): GzipIndex | undefined {
  if (!head.subarray(0, 10).equals(GZIP_WITH_EXTRA) || head.toString("latin1", 12, 14) !== SUBFIELD) return undefined;
  const [size = 0, blockBytes = 1, ...memberOffsets] = Array.from(
    { length: head.readUInt16LE(14) / NUMBER_BYTES },
    (_, i) => head.readUIntLE(NUMBERS_AT + i * NUMBER_BYTES, NUMBER_BYTES),
  );
  return { size, blockBytes, memberOffsets };
}
