// The stream library beside other ways to follow a log: npm run bench:streams [-- throughput delay followers tasks growth json]
import { execFileSync, spawn } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { firstValueFrom, fromEvent, share } from "rxjs";
import { digest, lines, sanitize, tailFile } from "../src/streams/index.ts";
import { printFollowers, printWatchedTasks } from "./followers.ts";
import { COLOURED_LINE, interleaved, printMachine, printTable, progress, timed } from "./measure.ts";

const folder = mkdtempSync(join(tmpdir(), "pi-bg-bench-"));
const LINES_PER_MB = Math.round(1e6 / (COLOURED_LINE.length + 1));

function makeLog(megabytes: number) {
  const path = join(folder, `${megabytes}.log`);
  const block = `${COLOURED_LINE}\n`.repeat(LINES_PER_MB);
  writeFileSync(path, "");
  for (let written = 0; written < megabytes; written++) appendFileSync(path, block);
  return { path, megabytes, count: megabytes * LINES_PER_MB };
}

function read(reader: string, { path, count }: ReturnType<typeof makeLog>) {
  const result = JSON.parse(
    execFileSync(process.execPath, [join(import.meta.dirname, "readers.ts"), reader, path, String(count)]).toString(),
  );
  if (result.characters !== count * (COLOURED_LINE.length - 9)) throw new Error(`${reader} did not clean every line`);
  return result;
}

async function throughput(log: ReturnType<typeof makeLog>) {
  const readers = ["tailFile", "node:readline", "@logdna/tail-file"];
  const times = await interleaved(readers, 5, async (reader) => read(reader, log).ms);
  const rows = readers.map((reader, index) => [reader, log.count / times[index] / 1000, times[index] / times[0]]);
  printTable(["100 MB, cleaned", "Million lines a second", "Time against tailFile"], rows);
}

async function delay() {
  const paths = ["ours", "gnu"].map((name) => join(folder, name));
  for (const path of paths) writeFileSync(path, "");
  const tail = spawn("tail", ["-F", paths[1]]);
  const followers = [
    tailFile(paths[0]).pipe(sanitize(), lines(), share()),
    fromEvent(createInterface({ input: tail.stdout }), "line"),
  ];
  const holding = followers[0].subscribe();
  await sleep(500);
  const [ours, gnu] = await interleaved(followers, 201, async (follower, index) => {
    await sleep(5 + Math.random() * 10);
    const seen = firstValueFrom(follower);
    return timed(() => {
      appendFileSync(paths[index], `${COLOURED_LINE}\n`);
      return seen;
    });
  });
  holding.unsubscribe();
  tail.kill();
  printTable(["Write to line", "tailFile", "tail -F", "Difference"], [["Median, ms", ours, gnu, ours - gnu]]);
}

async function growth(log: ReturnType<typeof makeLog>) {
  const huge = makeLog(1000);
  const runs = [
    ["tailFile", log],
    ["tailFile", huge],
    ["tailFile, held back", huge],
  ] as const;
  const results = runs.map(([reader, file]) => read(reader, file));
  const rows = results.map(({ ms, peakMiB }, index) => [
    `${runs[index][0]}, ${runs[index][1].megabytes} MB`,
    ms / results[0].ms,
    peakMiB,
    peakMiB / results[0].peakMiB,
  ]);
  printTable(["Growth", "Time against 100 MB", "Peak MiB", "Memory against 100 MB"], rows);
}

/** The same entries as pino writes them and as plain text, with one fatal one in the middle. */
async function json() {
  const forms = {
    plain: (level: number, at: number, msg: string) =>
      `${new Date(1798368367123 + at).toISOString()} ${level > 30 ? "FATAL" : "INFO"} ${msg} url=/items/${at} status=200`,
    JSON: (level: number, at: number, msg: string) =>
      JSON.stringify({ level, time: 1798368367123 + at, pid: 5050, url: `/items/${at}`, status: 200, msg }),
    'JSON with "error":null': (level: number, at: number, msg: string) =>
      JSON.stringify({ level, time: 1798368367123 + at, pid: 5050, url: `/items/${at}`, error: null, msg }),
  };
  const paths = Object.values(forms).map((line, index) => {
    const path = join(folder, `form-${index}.log`);
    const block = Array.from({ length: 10_000 }, (_, at) => `${line(30, at, "request completed")}\n`).join("");
    const half = block.repeat(Math.round(50e6 / block.length));
    writeFileSync(path, `${half}${line(60, 0, "giving up")}\n${half}`);
    return path;
  });
  const times = await interleaved(paths, 5, (path) =>
    timed(async () => {
      const { text } = await firstValueFrom(tailFile(path, { follow: false }).pipe(sanitize(), digest()));
      if (!text.includes("FATAL giving up")) throw new Error(`The digest of ${path} lacks the fatal line`);
    }),
  );
  const rows = Object.keys(forms).map((name, index) => [name, times[index], times[index] / times[0]]);
  printTable(["Digest of 100 MB", "ms", "Time against plain"], rows);
}

const FIGURES = {
  throughput: () => throughput(makeLog(100)),
  delay,
  json,
  followers: () => printFollowers(folder),
  tasks: printWatchedTasks,
  growth: () => growth(makeLog(100)),
};

printMachine();
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(FIGURES)) {
    if (!(name in FIGURES))
      throw new Error(`There is no figure ${name}. Choose from: ${Object.keys(FIGURES).join(" ")}`);
    progress(name);
    await FIGURES[name]();
  }
} finally {
  rmSync(folder, { recursive: true });
}
