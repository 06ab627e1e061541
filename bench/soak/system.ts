// What the soak asks of the machine.
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";

/** A process's open descriptors, but for its TCP connections and file watchers. */
export function descriptors(pid: number) {
  if (process.platform !== "linux") return [];
  const tcp = readFileSync("/proc/net/tcp", "latin1");
  return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      const target = readlinkSync(`/proc/${pid}/fd/${fd}`);
      return target.includes("inotify") || tcp.includes(` ${/^socket:\[(\d+)/.exec(target)?.[1]} `) ? [] : target;
    } catch {
      return [];
    }
  });
}

/** Every live guard. A guard inherits no environment, so only its parent says whose it is. */
export const guards = () =>
  [
    ...String(execFileSync("ps", ["-Aww", "-o", "pid=,ppid=,args="], { maxBuffer: 2 ** 28 })).matchAll(
      /^ *(\d+) +(\d+) .* pi-bg-guard$/gm,
    ),
  ].map(([, pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));

/** Puts a small disk of its own at `folder`, or gives `undefined` without the right to mount one. */
export function mountDisk(folder: string) {
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]).status !== 0) return undefined;
  const junk = join(folder, "junk");
  return {
    fill() {
      spawnSync("dd", ["if=/dev/zero", `of=${junk}`, "bs=1M"]);
      return statfsSync(folder).bavail === 0;
    },
    free: () => rmSync(junk, { force: true }),
    unmount: () => void execFileSync("umount", ["-l", folder]),
  };
}
export type Disk = ReturnType<typeof mountDisk>;
