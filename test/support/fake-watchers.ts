// Watchers that react to the fake engine's files as real ones do, for the tools' tests.
import { fakeTools } from "./fake-tools.ts";

export const PASS = "Found 0 errors. Watching for file changes.\n";
export const FAIL = "a.ts(1,1): error TS2322: wrong type\nFound 1 error. Watching for file changes.\n";

/**
 * A watcher named `w`, after its first round. It reads the files as a run begins.
 * `announces`: it says so then. `drops`: it ignores a change during a run. `timed`: it says how long the run took.
 */
export async function fakeWatcher({
  debounceMs = 50,
  runMs = 1000,
  announces = true,
  drops = false,
  timed = false,
  ...more
} = {}) {
  const world = fakeTools({ files: ["a.ts", "b.ts", "README.md"], logLimitBytes: 0, ...more.settings });
  const at = (ms, act) => world.scheduler.schedule(act, ms);
  const tool = {
    isBroken: false,
    isRunning: false,
    isQueued: false,
    isWatching: true,
    writes: [],
    due: undefined,
  };

  function run() {
    const command = world.command("w");
    const { isBroken } = tool;
    Object.assign(tool, { isRunning: true, isQueued: false });
    if (announces) command.print("File change detected. Starting compilation...\n");
    for (let ms = 0; ms < (more.sleeps ? Math.min(400, runMs) : runMs); ms += 100)
      at(ms, () => (command.cpuSeconds += 0.1));
    at(runMs, () => {
      for (const name of tool.writes) world.save(name);
      const totals = `Tests: ${isBroken ? "1 failed" : "1 passed"}, 1 total\nTime: ${(runMs / 1000).toFixed(3)} s\nRan all test suites.\n`;
      command.print(timed ? totals : isBroken ? FAIL : PASS);
      tool.isRunning = false;
      if (tool.isQueued) react();
    });
  }

  function react() {
    tool.due?.unsubscribe();
    tool.due = at(debounceMs, () => {
      if (tool.isRunning) tool.isQueued = !drops;
      else run();
    });
  }

  function changed(name, isBroken) {
    tool.isBroken = isBroken;
    if (tool.isWatching && name.endsWith(".ts")) react();
  }

  await world.call("bash", { command: "watch", watcher: true, name: "w" }, run);
  await world.pass(5000);
  world.notice();
  return {
    ...world,
    tool,
    /** Changes a file: by the model's `edit`, by its command (`sed`), or as the `person`. */
    async change(by, isBroken, name = "a.ts") {
      if (by === "edit") await world.edit(name);
      else if (by === "sed") await world.shell(() => world.save(name));
      else world.save(name);
      changed(name, isBroken);
    },
    verdict: () => world.call("bash_output", { id: "w", wait: 60 }),
    /** Whether a command that comes after the watcher is run. */
    async runsAfter() {
      const { data } = await world.call("bash", { command: "deploy", background: true, after: ["w"] });
      await world.pass(60_000);
      return world.engine.tasks.get(data.task_id).facts.hasRun;
    },
  };
}
