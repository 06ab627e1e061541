import { open, rename, rm } from "node:fs/promises";
import { constants, createGzip, type Gzip, type ZlibOptions, type ZlibReset } from "node:zlib";
import { unlessGone, unlessHeld } from "../errors.ts";
import { encodeIndex, MAX_MEMBERS } from "./gzip-index.ts";
import { rolledParts } from "./rolled.ts";

/** About one page of output, so that reading a page inflates little else. */
const BLOCK_BYTES = 64 * 1024;

type MemberMaker = Gzip & ZlibReset;

/** One stream makes all of a file's members, since a finished one keeps its buffers until a full garbage collection. */
function memberMaker(blockBytes: number): MemberMaker {
  const options = { level: 1, flush: constants.Z_FINISH, highWaterMark: 2 * blockBytes };
  return createGzip(options as ZlibOptions) as MemberMaker;
}

function deflate(maker: MemberMaker, block: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    maker.reset();
    maker.removeAllListeners("error").on("error", reject);
    maker.write(block, (error) => (error ? reject(error) : resolve(maker.read())));
  });
}

/** Replaces a log with `path.gz`, and does the same for the part of it that has rolled. */
export async function compress(path: string, signal?: AbortSignal): Promise<void> {
  // The log's own file goes first: it is the smaller one, so the copy needs less room.
  await compressFile(path, signal);
  for (const part of rolledParts(path)) await compressFile(part.path, signal).catch(unlessGone);
}

/** At every moment one of `path` and `path.gz` holds all of the content. */
async function compressFile(path: string, signal: AbortSignal | undefined): Promise<void> {
  const draft = `${path}.gz.${process.pid}.tmp`;
  const source = await open(path);
  try {
    const { size } = await source.stat();
    const blockBytes = Math.max(BLOCK_BYTES, Math.ceil(size / MAX_MEMBERS));
    const memberOffsets = new Array<number>(Math.ceil(size / blockBytes)).fill(0);
    const block = Buffer.allocUnsafe(Math.min(blockBytes, size));
    const target = await open(draft, "w", 0o600);
    const maker = memberMaker(blockBytes);
    try {
      const placeholder = encodeIndex({ size, blockBytes }, memberOffsets);
      await target.writeFile(placeholder);
      for (let i = 0, written = placeholder.length; i < memberOffsets.length; i++) {
        signal?.throwIfAborted();
        const { bytesRead } = await source.read(block, 0, block.length, i * blockBytes);
        const member = await deflate(maker, block.subarray(0, bytesRead));
        await target.writeFile(member);
        memberOffsets[i] = written;
        written += member.length;
      }
      await target.write(encodeIndex({ size, blockBytes }, memberOffsets), 0, placeholder.length, 0);
    } finally {
      maker.destroy();
      await target.close();
    }
    await rename(draft, `${path}.gz`);
    await rm(path, { force: true }).catch(unlessHeld);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await source.close();
  }
}
