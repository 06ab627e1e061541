// The log view, terminals and the digest under load, in real Pi: npm run bench:ui
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { makeHome } from "../test/support/home.ts";
import { KEYS, startInTerminal, type TerminalPi } from "../test/support/terminal.ts";
import { until } from "../test/support/until.ts";
import { flood, interleaved, printMachine, printTable, progress, timed } from "./measure.ts";
import { PROBED, strain } from "./strain.ts";
import { OURS, withPi } from "./systems.ts";

const BIG = `echo needle; ${flood(100 * 2 ** 20 - 1000)}; echo; echo last line`;
const rows = [];
const facts = [];

async function inTerminal(measure: (pi: TerminalPi) => Promise<void>) {
  const home = await makeHome();
  try {
    const pi = await startInTerminal(home, { ...PROBED, columns: 120, rows: 40 });
    await measure(pi);
    await pi.stop();
  } finally {
    home.remove();
  }
}

async function browse(pi: TerminalPi, form: string) {
  const step = async (name: string, work: () => unknown) =>
    rows.push([`${form} 100 MiB log: ${name}`, ...(await strain(pi, work))]);
  const after = (keys: string, screen: string | RegExp) => {
    pi.press(keys);
    return pi.see(screen);
  };
  await step("open", () => {
    pi.submit("/bg bg-1");
    return pi.see(/\n last line\n─/);
  });
  await step("200 pages up, then home", async () => {
    for (let page = 0; page < 200; page++) await sleep(15, pi.press(KEYS.pageUp));
    await after(KEYS.home, /\n needle\n/);
  });
  await step("search it all", () => after(`/absent${KEYS.enter}`, "Not found"));
  await step("search it all backwards", async () => {
    await after("N", "Searching");
    await pi.see("Not found");
  });
  await step("look for trouble in it all", () => after("e", "No trouble"));
  await step("search it all for a regex", () => after(`/^\\d+ (lost|gone)${KEYS.enter}`, "Not found"));
  await step("filter it all", () => after(`&needle${KEYS.enter}`, /\n needle\n\n.*─ filter: needle/s));
  await after(`&${KEYS.enter}`, /─{100}/);
  await after("n", /Searching… [1-9]/);
  await step("cancel a search", () => after(KEYS.escape, "Search cancelled"));
  await after("q", "q close");
  await after("q", "scripted");
}

async function framesPerSecond(pi: TerminalPi) {
  const from = pi.raw().length;
  await sleep(3000);
  return (pi.raw().slice(from).split("\x1b[?2026h").length - 1) / 3;
}

printMachine();
progress("the log view");
await inTerminal(async (pi) => {
  await pi.play([["bash", { command: `${BIG}; until [ -e go ]; do sleep 0.1; done`, background: true }]]);
  await pi.see(/● bg-1 .* last line/);
  await browse(pi, "Plain");
  writeFileSync(join(pi.home.cwd, "go"), "");
  await until(() => readdirSync(pi.home.state, { recursive: true }).some((name) => name.endsWith(".log.gz")), "gzip");
  await browse(pi, "Gzipped");
  pi.submit("/bg");
  await pi.see("last line\n");
  await sleep(500);
  facts.push(["Redraws a second, /bg open with nothing running", await framesPerSecond(pi)]);
  pi.press("q");
  await pi.see("scripted");
  await pi.play([["bash", { command: "i=0; while :; do echo $((i++)); done", background: true }]]);
  pi.submit("/bg bg-2");
  await pi.see("following");
  facts.push(["Redraws a second, following a flood", await framesPerSecond(pi)]);
});

progress("attaching");
await inTerminal(async (pi) => {
  await pi.play([["bash", { command: "echo go; cat", stdin: "pty" }]]);
  pi.submit("/bg attach bg-1");
  await pi.see("ctrl+] leaves");
  let typed = "";
  const [echoMs] = await interleaved([pi], 61, async () => {
    await sleep(40);
    typed += "x";
    const echoed = new Promise<void>((resolve) => {
      const listener = pi.emulator.onWriteParsed(() => pi.text().includes(typed) && resolve(listener.dispose()));
    });
    pi.press("x");
    return timed(() => echoed);
  });
  facts.push(["Echo of an attached keystroke, median ms", echoMs]);
});

progress("terminals and the digest");
await withPi(
  OURS,
  async (pi) => {
    await pi.call("bash", { command: "python3", stdin: "pty", waitFor: ">>> " });
    const [answerMs] = await interleaved(
      [pi],
      21,
      async () => (await pi.call("bash_send", { id: "bg-1", input: "6*7<Enter>" })).ms,
    );
    facts.push(["A Python REPL's answer, median ms", answerMs]);
    const throughTerminal = () =>
      pi.call("bash", { command: `${flood(50e6)}; echo DO''NE`, stdin: "pty", waitFor: "DONE" }, 200_000);
    rows.push(["50 MB through a PTY", ...(await strain(pi, throughTerminal))]);
    await pi.run([
      ["bash", { command: `mkfifo gate; ${BIG}; touch full; true <gate; exit 1`, background: true }],
      ["bash", { command: "until [ -e full ]; do sleep 0.1; done" }],
    ]);
    const fail = () => {
      writeFileSync(join(pi.home.cwd, "gate"), "");
      return pi.notice(/code 1/);
    };
    rows.push(["A failure with a 100 MiB log, to its notice", ...(await strain(pi, fail))]);
  },
  PROBED,
);

printTable(["Work", "ms", "Longest stall, ms", "Peak MiB added", "MiB held"], rows);
printTable(["Figure", "Value"], facts);
