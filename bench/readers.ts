// One reader in a process of its own, so that each has its own memory figure: node readers.ts NAME FILE LINES
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import TailFile from "@logdna/tail-file";
import stripAnsi from "strip-ansi";
import { lines, sanitize, tailFile } from "../src/streams/index.ts";

const [name, path, expected] = process.argv.slice(2);
let count = 0;
let characters = 0;

/** What `sanitize` does to a line, but for redraws, which `readline` takes for line ends. */
const clean = (line: string) => stripAnsi(line).replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, "");
const viaReadline = (input) =>
  createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY }).on("line", (line) => take(clean(line)));
const viaUs = (options?) =>
  tailFile(path, options)
    .pipe(sanitize(), lines())
    .subscribe(({ text }) => take(text));

function take(text: string) {
  characters += text.length;
  if (++count < Number(expected)) return;
  console.log(
    JSON.stringify({ ms: performance.now() - startedAt, characters, peakMiB: process.resourceUsage().maxRSS / 1024 }),
  );
  process.exit();
}

const READERS = {
  tailFile: () => viaUs(),
  "tailFile, held back": () => viaUs({ ready: () => sleep(2) }),
  "node:readline": () => viaReadline(createReadStream(path)),
  "@logdna/tail-file": () => {
    const tail = new TailFile(path, { startPos: 0, encoding: "utf8" });
    viaReadline(tail);
    return tail.start();
  },
};
const startedAt = performance.now();
await READERS[name]();
