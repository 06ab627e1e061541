import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { createGunzip, gunzip } from "node:zlib";
import type { Chunk } from "../shapes.ts";
import { type GzipIndex, memberOffset, readIndex } from "./gzip-index.ts";
import type { OpenFile } from "./open-file.ts";

const READ_BYTES = 64 * 1024;
const MAX_CHUNK_BYTES = 256 * 1024;
const inflateWhole = promisify(gunzip);

export const isGzipped = (path: string): boolean => /\.gz$/i.test(path);

async function* bytesOf(file: OpenFile): AsyncGenerator<Buffer> {
  for (let position = 0; ; ) {
    const bytes = await file.read(position, READ_BYTES);
    if (bytes.length === 0) return;
    position += bytes.length;
    yield bytes;
  }
}

/**
 * A finished zlib stream keeps its output alive until the next full garbage collection, so tens of megabytes of them
 * pile up. This moves the memory, without copying it, to a buffer that zlib does not know. A shared one is left alone.
 */
function takenFromZlib(bytes: Buffer<ArrayBuffer>, chunkSize: number): Buffer {
  const { buffer, byteOffset, length } = bytes;
  return buffer.byteLength === chunkSize ? Buffer.from(buffer.transfer(), byteOffset, length) : bytes;
}

/** Our own logs from a member on. The first steps are small, since many readers want only one page. */
async function* inflateMembers(file: OpenFile, index: GzipIndex, first: number): AsyncGenerator<Buffer> {
  const { size, blockBytes } = index;
  for (let member = first, step = 0; member * blockBytes < size; step++) {
    const count = step < 2 ? 1 : Math.ceil(MAX_CHUNK_BYTES / blockBytes);
    const start = memberOffset(file, index, member);
    const end = memberOffset(file, index, member + count);
    const expected = Math.min(count * blockBytes, size - member * blockBytes);
    const compressed = await file.read(start, Math.max(0, Math.min(end, file.opened.size) - start));
    // With room to spare, zlib needs one buffer and one trip through the thread pool.
    const chunkSize = expected + 64;
    const bytes = takenFromZlib(await inflateWhole(compressed, { chunkSize }), chunkSize);
    if (bytes.length !== expected) throw new Error("unexpected end of file");
    for (let at = 0; at < expected; at += MAX_CHUNK_BYTES) yield bytes.subarray(at, at + MAX_CHUNK_BYTES);
    member += count;
  }
}

/** The content of a gzipped file from the inflated offset `from`. */
export async function* inflate(file: OpenFile, from: number): AsyncGenerator<Chunk> {
  const index = readIndex(file);
  if (index && from >= index.size) return;
  const member = index ? Math.floor(from / index.blockBytes) : 0;
  let offset = member * (index?.blockBytes ?? 0);
  // The pipeline's errors surface in the loop below.
  const inflated: AsyncIterable<Buffer> = index
    ? inflateMembers(file, index, member)
    : pipeline(bytesOf(file), createGunzip({ chunkSize: READ_BYTES }), () => {});
  for await (const bytes of inflated) {
    const skip = Math.max(0, from - offset);
    if (skip < bytes.length) yield { bytes: bytes.subarray(skip), offset: offset + skip, reset: false };
    offset += bytes.length;
  }
}
