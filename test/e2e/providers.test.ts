import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { background, bash, finish, writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";

/** A Pi whose `/run CODE` evaluates the code, with the helpers below in scope. */
async function withProviders() {
  const home = await useHome();
  const source = `
    const register = (provider) => pi.events.emit("bg:register", provider);
    const launch = (where, command, more) =>
      ({ file: "bash", args: ["-c", command], env: { ...process.env, WHERE: where }, ...more });
    const named = (id, more) => register({ id, resolveShell: (command) => launch(id, command), ...more });
    pi.registerCommand("run", { handler: async (code, { ui }) => void eval(code) });`;
  const pi = await usePi({ home, extensions: [PROJECT, writeExtension(home, "providers", source)] });
  return { ...pi, evaluate: (code) => pi.command(`/run ${code}`) };
}
const where = async (pi) => (await pi.call("bash", { command: "printenv WHERE || echo local" })).data.output.trim();

test("providers are asked by falling priority, undefined passes, and unregistering ends one", async () => {
  const pi = await withProviders();
  await pi.evaluate(`named("high", { priority: 5, onRegistered: (offer) => ui.notify(JSON.stringify(offer)) });
    named("old"); named("new"); register({ id: "passes", priority: 9, resolveShell() {} })`);
  expect(JSON.parse(pi.notifications()[0])).toEqual({ protocolVersion: 2, providers: true, taskControl: true });
  const order = [];
  for (const id of ["high", "new", "old", "passes"]) {
    order.push(await where(pi));
    await pi.evaluate(`pi.events.emit("bg:unregister", { id: "${id}" })`);
  }
  expect(order).toEqual(["high", "new", "old", "local"]);
});

test("an unnamed provider is rejected, and the person is told", async () => {
  const pi = await withProviders();
  await pi.evaluate(`register(null); named("")`);
  await until(() => pi.notifications().join().includes("bg:register was rejected"), "the warning");
  expect(await where(pi)).toBe("local");
});

test("a provider that throws or is malformed fails every kind of call with its reason", async () => {
  const pi = await withProviders();
  const faults = {
    "resolveShell() { throw new Error('link down') }": "link down",
    "resolveShell: 'ssh'": "resolveShell must be a function",
    "resolveShell: () => null": "no file to run",
    "resolveShell: async () => { throw new Error('late') }": "a promise",
    "resolveShell: () => ({ file: 'bash', args: 'x' })": "args that are not a list",
    "priority: 'top', resolveShell() {}": "priority must be",
  };
  for (const [fault, reason] of Object.entries(faults)) {
    await pi.evaluate(`register({ id: "broken", ${fault} })`);
    const results = await pi.run([[bash("touch ran"), background("touch ran"), bash("touch ran", { stdin: "pty" })]]);
    for (const result of results)
      expect(result).toMatchObject({ isError: true, text: expect.stringContaining(reason) });
  }
  await pi.evaluate(`named("broken"); named("@me/box")`);
  expect((await pi.call("bash", { command: "touch ran" })).text).toContain(
    "@me/box failed, so nothing was run: id must",
  );
  await pi.evaluate(`pi.events.emit("bg:unregister", { id: "@me/box" })`);
  await pi.evaluate(`register({ id: "broken", resolveShell: (command) => launch("x", command, { cwd: "/no/such" }) })`);
  expect((await pi.call("bash", { command: "touch ran" })).text).toContain("folder /no/such does not exist");
  await pi.evaluate(`register({ id: "broken", resolveShell: () => ({ file: "/no/such/ssh", args: [] }) })`);
  const [missing, listed] = await pi.run([background("touch ran"), ["bash_tasks", {}]]);
  expect(missing.text).toMatch(/ENOENT.*Nothing was run/);
  expect(listed.text).toBe("No background tasks.");
  expect(existsSync(join(pi.home.cwd, "ran"))).toBe(false);
});

test("initialStdin is written, and each launch's control is disposed of once", async () => {
  const pi = await withProviders();
  await pi.evaluate(`register({ id: "piped", resolveShell: (command) => ({ file: "bash", args: ["-s"],
    initialStdin: command, taskEnvironment: "far away", control: { dispose: () => ui.notify("disposed") } }) })`);
  const { notice } = await finish(pi, "echo through stdin; exit 4");
  expect(notice).toMatch(/bg-1 \[far away\] exited \(code 4\).*\nthrough stdin\n/s);
  await pi.run([bash("true"), bash("true", { detach: true })]);
  await until(() => pi.notifications().length >= 3, "the disposals");
  await pi.stop();
  expect(pi.notifications()).toEqual(["disposed", "disposed", "disposed"]);
});

test("signals go through the control, and a failed look at the end is no exit code", async () => {
  const pi = await withProviders();
  await pi.evaluate(`register({ id: "far", resolveShell: (command) => launch("far", command, { control: {
    supportedSignals: ["SIGTERM", "SIGHUP"],
    async sendSignal(name) { ui.notify(name); process.getBuiltinModule("fs").writeFileSync("go", ""); },
    async onTransportExit() { throw new Error("no route to host"); },
  } }) })`);
  const [, unsupported, , ended] = await pi.run([
    background("until [ -e go ]; do sleep 0.02; done"),
    ["bash_send", { id: "bg-1", signal: "USR1" }],
    ["bash_send", { id: "bg-1", signal: "HUP" }],
    ["bash_output", { id: "bg-1", wait: 60 }],
  ]);
  expect(unsupported.text).toContain("Use SIGTERM, SIGHUP");
  expect(pi.notifications()).toEqual(["SIGHUP"]);
  expect(ended.text).toMatch(/disconnected.*no route to host/);
  expect(ended.data.exit_code).toBeUndefined();
});

test("the person is told of a remote task that the session's end could not stop", async () => {
  const pi = await withProviders();
  await pi.evaluate(`register({ id: "far", resolveShell: (command) => launch("far", command, { control: {
    async sendSignal() { throw new Error("no route to host"); },
    onTransportExit: async () => ({ state: "disconnected", error: "link lost" }),
  } }) })`);
  expect((await finish(pi, "exit 255")).notice).toContain("may still be running");
  expect((await pi.call("bash_send", { id: "bg-1", signal: "INT" })).text).toContain("is disconnected");
  await pi.send({ type: "new_session" });
  expect(pi.notifications().join()).toContain("Could not stop bg-1 [far], which may still run: exit 255");
});

test("a provider whose shell is not POSIX gets the bare command, with our settings in its environment", async () => {
  const home = await useHome({ settings: { shellCommandPrefix: "shopt -s expand_aliases" } });
  const pwsh = join(home.root, "pwsh.exe");
  writeFileSync(pwsh, '#!/bin/sh\nfor last; do :; done; echo "[$last] $PAGER"\n', { mode: 0o755 });
  const source = `const launches = {
  direct: (command) => ({ file: ${JSON.stringify(pwsh)}, args: ["-Command", command] }),
  indirect: (command) => ({ file: "env", args: [${JSON.stringify(pwsh)}, "-NoLogo", command] }),
  posix: (command) => ({ file: "bash", args: ["-c", command] }),
};
pi.registerCommand("use", {
  handler: (name) => pi.events.emit("bg:register", { id: "shell", resolveShell: launches[name] }),
});`;
  const pi = await usePi({ home, extensions: [PROJECT, writeExtension(home, "shells", source)] });
  for (const name of ["direct", "indirect"]) {
    await pi.command(`/use ${name}`);
    expect((await pi.call("bash", { command: "Get-Date" })).data.output).toBe("[Get-Date] cat\n");
  }
  await pi.command("/use posix");
  const command = ": pwsh -Command; shopt -q expand_aliases && echo $PAGER";
  expect((await pi.call("bash", { command })).data.output).toBe("cat\n");
});

test("a provider whose first check had no log is checked again", async () => {
  const pi = await withProviders();
  await pi.evaluate(`named("provider");
    const exec = async (_command, _cwd, { onData }) => (onData(Buffer.from("delegate")), { exitCode: 0 });
    pi.events.emit("bash:delegate", { resolveOperations: () => ({ exec }) })`);
  const logs = join(pi.home.state, "pi-bg");
  rmSync(logs, { recursive: true, force: true });
  mkdirSync(pi.home.state, { recursive: true });
  writeFileSync(logs, "");
  expect(await where(pi)).toBe("delegate");
  rmSync(logs);
  expect(await where(pi)).toBe("provider");
});
