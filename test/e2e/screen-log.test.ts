import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useHome } from "../support/fixtures.ts";
import { textOf } from "../support/model.ts";
import { KEYS } from "../support/terminal.ts";
import { inBackground, useTerminal, waitAt } from "../support/terminal-fixture.ts";
import { until } from "../support/until.ts";

async function pressAndSee(pi, steps: [keys: string, screen: string | RegExp][]) {
  for (const [keys, screen] of steps) {
    pi.press(keys);
    await pi.see(screen);
  }
}

test("the log view searches by regex, filters, survives a runaway regex, and explains its keys", async () => {
  const pi = await useTerminal({ columns: 80 });
  const output = `seq -f 'row %g' 50000; printf '%060d!\\n' 0; ${waitAt("go")}; echo row 7777 again; echo other`;
  await pi.play([inBackground(`${output}; sleep 300`)]);
  pi.submit("/bg bg-1");
  await pi.see(/0000!\n─+\n \? help/);
  await pressAndSee(pi, [
    [`/^row 12\\d5$${KEYS.enter}`, /▌row 1205\n/],
    [`/(0+)+$${KEYS.enter}${KEYS.end}`, "The search ran too long"],
    [`&(0+)+$${KEYS.enter}`, /^.*\n The search ran too long/],
    [`&7777${KEYS.enter}`, /^.*\n row 7777\n row 17777\n row 27777\n row 37777\n row 47777\n\n.*filter: 7777/s],
    [`/row 2${KEYS.enter}`, /▌row 27777\n/],
    [`&nowhere${KEYS.enter}`, "(no line matches the filter)"],
    [`&!^row [1-9]\\d{0,4}$${KEYS.enter}`, /^.*\n 0+!\n\n/],
  ]);
  pi.open("go");
  await pi.see(/!\n row 7777 again\n other\n\n/);
  await pressAndSee(pi, [
    [`&${KEYS.enter}`, /row 50000\n 0+!\n row 7777 again\n other\n─+\n/],
    ["?", /& +Show only matching lines.*tab +Next task.*close help/s],
    [KEYS.escape, "row 50000"],
  ]);
});

test("Tab goes to the next task, r restarts it, and p hands the lines on screen to the editor", async () => {
  const pi = await useTerminal();
  await pi.play([
    inBackground("echo one-$((1)); sleep 300", { name: "api" }),
    inBackground("printf '\\033[31mtwo-%0200d-end\\033[0m\\n' 0; sleep 300", { name: "db" }),
  ]);
  pi.submit("/bg api");
  await pi.see(/^ one-1/m);
  await pressAndSee(pi, [
    [KEYS.tab, /bg-2 \(db\).*\n two-0/],
    ["r", "Restart bg-2?"],
    ["y", /● bg-3 \(db\) +running.*\n two-0/],
    ["p", "From the output of bg-3 (db):"],
  ]);
  pi.press("why?", KEYS.enter);
  const isPrompt = (text: string) => text.endsWith("why?");
  const sent = await until(() => pi.home.model.requests.flatMap(({ news }) => news.map(textOf)).find(isPrompt), "it");
  expect(sent).toBe(`From the output of bg-3 (db):\n\`\`\`\ntwo-${"0".repeat(200)}-end\n\`\`\`\nwhy?`);
});

test("several tasks are followed as one stream, behind coloured names", async () => {
  const pi = await useTerminal();
  await pi.play([
    inBackground(`echo a1; ${waitAt("b")}; echo a2; exit 3`, { name: "my api" }),
    inBackground(`${waitAt("d")}; echo d1; ${waitAt("a")}; printf 'd2\\nsure? '; sleep 300`, { name: "db" }),
  ]);
  await pi.see(/● my api .* a1\n/);
  pi.open("d");
  await pi.see(/● my api .* a1\n.*● db .* d1/);
  pi.submit("/bg log my api db");
  await pi.see(/following\n my api │ a1\n db {5}│ d1\n/);
  pi.open("a");
  await pi.see("sure?");
  pi.open("b");
  await pi.see(/│ d1\n db {5}│ d2\n my api │ a2\n my api │ \[exited \(code 3\)\]\n db {5}│ sure\?\n/);
  expect([pi.cellAt("my api │").getFgColor(), pi.cellAt("db     │").getFgColor()]).toEqual([6, 5]);
  await pressAndSee(pi, [
    [`&[ad]2${KEYS.enter}`, /following\n db {5}│ d2\n my api │ a2\n\n/],
    [KEYS.tab, /✗ bg-1 \(my api\).*\n a1\n a2/],
  ]);
});

