import { readdirSync, readFileSync } from "node:fs";
import { cpus } from "node:os";

export const COLOURED_LINE = "\x1b[32mok\x1b[0m 12:00:00 compiled src/module/file.ts in 12 ms, 0 warnings";
/** A command that prints `bytes` of coloured lines. */
export const flood = (bytes: number) =>
  `yes "$(printf '${COLOURED_LINE.replaceAll("\x1b", "\\033")}')" | head -c ${bytes}`;

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const progress = (text: string) => console.error(`… ${text}`);
export const rounded = (value?: number) =>
  value === undefined ? "-" : String(Number(value.toFixed(Math.abs(value) < 2 ? 2 : Math.abs(value) < 20 ? 1 : 0)));

export async function timed(work: () => unknown) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** The median for each subject. They take turns, so that drift hits them all alike. */
export async function interleaved<T>(
  subjects: T[],
  rounds: number,
  measure: (subject: T, index: number) => Promise<number>,
) {
  const samples = subjects.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, subject] of subjects.entries()) samples[index].push(await measure(subject, index));
  }
  return samples.map(median);
}

export function printTable(head: string[], rows: (string | number | undefined)[][]) {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === "string" ? cell : rounded(cell))));
  console.log(`\n${[head, head.map(() => "---"), ...cells].map((row) => `| ${row.join(" | ")} |`).join("\n")}`);
}

export function printMachine() {
  if (process.platform !== "linux") throw new Error("The benchmarks read /proc, so they need Linux.");
  console.log(`Linux, Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}`);
}

const statusMiB = (pid: number, field: string) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "latin1"))[1]) / 1024;
export const peakMiB = (pid: number) => statusMiB(pid, "VmHWM");
export const residentMiB = (pid: number) => statusMiB(pid, "VmRSS");

/** Of the threads that it has now. `stat` counts in steps of 10 ms, which is a quarter of some figures. */
export function cpuMs(pid: number) {
  const nanoseconds = (thread: string) =>
    Number.parseFloat(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "latin1"));
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e6;
}
