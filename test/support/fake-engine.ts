// The engine in virtual time, over logs in memory and commands that do only what a test tells them to.
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  defer,
  endWith,
  filter,
  map,
  NEVER,
  of,
  ReplaySubject,
  Subject,
  startWith,
  takeUntil,
  VirtualTimeScheduler,
} from "rxjs";
import { expect, onTestFinished } from "vitest";
import { Engine, type Task } from "../../src/engine/index.ts";
import { TaskLog } from "../../src/engine/store/task-log.ts";
import { NOTHING_TO_STOP, STOPPED } from "../../src/process/execution.ts";
import { wording } from "../../src/wording/notice.ts";
import { dependencyWords } from "../../src/wording/start.ts";

export class MemoryLog extends TaskLog {
  bytes = Buffer.alloc(0);
  modifiedAt = 0;
  writes = new Subject();

  written = () => this.bytes.length;
  reopen = async () => ({ release() {} });
  extent = async () => ({ size: this.bytes.length, modifiedAt: this.modifiedAt });
  fingerprint = async (offset) => this.bytes.toString("hex", Math.max(0, offset - 16), offset);

  chunks({ from = 0, follow = true, until = NEVER }) {
    return defer(() => {
      let offset = from;
      return (follow ? this.writes.pipe(startWith(0), takeUntil(until), endWith(0)) : of(0)).pipe(
        map(() => ({ bytes: this.bytes.subarray(offset), offset, reset: false })),
        filter(({ bytes }) => bytes.length > 0),
        map((chunk) => {
          offset += chunk.bytes.length;
          return chunk;
        }),
      );
    });
  }
}

class FakeCommand {
  events = new ReplaySubject();
  /** Every request to stop, and how many of the next are rejected. */
  stops = [];
  rejects = 0;
  /** How long it takes to die, and how much later its exit is reported. */
  dyingMs = 0;
  reportMs = 0;
  isRunning = true;
  leftovers = false;
  ports = [];
  cpuSeconds = 0;
  processes = [];
  isDisposed = false;
  typed = "";

  constructor(log, world, request) {
    Object.assign(this, { log, world });
    const write = (text) => {
      this.typed += text;
    };
    if (request.input !== "none") this.input = { open: true, backlog: 0, write, end() {} };
    // A terminal in which nothing is ever painted, so that results show the log.
    if (request.input === "pty") this.screen = { async drawn() {}, markRead() {} };
  }

  print(text) {
    this.log.bytes = Buffer.concat([this.log.bytes, Buffer.from(text)]);
    this.log.modifiedAt = this.world.now();
    this.log.writes.next(0);
  }

  finish(text, code) {
    this.print(text);
    this.exit(code);
  }

  exit(outcome) {
    if (!this.isRunning) return;
    this.isRunning = false;
    const report = () => {
      this.events.next({
        type: "exit",
        outcome: typeof outcome === "number" ? { kind: "exited", code: outcome } : outcome,
      });
      this.events.next({ type: "closed" });
    };
    if (this.reportMs) this.world.scheduler.schedule(report, this.reportMs);
    else report();
  }

  async stop(request) {
    this.stops.push({ ...request, at: this.world.now() });
    if (this.rejects > 0 && this.rejects--) throw new Error("the host is unreachable");
    if (!this.isRunning && !this.leftovers) return NOTHING_TO_STOP;
    if (this.dyingMs) await new Promise((resolve) => this.world.scheduler.schedule(resolve, this.dyingMs));
    this.leftovers = false;
    this.exit(143);
    return STOPPED;
  }

  /** Each port has a process of its own, whose pid is the port's number. It ends with the port, unless it is in `pids`. */
  pids = [];
  listeners = async () =>
    this.ports.map((port) => ({
      port,
      pid: port,
      isDebugger: port === 9229,
      isOpen: async () => this.ports.includes(port),
      folder: async () => undefined,
    }));
  activity = async () => ({
    cpuSeconds: this.cpuSeconds,
    isSuspended: false,
    processes: [...this.processes, ...[...this.pids, ...this.ports].map((pid) => ({ pid, name: "server" }))],
  });
  hasLeftovers = async () => this.leftovers;
  enforceDeadline() {}
  dispose() {
    this.isDisposed = true;
  }
}

const SETTINGS = {
  maxTasks: 64,
  killGraceSeconds: 3,
  logLimitBytes: 10_000,
  defaultTimeoutSeconds: 0,
  noticeLines: 20,
  noticeBytes: 4096,
};
const PLAN = { shell: ["sh"], script: "", env: {} };

/** The engine also reads real files, such as the pool's. Virtual time must not run on meanwhile. */
async function filesRead() {
  do await nextTurn();
  while (process.getActiveResourcesInfo().some((kind) => /^(FSReq|CloseReq|FileHandleCloseReq)/.test(kind)));
}

