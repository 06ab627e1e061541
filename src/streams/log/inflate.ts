import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import type { Chunk } from "../shapes.ts";
import { decodeIndex, type GzipIndex, MAX_HEADER_BYTES } from "./gzip-index.ts";
import type { OpenFile } from "./open-file.ts";

const READ_BYTES = 64 * 1024;

export const isGzipped = (path: string): boolean => /\.gz$/i.test(path);

export const readIndex = async (file: OpenFile): Promise<GzipIndex | undefined> =>
  decodeIndex(await file.read(0, MAX_HEADER_BYTES));

async function* bytesFrom(file: OpenFile, start: number): AsyncGenerator<Buffer> {
  for (let position = start; ; ) {
    const bytes = await file.read(position, READ_BYTES);
    if (bytes.length === 0) return;
    position += bytes.length;
    yield bytes;
  }
}

/** The content of a gzipped file from the inflated offset `from`. */
export async function* inflate(file: OpenFile, from: number): AsyncGenerator<Chunk> {
  const index = await readIndex(file);
  if (index && from >= index.size) return;
  const member = index ? Math.floor(from / index.blockBytes) : 0;
  let offset = member * (index?.blockBytes ?? 0);
  const compressed = bytesFrom(file, index?.memberOffsets[member] ?? 0);
  // Errors surface in the loop below.
  const inflated = pipeline(compressed, createGunzip({ chunkSize: READ_BYTES }), () => {});
  for await (const bytes of inflated as AsyncIterable<Buffer>) {
    const skip = Math.max(0, from - offset);
    if (skip < bytes.length) yield { bytes: bytes.subarray(skip), offset: offset + skip, reset: false };
    offset += bytes.length;
  }
}
