// Makes the pictures in docs/ from real Pi in a real terminal: npm run screenshot [-- FOLDER THEME COLUMNS]
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeHome, PROJECT } from "../test/support/home.ts";
import { textOf } from "../test/support/model.ts";
import { isNotice } from "../test/support/pi.ts";
import { KEYS, startInTerminal } from "../test/support/terminal.ts";
import { screenPicture } from "./screen-picture.ts";

const [folder = join(PROJECT, "docs"), theme = "dark", columns = "100"] = process.argv.slice(2);
const home = await makeHome({ settings: { theme } });
cpSync(join(import.meta.dirname, "demo-project"), home.cwd, { recursive: true });
home.model.respond = ({ news }) => {
  if (news.some((message) => isNotice(textOf(message))))
    return { text: "The discount test fails: it is off by a cent." };
  if (home.model.requests.length > 1) return { text: "The type check finds one error. The rest are running." };
  const calls = [
    { command: "node server.mjs", name: "web", server: true },
    { command: "node build.mjs 600", name: "build", background: true, timeout: 600 },
    { command: "node check.mjs", name: "types", watcher: true },
    { command: "node test.mjs", name: "tests", background: true },
  ];
  return { calls: calls.map((args) => ["bash", args]) };
};

try {
  const pi = await startInTerminal(home, { columns: Number(columns), rows: 34 });
  const save = (name: string) =>
    writeFileSync(join(folder, `${name}.svg`), screenPicture(pi.emulator, theme as "dark"));
  pi.submit("Start the server, the build, the type check and the tests.");
  await pi.see("off by a cent");
  await pi.see(/✗ types.*████.*bg: 3/s);
  save("chat");
  pi.submit("/bg");
  await pi.see("Background tasks");
  pi.press(KEYS.end);
  await pi.see(/›✗ bg-4.*AssertionError.*q close/s);
  save("list");
  pi.press(KEYS.enter);
  await pi.see(/▌FAIL.*esc back/s);
  save("log");
  await pi.stop();
} finally {
  home.remove();
}