test("the views obey Pi's keybindings", async () => {
  const home = await useHome();
  const keybindings = { "tui.select.up": "ctrl+p", "tui.select.cancel": "ctrl+x" };
  writeFileSync(join(home.root, "agent/keybindings.json"), JSON.stringify(keybindings));
  const pi = await useTerminal({ home });
  pi.submit("/bg run seq 100");
  await pi.see("exited (code 0)");
  pi.submit("/bg bg-1");
  await pi.see(/ 100\n─.*ctrl\+x back/s);
  await pressAndSee(pi, [
    ["\x10", / 99\n─/],
    ["\x18", "Background tasks"],
  ]);
});

test("a log that has rolled is scrolled, searched and filtered from what is left of it", async () => {
  const pi = await useTerminal({ settings: { backgroundBash: { logLimitBytes: 53_000 } } });
  // A service that fills the limit within 10 s would be killed.
  const rows = 'for n in $(seq 0 79); do seq -f "row %g" $((n*150+1)) $((n*150+150)); sleep 0.3; done';
  pi.submit(`/bg run --server ${rows}; echo last; sleep 300`);
  await pi.see("Started bg-1");
  pi.submit("/bg bg-1");
  await pi.see(/row 12000\n last\n─/, 90_000);
  pi.press(KEYS.home);
  const [, first, nextLine] = /\n row (\d+)\n.*dropped what came before line (\d+)/s.exec(await pi.see("dropped"));
  expect(Number(first) - Number(nextLine)).toBeOneOf([0, 1]);
  pi.press(KEYS.down);
  await pi.gone("dropped");
  pi.press(KEYS.up);
  await pi.see(/ \d%.*dropped what came before/s);
  await pressAndSee(pi, [
    [`/^row 1$${KEYS.enter}`, "Not found"],
    [`/^row 11456${KEYS.enter}`, "▌row 11456"],
    ["N", /▌row 11456.*Went on from the end/s],
    [`&^row (1|11999)$${KEYS.enter}`, /following\n row 11999\n\n/],
  ]);
}, 150_000);

test("the widget and the log view format JSON lines, count errors until they are seen, and hide levels", async () => {
  const pi = await useTerminal();
  const err = { stack: "Error: no db\n    at load (/app/db.js:7:3)" };
  const entries = [
    { level: 50, err, msg: "request lost" },
    { level: 40, ms: 900, msg: "slow query" },
    { level: 50, msg: "no disk" },
    { level: 30, msg: "retry failed" },
  ];
  const log = entries.map((entry) => `${JSON.stringify({ time: 1798368367123, ...entry })}\n`).join("");
  writeFileSync(join(pi.home.cwd, "api.log"), log);
  const command = `node -e 'net.createServer().listen(0, "127.0.0.1")' & ${waitAt("go")}; cat api.log; ${waitAt("more")}; sed -n 3p api.log; sleep 300`;
  await pi.play([inBackground(command, { name: "api", server: true })]);
  pi.open("go");
  await pi.see(/api .* 2 new errors +\d\d:\d\d:07 INFO retry failed\n/);
  pi.submit("/bg api");
  await pi.see(/07 ERROR request lost\n +Error: no db\n +at load .*\n .*07 WARN slow query ms=900\n/);
  await pressAndSee(pi, [
    ["ll", /WARN slow query ms=900\n .*ERROR no disk\n\n.*hiding below WARN/s],
    ["l", /db.js:7:3\)\n .*ERROR no disk\n\n/],
    ["o", /\n \{"time":1798368367123,"level":50,"msg":"no disk"\}\n\n/],
    ["l", '"msg":"retry failed"'],
    ["qq", /api (?!.*new error).*\d\d:\d\d:07 INFO retry failed\n/],
  ]);
  pi.open("more");
  await pi.see(/api .* 1 new error +\d\d:\d\d:07 ERROR no disk\n/);
});
