import { HAS_PROCFS, listing, type Proc, readProc } from "./table.ts";

// Marks that every process of a task inherits, by which one that has detached itself can still be found.

const PREFIX = "PI_BG_TASK_";
const READS_AT_ONCE = 16;

/** The environment variable. A nested Pi's tasks carry both their own and the outer task's. */
export const tagOf = (nonce: string): string => `${PREFIX}${nonce}`;

export const withoutTags = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith(PREFIX)));

const lockLimitOf = (nonce: string): number => Number.parseInt(`1${nonce.slice(-12)}`, 16);

/**
 * Shell text for a second mark, since a daemon that sets its title (Redis, nginx) overwrites its environment: the
 * soft limit on file locks, which Linux shows and does not enforce. Dash calls it `-w`, and bash `-x`.
 */
export function tagByLimit(nonce: string): string {
  const limit = lockLimitOf(nonce);
  return HAS_PROCFS ? `{ ulimit -S -w ${limit} || ulimit -S -x ${limit}; } 2>/dev/null` : "";
}

async function isTagged({ pid }: Proc, nonce: string): Promise<boolean> {
  const [environment, limits] = await Promise.all([readProc(pid, "environ"), readProc(pid, "limits")]);
  return environment.includes(`${tagOf(nonce)}=`) || limits.includes(` ${lockLimitOf(nonce)} `);
}

/** Those of `procs` that carry either mark. */
export async function tagged(procs: readonly Proc[], nonce: string): Promise<Proc[]> {
  if (!HAS_PROCFS) {
    const rows = (await listing("ps", ["-AEww", "-o", "pid=", "-o", "args="])).split("\n");
    const pids = new Set(rows.filter((row) => row.includes(`${tagOf(nonce)}=`)).map((row) => Number.parseInt(row, 10)));
    return procs.filter(({ pid }) => pids.has(pid));
  }
  const found: Proc[] = [];
  for (let first = 0; first < procs.length; first += READS_AT_ONCE) {
    const batch = procs.slice(first, first + READS_AT_ONCE);
    const verdicts = await Promise.all(batch.map((proc) => isTagged(proc, nonce)));
    found.push(...batch.filter((_, index) => verdicts[index]));
  }
  return found;
}
