import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hasEnded } from "../../src/engine/task/state.ts";
import { fakeEngine } from "../support/fake-engine.ts";

async function oneEnded() {
  const world = fakeEngine();
  const { task, command } = await world.start();
  command.exit(0);
  await world.pass();
  return { ...world, task, state: () => world.engine.attention.state };
}

test("a message that did not arrive is due again, and wakes nobody", async () => {
  const { send, dispatch, hear } = await oneEnded();
  send();
  expect(hear()).toEqual([]);
  dispatch({ type: "runSettled", aborted: false });
  expect(hear()).toMatchObject([{ event: "bg-1 exited (code 0) after 0s", held: true }]);
});

test("Esc holds what is due, and pauses wake-ups for 10 s or until the next run", async () => {
  const { dispatch, state } = await oneEnded();
  dispatch({ type: "runSettled", aborted: true });
  expect([state().due.some(({ held }) => !held), state().pausedUntil]).toEqual([false, 10_000]);
  dispatch({ type: "runStarted" });
  expect(state().pausedUntil).toBe(0);
});

test("a notice left on an abandoned branch comes again, unless it was answered", async () => {
  const { dispatch, hear } = await oneEnded();
  hear();
  dispatch({ type: "branched", present: new Set() });
  expect(hear()).toHaveLength(1);
  dispatch({ type: "answered" });
  dispatch({ type: "branched", present: new Set() });
  expect(hear()).toEqual([]);
});

test("a disconnected task is told a second time, when a kill gets through", async () => {
  const { engine, start, pass, hear } = fakeEngine();
  const { task, command } = await start();
  command.exit({ kind: "disconnected", detail: "" });
  await pass();
  expect(hear()).toMatchObject([{ event: expect.stringContaining("disconnected") }]);
  command.isRunning = true;
  await engine.kill(task, "user");
  await pass();
  expect(hear()).toMatchObject([{ event: expect.stringContaining("killed by user") }]);
});

const TASKS = 3;
const step = fc.record({
  act: fc.constantFrom(
    "exit",
    "kill",
    "userKill",
    "refuse",
    "read",
    "send",
    "arrive",
    "esc",
    "failure",
    "reload",
    "wait",
  ),
  index: fc.nat(TASKS - 1),
  ms: fc.constantFrom(0, 0, 1, 200, 1100),
});
const behaviour = fc.record({
  timeout: fc.constantFrom(undefined, 1),
  dyingMs: fc.constantFrom(0, 300),
  reportMs: fc.constantFrom(0, 500),
});

test("in any order of events, every end is told exactly once, and the first reason to stop wins", () => {
  const scenario = [
    fc.array(behaviour, { minLength: TASKS, maxLength: TASKS }),
    fc.array(step, { maxLength: 25, size: "max" }),
  ];
  const property = fc.asyncProperty(...scenario, async (behaviours, steps) => {
    const { engine, start, pass, send, dispatch } = fakeEngine();
    const all = [];
    for (const { timeout, ...slowness } of behaviours) {
      const { task, command } = await start({ timeout });
      const one = { task, command: Object.assign(command, slowness), told: 0, expected: undefined };
      // The first thing that reaches the command decides: its own exit, a kill that it gets, or a deadline that passes.
      const stop = command.stop.bind(command);
      command.stop = (request) => {
        const counts =
          request.reason === "timed out"
            ? command.isRunning || command.rejects > 0
            : command.isRunning && !command.rejects;
        if (counts && request.reason) one.expected ??= { kind: "killed", reason: request.reason };
        return stop(request);
      };
      all.push(one);
    }
    const arrive = () => {
      for (const { id, notices } of engine.attention.state.inFlight) {
        for (const { task, kind } of notices) if (kind === "ended") all.find((one) => one.task === task).told++;
        dispatch({ type: "arrived", id });
      }
    };
    /** A tool result shows the end. That is the telling, unless a notice came first. */
    const show = (one) => {
      if (!hasEnded(one.task.state)) return;
      arrive();
      one.told ||= 1;
      dispatch({ type: "endShown", task: one.task });
    };
    const acts = {
      exit: ({ command }) => command.exit(7),
      kill: (one) =>
        void engine
          .kill(one.task, "model")
          .then(() => one.task.status.reason === "killed by agent" && one.told === 0 && one.told++),
      userKill: ({ task }) => void engine.kill(task, "user"),
      refuse: ({ command }) => command.rejects++,
      read: (one) => engine.reads.markRead(one.task, { offset: 0, skip: 0 }).then(() => show(one)),
      send,
      arrive,
      esc: () => dispatch({ type: "runSettled", aborted: true }),
      failure: () => dispatch({ type: "runSettled", aborted: false }),
      reload: () => dispatch({ type: "agentIs", agent: "loading" }),
      wait() {},
    };
    for (const { act, index, ms } of steps) {
      await acts[act](all[index]);
      await pass(ms);
    }
    for (const { command } of all) command.exit(7);
    await pass(5000);
    for (let round = 0; round < 2; round++) {
      send();
      arrive();
    }
    expect(all.map(({ told }) => told)).toEqual(all.map(() => 1));
    expect(all.map(({ task }) => task.status)).toEqual(
      all.map(({ expected }) => expected ?? { kind: "exited", code: 7 }),
    );
    expect(all.every(({ command }) => command.isDisposed)).toBe(true);
  });
  return fc.assert(property, { numRuns: 200 });
});
