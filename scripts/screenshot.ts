// Makes the pictures in docs/ from real Pi in a real terminal: npm run screenshot [-- FOLDER THEME COLUMNS]
// Only the model is scripted. The stack in shop/ needs Redis.
import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { makeHome, PROJECT } from "../test/support/home.ts";
import { KEYS, startInTerminal } from "../test/support/terminal.ts";
import { screenPicture } from "./screen-picture.ts";

const [folder = join(PROJECT, "docs"), theme = "dark", columns = "100"] = process.argv.slice(2);
const home = await makeHome({
  settings: { theme, backgroundBash: { widgetRows: 4 } },
  env: { PATH: join(PROJECT, "node_modules/.bin") + delimiter + process.env.PATH },
});
cpSync(join(import.meta.dirname, "shop"), home.cwd, { recursive: true });
symlinkSync(join(PROJECT, "node_modules"), join(home.root, "node_modules"));
const replies = [
  { text: "It is." },
  {
    calls: [
      ["edit", { path: "cart.mjs", edits: [{ oldText: "Math.round", newText: "Math.floor" }] }],
      ["bash_output", { id: "types", wait: 60 }],
      ["bash", { command: "vitest run --color", name: "tests", background: true }],
    ],
  },
  { text: "The types pass. The tests are running." },
  { text: "One test expects the customer to get the half cent. Shall I change it?" },
];
home.model.respond = () => replies.shift();

try {
  const pi = await startInTerminal(home, { columns: Number(columns), rows: 70 });
  const save = (name: string) =>
    writeFileSync(join(folder, `${name}.svg`), screenPicture(pi.emulator, theme as "dark"));
  pi.submit("/bg up");
  await pi.see("Start 3 tasks");
  pi.press(KEYS.enter);
  const [, port] = /● api .* :(\d+)/.exec(await pi.see(/● api .* :\d+/));
  for (let order = 1; order <= 3; order++) {
    for (const path of order === 2 ? ["coupons", "cart"] : ["cart"]) await fetch(`http://127.0.0.1:${port}/${path}`);
    await fetch(`http://127.0.0.1:${port}/orders`, { method: "POST" });
    await pi.see(`Charged order ${order}`);
  }
  pi.submit("/bg run --name types --watcher tsc --watch");
  await pi.see(/● types .*passed/, 60_000);

  pi.submit("Is the stack up?");
  await pi.see("It is.");
  await pi.gone("Working");
  const prompt = "Round discounts down, and check it.";
  pi.submit(prompt);
  await pi.see(/Shall I change it.*bg: 4/s, 60_000);
  await pi.gone("Working");
  // Just high enough for the chat from the top of the prompt's box, and what is below it.
  const rowOf = (text: string) => pi.lines().findIndex((line) => line.includes(text));
  const chatRows = rowOf("Shall I change it") - rowOf(prompt) + 2;
  pi.resize(Number(columns), chatRows + 1 + pi.emulator.rows - rowOf("● db"));
  await pi.see(/^\n Round discounts.*Shall I change it\?\n\n ● db.*bg: 4$/s);
  save("chat");

  pi.resize(Number(columns), 21);
  pi.submit("/bg");
  await pi.see("Background tasks");
  pi.press(KEYS.end);
  await pi.see(/(MB.*){4}›✗ bg-5.*AssertionError.*q close/s);
  save("list");
  pi.press("q");
  await pi.gone("q close");
  pi.submit("/bg log db api worker");
  await pi.see(/Charged order 3.*esc back/s);
  save("log");
  await pi.stop();
} finally {
  home.remove();
}
