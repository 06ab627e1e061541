// Our side of what Wine cannot run: netstat, PowerShell, ConPTY and a bash that forks. The rest is in test/windows.
import { spawn, spawnSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { writtenEndRecords as endRecords } from "../../src/process/platform/end-records.ts";
import { parseSession, takeAnnouncement } from "../../src/process/platform/windows/bash-session.ts";
import { killCommand } from "../../src/process/platform/windows/command-state.ts";
import { conPtyOver } from "../../src/process/platform/windows/conpty.ts";
import { holdersOf, listenerFinder, parseSockets } from "../../src/process/platform/windows/ports.ts";
import { WindowsProcessTree } from "../../src/process/platform/windows/process-tree.ts";
import { shellProgram } from "../../src/process/platform/windows/shell-program.ts";
import { parseTable, withDescendants } from "../../src/process/platform/windows/table.ts";
import { BUN_PI, PROJECT } from "../support/home.ts";
import { needs } from "../support/needs.ts";
import { useFolder } from "../support/streams.ts";
import { isWindows } from "../support/windows-home.ts";

const crlf = (text: string) => text.replaceAll("\n", "\r\n");

const NETSTAT = crlf(`
Aktive Verbindungen

  Proto  Lokale Adresse         Remoteadresse          Status           PID
  TCP    0.0.0.0:135            0.0.0.0:0              ABH\ufffdREN         1084
  TCP    127.0.0.1:3000         0.0.0.0:0              LISTENING       5200
  TCP    127.0.0.1:3000         127.0.0.1:51544        HERGESTELLT     5200
  TCP    127.0.0.1:9229         0.0.0.0:0              IN ASCOLTO      5200
  TCP    [::]:3000              [::]:0                 LISTENING       5200
  TCP    [fe80::1%12]:8080      [::]:0                 LISTENING       6000
  UDP    0.0.0.0:5353           *:*                                    5200
`);

const TABLE = crlf(`0\t0\t\t0\tSystem Idle Process\t
1084\t900\t638700000000000000\t50000000\tsvchost.exe\t
5000\t4000\t638700001000000000\t1000000\tbash.exe\t"C:\\Program Files\\Git\\bin\\bash.exe" -c x
5200\t5000\t638700001010000000\t25000000\tnode.exe\tnode --inspect server.js
6000\t5000\t638700000500000000\t0\tolder than its parent.exe\t
`);

describe("ports and processes", () => {
  test("listening sockets are read from netstat in any language", () => {
    expect(parseSockets(NETSTAT).map(({ pid, port }) => `${pid}:${port}`)).toEqual([
      "1084:135",
      "5200:3000",
      "5200:9229",
      "5200:3000",
      "6000:8080",
    ]);
  });

  test("a process whose parent's pid was reused is no descendant", () => {
    expect(withDescendants(parseTable(TABLE), [5000])).toMatchObject([
      { name: "bash.exe", cpuSeconds: 0.1 },
      { name: "node.exe", cpuSeconds: 2.5, commandLine: "node --inspect server.js" },
    ]);
  });

  test("a port's holder has its command, and only those ancestors that are older than it", async () => {
    const holders = (port) =>
      holdersOf(
        port,
        async () => parseSockets(NETSTAT),
        async () => parseTable(TABLE),
      );
    expect(await holders(9229)).toMatchObject([
      { pid: 5200, command: "node --inspect server.js", lineage: [5200, 5000] },
    ]);
    expect(await holders(8080)).toMatchObject([{ command: "older than its parent.exe", lineage: [6000] }]);
  });

  test("a task gets only its own ports, and processes are listed only for a new socket", async () => {
    const processes = vi.fn(async () => withDescendants(parseTable(TABLE), [5000]));
    let sockets = parseSockets(NETSTAT).slice(0, 1);
    const find = listenerFinder(processes, async () => sockets);
    expect([await find(), await find(), processes.mock.calls.length]).toEqual([[], [], 1]);
    sockets = parseSockets(NETSTAT);
    expect(await find()).toMatchObject([
      { port: 3000, isDebugger: false },
      { port: 9229, isDebugger: true },
    ]);
  });
});

describe("Git Bash's session", () => {
  const GONE = 2 ** 30;
  const listing = `70 70 ${process.ppid}\n71 70 ${process.pid}\n72 70 ${GONE}\n80 80 ${process.pid}\n`;

  test("its live members are found, unless its number has passed to a stranger", () => {
    expect(parseSession(listing, 70, false)).toEqual([process.ppid, process.pid]);
    expect(parseSession(listing, 70, true)).toEqual([]);
    expect(parseSession(listing.replace(`70 70 ${process.ppid}`, `70 70 ${GONE}`), 70, true)).toEqual([process.pid]);
  });

  /** A Windows folder whose taskkill only takes notes, and a bash that lists this process as an orphan in session 70. */
  function useStandIns() {
    const root = useFolder();
    const [shell, notes] = [join(root, "bash"), join(root, "notes")];
    mkdirSync(join(root, "System32"));
    writeFileSync(join(root, "System32/taskkill.exe"), `#!/bin/sh\necho "$@" >>${notes}\n`, { mode: 0o755 });
    writeFileSync(shell, `#!/bin/sh\necho look >>${notes}; echo 71 70 ${process.pid}\n`, { mode: 0o755 });
    writeFileSync(notes, "");
    vi.stubEnv("SystemRoot", root);
    onTestFinished(() => void vi.unstubAllEnvs());
    return { session: { shell, id: 70 }, notes: () => readFileSync(notes, "utf8") };
  }

  test.skipIf(isWindows)(
    "a kill takes the shell first and then the orphans, but never a dead shell's pid",
    async () => {
      const { session, notes } = useStandIns();
      await killCommand({ pid: GONE, hasExited: false, isOutputOpen: true, session });
      await killCommand({ pid: GONE, hasExited: true, isOutputOpen: true, session });
      const orphans = `look\n/F /T /PID ${process.pid}\n`;
      expect(notes()).toBe(`/F /T /PID ${GONE}\n${orphans}${orphans}`);
    },
  );

  test.skipIf(isWindows)("leftovers are looked for after a task or a `&`, and not after a plain command", async () => {
    const { session, notes } = useStandIns();
    const state = async () => ({ pid: GONE, hasExited: true, isOutputOpen: false, session });
    expect([await new WindowsProcessTree(state).hasLeftovers({ daemons: false }), notes()]).toEqual([false, ""]);
    expect(await new WindowsProcessTree(state).hasLeftovers({ daemons: true })).toBe(true);
    expect(await new WindowsProcessTree(state, true).hasLeftovers({ daemons: false })).toBe(true);
  });
});

describe.skipIf(isWindows)("Pi's ways to pass a command, in a bash that forks", () => {
  function run(plan, input = "") {
    const { argv, env, firstInput = "" } = shellProgram({ env: process.env, ...plan }, { input: "pipe" } as never);
    return spawnSync(argv[0], argv.slice(1), { env, input: firstInput + input });
  }

  test("in the environment, it names its session and then has one output", () => {
    const shell = ["bash", "--norc", "-c", 'eval "$PI_BASH_COMMAND"'];
    const { stdout, stderr, pid } = run({ shell, commandTransport: "env", script: "echo a | cat >&2; echo $(echo b)" });
    expect([`${stdout}`, takeAnnouncement(stderr)]).toEqual(["a\nb\n", { id: pid, rest: Buffer.alloc(0) }]);
  });

  test("on stdin, it leaves the input that follows to the command", () => {
    const plan = {
      shell: ["bash", "-s"],
      commandTransport: "stdin",
      script: "echo 'it'\\''s'\nread -r x; echo $x; (exit 3)",
    };
    const { stdout, status } = run(plan, "typed\necho not a command\n");
    expect([`${stdout}`, status]).toEqual(["it's\ntyped\n", 3]);
    expect(() => shellProgram(plan as never, { input: "pty" } as never)).toThrow(/Git Bash/);
  });
});

test("end records of version 1 open, and the first writer wins", async () => {
  const stored = join(PROJECT, "test/fixtures/records/windows-1");
  const outcomeIn = async (folder: string) => (await endRecords.read(folder, "first"))?.outcome;
  expect(await outcomeIn(join(stored, "exited"))).toEqual({ kind: "exited", code: 3221225477 });
  expect(await outcomeIn(join(stored, "killed"))).toEqual({ kind: "killed", reason: "killed by agent" });

  const folder = useFolder();
  writeFileSync(join(folder, "reason"), "timed o");
  await endRecords.writeCode(folder, 3);
  await endRecords.writeCode(folder, "unknown");
  expect(await outcomeIn(folder)).toEqual({ kind: "exited", code: 3 });
});

describe("ConPTY", () => {
  /** As node-pty's Windows terminal behaves: it has no pid at first, and reports a failed start as an exit. */
  function open() {
    const killed = [];
    const terminal = Object.assign(new EventEmitter(), {
      pid: 0,
      _agent: { inSocket: new PassThrough(), _innerPid: 0, kill: () => killed.push(terminal._agent._innerPid) },
      onData: (listener) => terminal.on("data", listener),
      onExit: (listener) => terminal.on("exit", listener),
      write: vi.fn(),
      resize() {
        throw new Error("Cannot resize a pty that has already exited");
      },
    });
    const listener = { onData: vi.fn(), onClose: vi.fn(), onExit: vi.fn() };
    const opening = conPtyOver(() => terminal as never)({ argv: ["bash.exe"], env: {} }, "C:\\", listener);
    return {
      terminal,
      listener,
      killed,
      opening,
      listening: () => vi.waitUntil(() => terminal.listenerCount("error")),
    };
  }

  test("a terminal is handed over once it has a pid, and is released at its exit without killing that pid", async () => {
    const { terminal, listener, killed, opening, listening } = open();
    await listening();
    terminal.pid = terminal._agent._innerPid = 4242;
    terminal.emit("ready_datapipe");
    const pty = await opening;
    expect([pty.pid, pty.write(Buffer.from("é")), terminal.write.mock.calls]).toEqual([4242, 2, [["é"]]]);

    terminal.emit("data", "✓");
    for (const pipe of [terminal, terminal._agent.inSocket]) pipe.emit("error", new Error("EPIPE"));
    pty.resize(80, 24);
    terminal.emit("exit", { exitCode: 3 });
    expect([listener.onData.mock.calls, listener.onExit.mock.calls]).toEqual([[[Buffer.from("✓")]], [[3, null]]]);
    expect(killed).toEqual([0]);
  });

  test("a failure to get one, at once or later, is an error that says so", async () => {
    const { terminal, opening, listening } = open();
    const failure = expect(opening).rejects.toThrow(/ConPTY.*did not start/);
    await listening();
    terminal.emit("exit", { exitCode: -1 });
    await failure;
    const refuse = () => {
      throw new Error("Cannot launch conpty");
    };
    await expect(conPtyOver(refuse)({ argv: ["x"], env: {} }, "", {} as never)).rejects.toThrow(
      /ConPTY.*Cannot launch/,
    );
  });
});

test.for([
  ["Node", process.execPath],
  ["Pi's Bun binary", BUN_PI],
])("the supervisor runs a command from under node_modules, on %s", async ([name, runtime], context) => {
  needs(context, existsSync(runtime), name);
  const root = useFolder();
  const [copy, logPath] = [join(root, "node_modules/ours"), join(root, "log")];
  cpSync(join(PROJECT, "bundle"), copy, { recursive: true });
  const script = join(copy, "start.mjs");
  const supervisor = spawn(runtime, [script], { env: { ...process.env, BUN_BE_BUN: "1" } });
  const exit = once(supervisor, "exit");
  const argv = [process.execPath, "-e", "console.log('hi'); process.exitCode = 3"];
  const job = { argv, env: process.env, cwd: root, logPath, logLimitBytes: 0, exitMarker: "END" };
  supervisor.stdin.write(`${JSON.stringify({ nonce: "n", type: "run", job })}\n`);
  for await (const line of createInterface({ input: supervisor.stdout })) if (line.includes('"closed"')) break;
  supervisor.stdin.end();
  expect([readFileSync(logPath, "utf8"), await exit]).toEqual(["hi\nEND:3\n", [0, null]]);
});
