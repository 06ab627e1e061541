import { open, rename, rm } from "node:fs/promises";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { encodeIndex, MAX_MEMBERS } from "./gzip-index.ts";

const BLOCK_BYTES = 512 * 1024;
const deflate = promisify(gzip);

/** Replaces `path` with `path.gz`. At every moment one of the two holds the whole log. */
export async function compress(path: string, signal?: AbortSignal): Promise<void> {
  const draft = `${path}.gz.${process.pid}.tmp`;
  const source = await open(path);
  try {
    const { size } = await source.stat();
    const blockBytes = Math.max(BLOCK_BYTES, Math.ceil(size / MAX_MEMBERS));
    const memberOffsets = new Array<number>(Math.ceil(size / blockBytes)).fill(0);
    const block = Buffer.allocUnsafe(Math.min(blockBytes, size));
    const target = await open(draft, "w", 0o600);
    try {
      const placeholder = encodeIndex({ size, blockBytes, memberOffsets });
      await target.writeFile(placeholder);
      for (let i = 0, written = placeholder.length; i < memberOffsets.length; i++) {
        signal?.throwIfAborted();
        const { bytesRead } = await source.read(block, 0, block.length, i * blockBytes);
        const member = await deflate(block.subarray(0, bytesRead), { level: 1 });
        await target.writeFile(member);
        memberOffsets[i] = written;
        written += member.length;
      }
      await target.write(encodeIndex({ size, blockBytes, memberOffsets }), 0, placeholder.length, 0);
    } finally {
      await target.close();
    }
    await rename(draft, `${path}.gz`);
    await rm(path, { force: true });
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await source.close();
  }
}