/** `files` are the project's, all tracked by git. With none, they cannot be read, as in a very large project. */
export function fakeEngine({ files: names = undefined, ...settings } = {}) {
  const files = names && new Map(names.map((name) => [`/${name}`, { version: "", changedAt: -1, isTracked: true }]));
  const scheduler = new VirtualTimeScheduler();
  const commands = new Map();
  const logs = new Map();
  const errors = [];
  let count = 0;
  const create = (id) => {
    const log = new MemoryLog(`/nowhere/${id}.log`, "nonce");
    logs.set(log.path, log);
    return { id, log, fd: -1 };
  };
  const folder = {
    path: "/nowhere",
    createNumbered: () => create(`bg-${++count}`),
    createForeground: () => create(`fg-${logs.size}`),
    number: () => `bg-${++count}`,
    discard() {},
    checkWritable() {},
    archive() {},
    close: async () => {},
  };
  const platform = {
    async launch(request) {
      if (request.plan.script === "unstartable") throw new Error("no such shell");
      const log = logs.get(request.log.path);
      commands.set(log, new FakeCommand(log, world, request));
      return commands.get(log);
    },
    openPorts: async () => [],
    holdersOf: async () => [],
    dispose() {},
  };
  const logError = (where, error) => errors.push(`${where}: ${error.message}`);
  const engine = new Engine({
    sessionId: "s",
    root: "/nowhere",
    settings: { ...SETTINGS, ...settings },
    host: { plan: async (spec) => ({ ...PLAN, script: spec.command }), explain: dependencyWords },
    scheduler,
    platform,
    folder,
    project: "/",
    readFiles: async () => (files ? new Map(files) : Promise.reject(new Error("too many files"))),
    logError,
  });
  onTestFinished(() => expect(errors.filter((error) => !error.includes("unreachable"))).toEqual([]));
  const dispatch = (event) => engine.attention.dispatch({ at: scheduler.now(), ...event });
  let [sent, saves] = [0, 0];

  const world = {
    engine,
    scheduler,
    dispatch,
    now: () => scheduler.now(),
    /** Somebody writes a file. One that is new is not tracked. */
    save(name) {
      const isTracked = files?.get(`/${name}`)?.isTracked ?? false;
      files?.set(`/${name}`, { version: `${++saves}`, changedAt: scheduler.now(), isTracked });
    },
    remove: (name) => files.delete(`/${name}`),
    /** The model edits a file. */
    async edit(name = "a.ts") {
      await engine.changes.begin("edit", { path: `/${name}` });
      world.save(name);
      engine.changes.end("edit");
    },
    /** The model runs a foreground command, in which `work` happens. */
    async shell(work = () => {}) {
      await engine.changes.begin("command", { spec: {} });
      await work();
      engine.changes.end("command");
    },
    commandOf: (task) => commands.get(task.log),
    /** Lets `ms` pass. Promises settle between one timer and the next, as they would in real time. */
    async pass(ms = 0) {
      const end = scheduler.now() + ms;
      for (await filesRead(); scheduler.actions[0]?.delay <= end; await filesRead()) {
        scheduler.maxFrames = scheduler.actions[0].delay;
        scheduler.flush();
      }
      scheduler.frame = end;
    },
    async start(spec = {}, how = "start", options = {}) {
      if (how === "run") return world.run(spec, options);
      const { task, launched } = engine.start({ command: "job", cwd: "/", ...spec }, options);
      await launched;
      return { task, command: world.commandOf(task) };
    },
    /** Starts a foreground command. `run` resolves when its call would return. */
    async run(spec = {}, options = {}) {
      const person = new Subject();
      let task: Task;
      const onTask = (started) => {
        task = started;
      };
      const asked = { command: "job", cwd: "/", ...spec };
      const run = engine.run(
        asked,
        { ...PLAN, script: spec.command },
        { promotions: () => person, onTask, ...options },
      );
      await nextTurn();
      const promote = () => {
        person.next("user");
        return run;
      };
      return { task, command: world.commandOf(task), run, promote };
    },
    /** Hands what is ready to Pi, as one message. */
    send() {
      const batch = { id: `m${++sent}`, notices: engine.notices.ready };
      dispatch({ type: "sent", batch });
      return batch;
    },
    /** Delivers what is ready, and gives it in words. */
    hear() {
      const { id, notices } = world.send();
      dispatch({ type: "arrived", id });
      return notices.map((notice) => ({ ...wording(notice), held: notice.held }));
    },
    /** What `promise` gives within `ms`, and when. */
    async outcome(promise, ms) {
      const from = scheduler.now();
      let result = "pending";
      void promise.then((value) => {
        result = { ...value, after: scheduler.now() - from };
      });
      await world.pass(ms);
      return result;
    },
  };
  return world;
}
