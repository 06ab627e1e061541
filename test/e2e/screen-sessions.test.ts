// In a real terminal: the question at a session switch, and /bg up.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, noticesIn, running, runs } from "../support/core-helpers.ts";
import { KEYS } from "../support/terminal.ts";
import { inBackground, useTerminal, waitAt } from "../support/terminal-fixture.ts";
import { until } from "../support/until.ts";

test("/new asks whether to keep services: Esc stays, Yes moves them, No stops them", async () => {
  const pi = await useTerminal({ columns: 80 });
  const { home } = pi;
  await pi.play([bash("echo up; sleep 601", { name: "db", waitFor: "up" }), inBackground("sleep 602")]);
  await running(home, "sleep 601", "sleep 602");
  pi.submit("/new");
  const screen = await pi.see("Keep 1 service running in the next session?");
  expect(screen).toMatch(/bg-1 \(db\): echo up; sleep 601\n.*1 other task will be stopped/);
  pi.press(KEYS.escape);
  await pi.gone("Keep 1 service");
  await pi.see("bg: 2");

  pi.submit("/new");
  await pi.see("Keep 1 service");
  pi.press(KEYS.enter);
  await pi.see("New session started");
  await pi.see("bg: 1");
  await pi.acceptsCommands();
  expect([runs(home, "sleep 601"), runs(home, "sleep 602")]).toEqual([true, false]);
  await pi.play([]);
  expect(noticesIn(home.model.requests.at(-1))).toEqual([expect.stringMatching(/Kept running.*bg-1 \(db\)/)]);
  await pi.see("Kept running from the previous session");

  pi.submit("/new");
  await pi.see("Keep 1 service");
  pi.press(KEYS.down, KEYS.enter);
  await until(() => !runs(home, "sleep 601"), "the service to be stopped");
});

test("/bg up asks, and starts the remembered services in order; with a name, only what that one needs", async () => {
  const pi = await useTerminal({ columns: 80, settings: { backgroundBash: { onSessionSwitch: "stop" } } });
  const { home } = pi;
  const order = join(home.cwd, "order");
  const service = (name: string, more = {}, first = "") =>
    bash(`${first}echo ${name} >>order; echo ready; sleep 600`, { name, waitFor: "ready", ...more });
  pi.submit("/bg up");
  await pi.see("No services are remembered");
  pi.open("disk");
  await pi.play([
    service("db", {}, `${waitAt("disk")}; rm disk; `),
    [bash("true", { name: "migrate", after: ["db"] }), service("api", { after: ["migrate"] })],
    service("docs"),
    ["bash_kill", { id: "db" }],
    bash("rm order"),
  ]);
  pi.submit("/new");
  await pi.see("New session started");
  await pi.acceptsCommands();
  const requests = home.model.requests.length;

  pi.submit("/bg up");
  expect(await pi.see("Start 3 services?")).toContain("after migrate, db)");
  pi.press(KEYS.escape);
  await pi.gone("Start 3 services?");
  pi.submit("/bg up web");
  await pi.see("These are: db, api, docs.");

  pi.submit("/bg up api");
  await pi.see("Start 2 services?");
  pi.press(KEYS.enter);
  await pi.see("Started bg-2 (api), to run after db");
  expect(existsSync(order)).toBe(false);
  pi.open("disk");
  await until(() => existsSync(order) && readFileSync(order, "utf8") === "db\napi\n", "db, and then api");

  pi.submit("/bg up");
  await pi.see("Start 1 service?");
  pi.press(KEYS.enter);
  await pi.see("bg: 3");
  pi.submit("/bg up");
  await pi.see("Already running: db, api, docs.");
  expect(home.model.requests).toHaveLength(requests);
});
