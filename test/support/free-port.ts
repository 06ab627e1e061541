import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

const BLOCK = 100;
/** A block for each test worker, above the range of `$PORT` and below the one that `listen(0)` and clients draw from. */
const FIRST = 30_000 + BLOCK * Number(process.env.VITEST_POOL_ID ?? 0);
let last = randomInt(BLOCK);

/** A port that no other test will take before its server starts, or while that is down. */
export async function freePort() {
  for (let tries = 0; tries < BLOCK; tries++) {
    const port = FIRST + (++last % BLOCK);
    const probe = createServer().listen(port, "127.0.0.1");
    if (!(await once(probe, "listening").catch(() => false))) continue;
    await once(probe.close(), "close");
    return port;
  }
  throw new Error(`No port is free from ${FIRST} to ${FIRST + BLOCK - 1}`);
}
