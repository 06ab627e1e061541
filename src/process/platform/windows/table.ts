import { listingOf } from "./programs.ts";

export interface WindowsProcess {
  readonly pid: number;
  /** It may have exited long ago, and its pid may be another's by now. */
  readonly parent: number;
  readonly startedAt: number;
  readonly cpuSeconds: number;
  readonly name: string;
  readonly commandLine: string;
}

/** WMI counts time in steps of 100 ns. */
const STEPS_PER_SECOND = 1e7;
/** A line a process, with tabs between its fields. It uses nothing that PowerShell's constrained mode forbids. */
const QUERY = [
  "Get-CimInstance Win32_Process | ForEach-Object {",
  "($_.ProcessId, $_.ParentProcessId, $_.CreationDate.Ticks, ($_.KernelModeTime + $_.UserModeTime), $_.Name,",
  "($_.CommandLine -replace '\\s', ' ')) -join [char]9 }",
].join(" ");

export function parseTable(text: string): WindowsProcess[] {
  return [...text.matchAll(/^(\d+)\t(\d+)\t(\d*)\t(\d*)\t(.*?)\t(.*)$/gm)].map(
    ([, pid, parent, start, cpu, name = "", commandLine = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      startedAt: Number(start) / STEPS_PER_SECOND,
      cpuSeconds: Number(cpu) / STEPS_PER_SECOND,
      name,
      commandLine,
    }),
  );
}

/** `roots` and their descendants. A process that is older than its parent had an earlier owner of that pid. */
export function withDescendants(table: readonly WindowsProcess[], roots: readonly number[]): WindowsProcess[] {
  const children = Map.groupBy(table, ({ parent }) => parent);
  const found = new Set(table.filter(({ pid }) => roots.includes(pid)));
  for (const { pid, startedAt } of found) {
    for (const child of children.get(pid) ?? []) if (child.startedAt >= startedAt) found.add(child);
  }
  return [...found];
}

/** Nearest first. */
export function ancestorsOf(table: readonly WindowsProcess[], pid: number): number[] {
  const line = new Set(table.filter((row) => row.pid === pid));
  for (const { parent, startedAt } of line) {
    for (const row of table) if (row.pid === parent && row.startedAt <= startedAt) line.add(row);
  }
  return [...line].slice(1).map((row) => row.pid);
}

/** Every process, or none where PowerShell cannot run. It takes most of a second, so no kill depends on it. */
export const readTable = listingOf(
  "WindowsPowerShell/v1.0/powershell.exe",
  ["-NoProfile", "-NonInteractive", "-Command", QUERY],
  parseTable,
);
