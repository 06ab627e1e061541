import { expect, test } from "vitest";
import { factsOf } from "../../src/engine/task/facts.ts";
import { fold } from "../../src/engine/task/fold.ts";
import { NO_CHANGES } from "../../src/engine/task/freshness.ts";
import { hasFailed, statusOf } from "../../src/engine/task/state.ts";
import { duration, stateWords } from "../../src/wording/task.ts";

const WAITING = { id: "bg-1", phase: "waiting", startedAt: 0, ports: [], stopsUnderWay: 0, isLogOpen: true };
const launched = { type: "launched", launched: { execution: {} }, at: 0 };
const [timeout, user, agent, disk] = ["timed out", "killed by user", "killed by agent", "log write failed"].map(
  (reason) => ({ reason }),
);
const request = (kill) => ({ type: "stopRequested", kill, at: 0 });
const finish = (kill, result) => ({
  type: "stopFinished",
  kill,
  result,
  failure: result === "failed" ? "no link" : undefined,
});
const exit = (code) => ({ type: "exit", outcome: { kind: "exited", code }, at: 0 });
const lost = { type: "exit", outcome: { kind: "disconnected", detail: "" }, at: 0 };
const drained = { type: "drained", hasLeftovers: false };
const leaving = { type: "drained", hasLeftovers: true };

test.each([
  ["exited (code 0), left processes running", false, [exit(0), leaving]],
  ["exited (code 139), SIGSEGV", true, [exit(139), drained]],
  ["running, suspended (signal CONT resumes it)", false, [{ type: "inspected", isSuspended: true }]],
  ["killed (timed out)", true, [request(timeout), request(user), exit(143), drained]],
  [
    "killed (timed out)",
    true,
    [request(timeout), finish(timeout, "stopped"), request(agent), finish(agent, "missed"), exit(0), drained],
  ],
  ["killed (timed out)", true, [request(timeout), finish(timeout, "failed"), exit(0), drained]],
  [
    "killed (timed out)",
    true,
    [{ type: "limit", reason: "timed out" }, exit(137), request(timeout), finish(timeout, "missed"), drained],
  ],
  ["killed (killed by user)", false, [request(user), exit(0), drained]],
  ["exited (code 3)", true, [exit(3), request(user), drained]],
  ["exited (code 2)", true, [request(agent), finish(agent, "missed"), exit(2), drained]],
  ["exited (code 0)", false, [request(timeout), exit(0), finish(timeout, "missed"), drained]],
  ["running", false, [request(agent), finish(agent, "failed")]],
  ["killed (log write failed)", true, [exit(0), request(disk), finish(disk, "missed"), drained]],
  [
    "exited (code 0), what it left running was killed (log write failed)",
    false,
    [exit(0), leaving, request(disk), finish(disk, "stopped")],
  ],
  ["disconnected, may still be running", false, [request(timeout), finish(timeout, "failed"), lost, drained]],
  ["killed (killed by agent)", false, [lost, drained, request(agent), finish(agent, "stopped")]],
  ["exit unknown", true, [lost, drained, request(agent), finish(agent, "missed")]],
])("%s (%#)", (words, failed, events) => {
  const state = [launched, ...events].reduce(fold, WAITING);
  expect([stateWords(factsOf({}, { ...state, freshness: NO_CHANGES }, 0)), hasFailed(statusOf(state))]).toEqual([
    words,
    failed,
  ]);
});

test("a phase carries no field of an earlier one", () => {
  const fields = (...events) =>
    Object.keys(events.reduce(fold, WAITING))
      .filter((key) => !(key in WAITING))
      .sort();
  expect(fields(launched)).toEqual(["isSuspended", "launched"]);
  expect(fields(launched, request(user))).toEqual(["launched", "stop"]);
  expect(fields(launched, request(user), exit(0), drained)).toEqual(["endedAt", "hasLeftovers", "launched", "outcome"]);
  expect(fields(request(user))).toEqual(["endedAt", "hasLeftovers", "outcome"]);
});

test("runtimes are short", () => {
  expect([0, 1250, 59_999, 61_000, 3_725_000].map(duration)).toEqual(["0s", "1.2s", "59s", "1m01s", "1h02m"]);
});
