// What needs real Windows. Under Wine these are skipped.
import assert from "node:assert/strict";
import { test } from "node:test";
import { bash } from "../support/core-helpers.ts";
import { counted, node, realOnly, useHome } from "./support/windows.ts";

const forked = (command: string) => command.replace(/^exec /, "");

test("a server's port is found", realOnly("netstat or PowerShell"), async (t) => {
  const { home, start } = await useHome(t);
  const source = `const server = (await import("node:net")).createServer();
server.listen(0, "127.0.0.1", () => fs.writeFileSync("port", String(server.address().port)))`;
  const [server, port] = await (await start()).run([
    bash(forked(node(home, "server", source)), { server: true }),
    bash("cat port"),
  ]);
  assert.deepEqual(server.data.ports, [Number(port.text)]);
});

test("a program runs in a terminal, and Pi can quit afterwards", realOnly("ConPTY"), async (t) => {
  const { start } = await useHome(t);
  const [, , end] = await (await start()).run([
    bash('test -t 0 && read -rp "name? " name && [ $name = Ada ] && exit 3', { stdin: "pty", waitFor: "name?" }),
    ["bash_send", { id: "bg-1", input: "Ada<Enter>" }],
    ["bash_output", { id: "bg-1", wait: 30 }],
  ]);
  assert.equal(end.data.exit_code, 3);
});

test("what a shell left running is listed, and a kill finds it", realOnly("fork in bash"), async (t) => {
  const { home, start } = await useHome(t);
  const pi = await start();
  const [left] = await pi.run([bash(`env ${forked(node(home, "left", "stay()"))} >/dev/null 2>&1 & echo a | tr a b`)]);
  assert.match(left.text, /^b\n.*left processes running/s);
  await counted(home, "left", 1);
  assert.equal((await pi.call("bash_kill", { id: left.data.task_id })).isError, false);
  await counted(home, "left", 0);
});
