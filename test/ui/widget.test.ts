import { expect, test } from "vitest";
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
