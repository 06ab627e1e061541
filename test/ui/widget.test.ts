import { expect, test } from "vitest";
import { widget } from "../../src/ui/status/widget.ts";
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
