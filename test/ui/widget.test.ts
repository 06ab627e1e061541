import type { Component } from "@earendil-works/pi-tui";
import { expect, test, vi } from "vitest";
import { widget } from "../../src/ui/status/widget.ts";
import { widgetRow } from "../../src/ui/status/widget-row.ts";
import { fakeEngine } from "../support/fake-engine.ts";

test.each(["waitFor", "waitForRegex"])("the widget finds the ports of a task started with %s", async (option) => {
  const world = fakeEngine();
  const { task, command } = await world.start({ [option]: "ready" });
  command.ports = [3000];
  const shown = widget(world.engine, 3, { getToolsExpanded: () => false, setWidget() {} }).subscribe();
  await world.pass();
  shown.unsubscribe();
  expect(task.state.ports).toEqual([3000]);
});

test("a service's row counts its restarts", async () => {
  const { task } = await fakeEngine().start({ name: "api", respawn: true });
  const theme = { fg: (_colour, text) => text, bold: (text) => text };
  const row = (restarts) => widgetRow({ ...task.facts, restarts }, { lastLine: "up" }, theme, 80);
  expect(row(0)).not.toContain("restart");
  expect(row(2)).toMatch(/api.*2 restarts/);
});

test("a crash loop's row has the cause in 80 columns, between runs and once it is given up", async () => {
  const world = fakeEngine();
  const { task } = await world.start({ name: "api", respawn: true });
  const theme = { fg: (_, text) => text, bold: (text) => text };
  let component: Component;
  const setWidget = (_, make) => (component = make?.({ requestRender() {} }));
  const shown = widget(world.engine, 3, { theme, getToolsExpanded: () => false, setWidget }).subscribe();
  const crash = async () => {
    world.commandOf(task).finish("Error: queue is gone\n    at f (/a.js:1:1)\n\nNode.js v22\n", 1);
    await world.pass(1);
    while (task.facts.standing.crash && task.facts.restarts < 3) await world.pass(100);
  };
  const row = () =>
    vi.waitFor(() => component.render(80).filter((line) => expect(line).toContain("queue is gone"))[0], 5000);
  for (let run = 0; run < 4; run++) await crash();
  expect(await row()).toMatch(/✗ api {2}crashed \(code 1\) .* Error: queue is gone$/);
  while (!task.facts.hasEnded) await (task.facts.standing.crash ? world.pass(100) : crash());
  expect(await row()).toMatch(/✗ api {2}gave up after \d restarts .* Error: queue is gone$/);
  shown.unsubscribe();
});
