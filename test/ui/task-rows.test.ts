import { expect, test } from "vitest";
import { rowsOf } from "../../src/ui/parts/task-rows.ts";
import { fakeEngine } from "../support/fake-engine.ts";

test("a name's row is up at every moment of a restart, and is not once a restart has failed", async () => {
  const world = fakeEngine();
  const { engine } = world;
  const { task } = await world.start({ name: "api", service: true });
  await world.start({ name: "web", service: true });
  const rows = () => rowsOf(engine).map((row) => `${row.task.name} ${row.isUp}`);
  const seen = new Set<string>();
  const watching = engine.events.subscribe(() => seen.add(rows().join()));
  const restarted = await world.outcome(engine.restart(task, { by: "user" }), 5000);
  watching.unsubscribe();
  expect([...seen]).toEqual(["api true,web true"]);
  expect(rowsOf(engine)[0]).toMatchObject({ task: { id: "bg-3" }, earlier: [{ id: "bg-1" }] });

  engine.host.plan = async () => ({ script: "unstartable" });
  const failed = engine.restart(restarted.task, { by: "user" }).catch(({ message }) => ({ message }));
  expect(await world.outcome(failed, 5000)).toMatchObject({ message: "no such shell" });
  expect(rows()).toEqual(["api false", "web true"]);
});
