import type { ProcessInfo } from "../posix/inspector.ts";
import { tagOf } from "../posix/shell.ts";
import { readProc } from "./table.ts";

const READS_AT_ONCE = 16;

const lockLimitOf = (nonce: string): number => Number.parseInt(`1${nonce.slice(-12)}`, 16);

/**
 * Shell text for a second mark, since a daemon that sets its title (Redis, nginx) overwrites its environment: the
 * soft limit on file locks, which Linux shows and does not enforce. Dash calls it `-w`, and bash `-x`.
 */
export function tagByLimit(nonce: string): string {
  const limit = lockLimitOf(nonce);
  return `{ ulimit -S -w ${limit} || ulimit -S -x ${limit}; } 2>/dev/null`;
}

async function isTagged({ pid }: ProcessInfo, nonce: string): Promise<boolean> {
  const [environment, limits] = await Promise.all([readProc(pid, "environ"), readProc(pid, "limits")]);
  return environment.includes(`${tagOf(nonce)}=`) || limits.includes(` ${lockLimitOf(nonce)} `);
}

/** Those of `procs` that carry either mark. */
export async function tagged(procs: readonly ProcessInfo[], nonce: string): Promise<ProcessInfo[]> {
  const found: ProcessInfo[] = [];
  for (let first = 0; first < procs.length; first += READS_AT_ONCE) {
    const batch = procs.slice(first, first + READS_AT_ONCE);
    const answers = await Promise.all(batch.map((proc) => isTagged(proc, nonce)));
    found.push(...batch.filter((_, index) => answers[index]));
  }
  return found;
}
