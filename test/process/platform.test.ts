import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ExitLatch } from "../../src/process/executions/exit-latch.ts";
import { parseSockets } from "../../src/process/platform/darwin/ports.ts";
import { parseTable } from "../../src/process/platform/darwin/table.ts";
import { listenersOf } from "../../src/process/platform/posix/listeners.ts";
import { ReportReader } from "../../src/process/platform/posix/reports.ts";

// Written by hand in the layout of macOS's ps and lsof; not captured on a Mac.
describe("macOS's listings", () => {
  test("ps pads days, counts minutes past the hour, and gives whole paths with spaces", () => {
    const table = parseTable(`    1     0     1 Ss    187:03.52 Mon Mar  3 08:00:01 2025     /sbin/launchd
  812     1   812 S       0:00.07 Tue Mar 11 09:15:42 2025     /Applications/Visual Studio Code.app/Contents/MacOS/Code Helper (GPU)
40120   812 40118 T+      1:02.50 Tue Mar 11 09:16:00 2025     -zsh
40121 40120 40118 Z+      0:00.00 Tue Mar 11 09:16:00 2025     <defunct>
`);
    expect(table).toMatchObject([
      { pid: 1, parent: 0, cpuSeconds: 11223.52, start: "Mon Mar 3 08:00:01 2025", name: "launchd", isStopped: false },
      { pid: 812, group: 812, name: "Code Helper (GPU)", startedAt: Date.UTC(2025, 2, 11, 9, 15, 42) },
      { pid: 40120, parent: 812, group: 40118, cpuSeconds: 62.5, name: "-zsh", isStopped: true },
    ]);
  });

  test("lsof lists a process's descriptors after it, with any kind of address", () => {
    expect(parseSockets("p501\nf23\nn*:3000\nf24\nn[::1]:3001\np77\nf5\nn127.0.0.1:8080\n")).toEqual([
      { pid: 501, fd: 23, port: 3000 },
      { pid: 501, fd: 24, port: 3001 },
      { pid: 77, fd: 5, port: 8080 },
    ]);
  });
});

test.for([
  ["node app.js", "", []],
  ["node --inspect=127.0.0.1:0 app.js", "", [5005]],
  ["node --inspect-brk app.js", "", [9229]],
  ["node app.js", "A=1\0NODE_OPTIONS=--inspect=5005\0B=2", [5005]],
  ["node app.js", "NOTE=--inspect=3000\0", []],
  ["node app.js --inspector-url=3000", "", []],
  ["java -agentlib:jdwp=transport=dt_socket,server=y,address=*:5005 App", "", [5005]],
  ["python -m debugpy --listen localhost:5005 app.py", "", [5005]],
  ["/go/bin/dlv debug --headless --listen=:5005", "", [5005]],
])("the debugger's port in %s %j", async ([args, environment, expected]) => {
  const sockets = [5005, 9229, 3000, 3000].map((port, index) => ({ pid: 7, fd: 20 + index, port }));
  const inspector = {
    listeningSockets: async () => sockets,
    argumentsOf: async () => args,
    environmentOf: async () => environment,
  };
  const listeners = await listenersOf([7], inspector);
  expect(listeners.map(({ port }) => port)).toEqual([3000, 5005, 9229]);
  expect(listeners.filter(({ isDebugger }) => isDebugger).map(({ port }) => port)).toEqual(expected);
});

test("a wrapper's reports are told from unlogged output, however the bytes are split", () =>
  fc.assert(
    fc.property(
      fc.uint8Array({ size: "medium" }),
      fc.uint8Array(),
      fc.integer({ min: 1, max: 200 }),
      (early, late, size) => {
        const parts = ["T0KEN started\ncat: write error: Disk full\nT0KEN unlogged\n", early, "T0KEN exit 3\n", late];
        const all = Buffer.concat([...parts, "__PI_BG_EXIT__:n:3\nT0KEN drained\n"].map((part) => Buffer.from(part)));
        const reader = new ReportReader("T0KEN", "n");
        const reports = [];
        for (let at = 0; at < all.length; at += size) reports.push(...reader.push(all.subarray(at, at + size)));
        const [remark, ...output] = reports.filter(({ type }) => type === "unlogged").map(({ bytes }) => bytes);
        expect(String(remark)).toContain("Disk full");
        expect(Buffer.concat(output)).toEqual(Buffer.concat([early, late]));
        expect(reports.map(({ type }) => type).filter((type) => type !== "unlogged")).toEqual([
          "started",
          "exit",
          "closed",
        ]);
      },
    ),
  ));

test("the exit latch gives one exit, the first, and then closes once", () =>
  fc.assert(
    fc.property(fc.array(fc.constantFrom("exit", "closed", "limit")), (types) => {
      const latch = new ExitLatch();
      for (const [code, type] of types.entries()) latch.next({ type, outcome: { kind: "exited", code } });
      latch.complete();
      const seen = [];
      latch.events.subscribe((event) => seen.push(event));
      const outcome = types.includes("exit") ? { kind: "exited", code: types.indexOf("exit") } : { kind: "unknown" };
      expect(seen.filter(({ type }) => type !== "limit")).toEqual([{ type: "exit", outcome }, { type: "closed" }]);
      expect(seen.at(-1).type).toBe("closed");
    }),
  ));
