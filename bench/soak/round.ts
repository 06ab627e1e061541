import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Home, makeHome, PROJECT } from "../../test/support/home.ts";
import { CONTROLS, type Pi, startPi } from "../../test/support/pi.ts";
import { piBgIn } from "../../test/support/pi-bg.ts";
import { until } from "../../test/support/until.ts";
import { HEARD } from "./extension.ts";
import { FAULTS, killGuard } from "./faults.ts";
import { Ledger } from "./ledger.ts";
import { type Random, randomFrom } from "./random.ts";
import { Stack } from "./stack.ts";
import { type Disk, descriptors, guards, mountDisk } from "./system.ts";
import type { Tally } from "./tally.ts";
import {
  COMMON_KINDS,
  gateOf,
  LASTING_JOBS,
  LASTING_SERVICE,
  LOG_LIMIT_BYTES,
  type Planned,
  planTask,
  runsAtKillOf,
  runsOf,
  STAMPS,
  SWITCHED,
  traceOf,
} from "./tasks.ts";
import { areTrue, stampsIn } from "./times.ts";

const extensions = [PROJECT, CONTROLS, join(import.meta.dirname, "extension.ts")];
const BATCHES_PER_SESSION = Object.keys(FAULTS).length / 2;
const PATIENCE_MS = 60_000;
/** The kinds that a batch needs for its fault to have something to hit. */
const NEEDED_BY = {
  "Esc with calls queued": ["queued", "queued", "queued", "queued"],
  "suspended Pi": ["watcher", "timed out", "timed out, trapping", "killed by pi-bg", "timed"],
  none: ["watcher", "killed by pi-bg", "idle"],
  "/reload": ["respawn", "of an extension"],
};

export interface RoundPlan {
  number: number;
  seed: number;
  /** Two sessions together meet every fault once. */
  sessions: number;
  tasksPerBatch: number;
  /** Cuts the round short after the batch under way. Its tasks are still accounted for. */
  stop: AbortSignal;
}

/** Like `until`, for a probe that is too costly to repeat at once. It resolves to whether the probe came true. */
const comesTrue = (probe: () => unknown, everyMs = 200) =>
  until(async () => (await probe()) || sleep(everyMs), "it", PATIENCE_MS).then(Boolean, (error) => {
    if (!error.message.endsWith("waiting for it")) throw error;
    return false;
  });

/** One Pi's life: sessions of tasks and faults, and then a quit or a crash. */
export class Round {
  readonly random: Random;
  readonly ledger: Ledger;
  home: Home;
  pi: Pi;
  disk: Disk;
  failingRequests = 0;
  /** Where the current batch begins among Pi's events. */
  batchFrom = 0;
  readonly #plan: RoundPlan;
  readonly #tally: Tally;
  /** The tasks since the ledger was last closed. */
  #tasks: Planned[] = [];
  #toKill = new Set<Planned>();
  #eventsRead = 0;
  #heardRead = 0;

  constructor(plan: RoundPlan, tally: Tally) {
    this.#plan = plan;
    this.#tally = tally;
    this.random = randomFrom(plan.seed);
    this.ledger = new Ledger(tally, `round ${plan.number}`);
  }

  async run() {
    const { number, sessions, tasksPerBatch, stop } = this.#plan;
    const keeps = number % 3 !== 1;
    await this.#setUp(keeps);
    try {
      await this.#start([]);
      await this.#batch(COMMON_KINDS, "none", true);
      await this.#drain();
      const baseline = descriptors(this.pi.pid).length;
      const faults: string[] = [];
      for (let session = 0; session < sessions && !stop.aborted; session++) {
        if (session > 0) await this.#switchSession(keeps);
        if (faults.length === 0) faults.push(...this.random.shuffled(Object.keys(FAULTS)));
        const withStack = this.random.below(BATCHES_PER_SESSION);
        for (const [index, fault] of faults.splice(0, BATCHES_PER_SESSION).entries()) {
          const needed = [...(NEEDED_BY[fault] ?? []), ...(index === 0 ? ["rolling"] : [])];
          await this.#batch(
            [...needed, ...Array(Math.max(0, tasksPerBatch - needed.length))],
            fault,
            index === withStack,
          );
          if (index === 1 || stop.aborted) this.#create(SWITCHED);
          if (stop.aborted) break;
        }
        await this.#drain();
      }
      await this.#killAll();
      if (!(await comesTrue(() => descriptors(this.pi.pid).length <= baseline)))
        this.ledger.fault("leaked descriptors", `${baseline} became ${descriptors(this.pi.pid)}`);
      await this.#end(number % 2 ? "kill -9" : "quit");
    } catch (error) {
      this.ledger.fault("crashes", `${error.stack}\n${this.pi?.stderr()}`);
    } finally {
      this.#tearDown();
    }
  }

  async idle() {
    const isIdle = async () => ((now) => !now.isStreaming && !now.isCompacting)(await this.pi.state());
    if (!(await comesTrue(isIdle, 60))) throw new Error("Pi never came to rest.");
  }

  /** Runs `pi-bg kill` on the tasks that wait for it. */
  async killFromOutside({ isSuspended = false } = {}) {
    this.#readEvents();
    for (const task of [...this.#toKill].filter(this.ledger.hasStarted)) {
      const { code, stdout, stderr } = await piBgIn(this.home)("kill", task.name);
      // A task that has only just started is not on record yet, and waits for its Pi to wake.
      if (isSuspended && code !== 0) continue;
      this.#toKill.delete(task);
      if (code === 0) continue;
      this.ledger.fault("surviving processes", `pi-bg kill ${task.name}: ${stdout}${stderr}`);
    }
  }

  async #setUp(keeps: boolean) {
    const settings = {
      backgroundBash: {
        promoteAfterSeconds: 0.3,
        logLimitBytes: LOG_LIMIT_BYTES,
        maxTasks: 200,
        onSessionSwitch: keeps ? "keep" : "stop",
      },
      retry: { maxRetries: 2, baseDelayMs: 20, provider: { maxRetries: 0 } },
      compaction: { keepRecentTokens: 200 },
    };
    this.home = await makeHome({ settings, env: { PI_BG_BASH_DEBUG: "1" } });
    this.disk = mountDisk(this.home.state);
    // The number of requests varies with timing, so they must not use up the round's own choices.
    const delays = randomFrom(this.#plan.seed);
    this.home.model.keepsRequests = false;
    this.home.model.respond = async (request) => {
      await sleep(delays.below(40));
      if (this.failingRequests-- > 0) return { status: 503 };
      this.ledger.onRequest(request);
    };
  }

  #tearDown() {
    const log = join(this.home.state, "pi-bg/debug.log");
    const logged = existsSync(log) ? readFileSync(log, "utf8").match(/^.*"event":"error".*$/gm) : [];
    for (const line of logged ?? []) if (!line.includes("ENOSPC")) console.error(`logged: ${line}`);
    this.disk?.unmount();
    this.home.remove();
  }

  #create(file: string) {
    writeFileSync(join(this.home.cwd, file), "");
  }

  #read(file: string) {
    const path = join(this.home.cwd, file);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  async #start(args: string[]) {
    this.pi = await startPi(this.home, { extensions, args: ["--approve", ...args] });
    this.#eventsRead = 0;
  }

  #readEvents() {
    for (; this.#eventsRead < this.pi.events.length; this.#eventsRead++)
      this.ledger.onEvent(this.pi.events[this.#eventsRead]);
    const heard = this.#read(HEARD).split("\n").slice(0, -1);
    for (; this.#heardRead < heard.length; this.#heardRead++) this.ledger.onHeard(JSON.parse(heard[this.#heardRead]));
  }

  /** An `undefined` kind is picked at random. */
  #planned(kinds: (string | undefined)[]) {
    const tasks = kinds.map((kind) => planTask(this.random, kind));
    for (const task of tasks) this.ledger.expect(task);
    this.#tasks.push(...tasks);
    return tasks;
  }

  /** One prompt: two responses that start tasks, any that follow up on them, and a fault at some moment. */
  async #batch(kinds: (string | undefined)[], fault: string, hasStack: boolean) {
    const tasks = this.#planned(this.random.shuffled(kinds));
    this.#toKill = new Set(tasks.filter(({ kind }) => kind === "killed by pi-bg"));
    const half = tasks.length >> 1;
    const starts = [tasks.slice(0, half), tasks.slice(half)].map((part) => part.flatMap(({ calls }) => calls));
    const later = [0, 1, 2].map((step) => tasks.flatMap((task) => task.later[step] ?? []));
    const script = [...starts, ...later].filter((calls) => calls.length > 0);
    await this.idle();
    const stack = hasStack && new Stack(this, this.#planned(["stack service", "stack job", "stack service"]));
    if (stack) await stack.up();
    this.batchFrom = this.pi.events.length;
    if (fault === "Esc with calls queued") this.failingRequests = 0;
    await this.pi.send({ type: "prompt", message: JSON.stringify(script), streamingBehavior: "followUp" });
    await this.pi.command(`/soak-emit ${JSON.stringify(tasks.flatMap(({ requests = [] }) => requests))}`);
    await sleep(this.random.below(400 * script.length));
    this.#readEvents();
    if ((await FAULTS[fault](this)) !== false) this.#tally.injected.add(fault);
    await this.idle();
    await this.killFromOutside();
    for (const task of tasks.filter(({ kind, later }) => later.length > 0 || kind === "idle")) {
      this.ledger.letGo(task);
      this.#create(gateOf(task.name));
    }
    if (stack) await stack.down(comesTrue);
  }

  /** One call must end tasks of every sort, and tell of each. */
  async #killAll() {
    const tasks = this.#planned(Array(4).fill("killed with *"));
    await this.pi.run([tasks.flatMap(({ calls }) => calls)]);
    const { text } = await this.#call("bash_kill", { id: "*" });
    for (const task of tasks)
      this.ledger.check("tasks under *", this.ledger.wasKilled(task), "tasks missed by *", `${task.name}: ${text}`);
    await this.#drain();
  }

  /** Lets every task end, makes requests for held notices to ride on, and closes the accounts. */
  async #drain() {
    this.failingRequests = 0;
    // Pi may keep one shell waiting for the next command.
    const isTask = ({ pid, command }) => pid !== this.pi.pid && !command.endsWith("sh -s pi-bg-task");
    await this.#expectNone(() => this.home.processes().filter(isTask));
    const isAllTold = async () => {
      await this.#call("bash_tasks", {});
      return this.ledger.owed().length === 0;
    };
    await comesTrue(isAllTold);
    for (const task of this.#tasks.splice(0).filter(this.ledger.hasStarted)) {
      if (task.kind === "queued") this.#checkNotRun(task);
      if (task.kind === "killed in a crash loop" && this.ledger.wasKilled(task)) this.#checkStaysDown(task);
      if (task.kind === "timed" && this.ledger.isUnharmed(task)) await this.#checkTimes(task);
      if (task.kind === "rolling" && this.ledger.isUnharmed(task)) await this.#checkRolled(task);
    }
    await isAllTold();
    this.ledger.close();
  }

  async #call(tool: string, args: object) {
    await this.idle();
    const result = await this.pi.call(tool, args);
    this.#readEvents();
    return result;
  }

  #checkNotRun({ name, later }: Planned) {
    this.#tally.checked.add("calls queued at Esc");
    if (existsSync(join(this.home.cwd, traceOf(name))))
      this.ledger.fault("queued calls run after Esc", JSON.stringify(later));
  }

  #checkStaysDown({ name }: Planned) {
    const [before, after] = [runsAtKillOf(name), runsOf(name)].map((file) => this.#read(file).length);
    if (before > 0)
      this.ledger.check("killed crash loops", after === before, "wrong restarts", `${name} ran again after its kill`);
  }

  /** All its lines must have true times, and a read from just before one of them must have it and the rest. */
  async #checkTimes({ name }: Planned) {
    const all = await this.#call("bash_output", { id: name, since: "1d" });
    const stamps = stampsIn(all.data?.output ?? "");
    this.ledger.check("timed logs", stamps.length === STAMPS && areTrue(stamps), "wrong times", all.text);
    if (stamps.length < STAMPS) return;
    const { stamp } = stamps[STAMPS / 2];
    const { data, text } = await this.#call("bash_output", { id: name, since: new Date(stamp - 1).toISOString() });
    const found = stampsIn(data?.output ?? "");
    // A line is shown only if it may have come after that time.
    const isRight = found.length >= STAMPS / 2 && found.every(({ to }) => to + 1000 >= stamp);
    this.ledger.check("reads from a time", isRight, "wrong times", `since ${stamp - 1}: ${text}`);
  }

  /** Each line holds its own number, so a page across the roll shows any byte that was lost or doubled before it. */
  async #checkRolled({ name }: Planned) {
    const fromLine = 156_000;
    const { text, data } = await this.#call("bash_output", { id: name, fromLine });
    const numbers = data?.output.match(/\d+$/gm) ?? [];
    this.#tally.checked.add("rolled logs");
    const wrong = numbers.findIndex((number, index) => Number(number) !== fromLine + index);
    if (wrong < 0 && numbers.length >= 1000) return;
    const seen = wrong < 0 ? text.slice(-300) : numbers.slice(Math.max(0, wrong - 2), wrong + 3);
    this.ledger.fault("missing output", `${name} (rolling), in a page of ${numbers.length} lines: ${seen}`);
  }

  async #expectNone(left: () => object[]) {
    if (!(await comesTrue(() => left().length === 0, 700)))
      this.ledger.fault("surviving processes", JSON.stringify(left()));
  }

  /** Jobs must end with their session. The end of a service that is kept is owed to the next one. */
  async #switchSession(keeps: boolean) {
    rmSync(join(this.home.cwd, SWITCHED), { force: true });
    const services = keeps ? this.#planned(["kept", "kept", "kept"]).flatMap(({ calls }) => calls) : [LASTING_SERVICE];
    await this.pi.run([[...LASTING_JOBS, ...services]]);
    this.#tally.injected.add("/new");
    await this.pi.send({ type: "new_session" });
    await this.#expectNone(() => this.home.processes().filter(({ command }) => command.includes("sleep 900")));
  }

  /** A detached task ends while Pi is away, and the resumed session must hear of it. */
  async #end(ending: "quit" | "kill -9") {
    const [survivor] = this.#planned(["ended while away"]);
    await this.pi.run([[...survivor.calls, ...LASTING_JOBS, LASTING_SERVICE]]);
    const ownGuards = () => guards().filter(({ parent }) => parent === this.pi.pid);
    // The guard that takes a killed one's place must know of the tasks that were started before it.
    const [first] = ownGuards();
    if (this.random.below(2) > 0 && killGuard(this)) {
      this.#tally.injected.add("killed guard");
      await comesTrue(() => ownGuards().some(({ pid }) => pid !== first.pid));
    }
    const [guard] = ownGuards();
    const { sessionFile } = await this.pi.state();
    this.#tally.injected.add(ending);
    await this.pi.stop(ending === "quit" ? undefined : "SIGKILL");
    this.#readEvents();
    this.#create(gateOf(survivor.name));
    await this.#expectNone(() => [...this.home.processes(), ...guards().filter(({ pid }) => pid === guard?.pid)]);
    await this.#start(["--session", sessionFile]);
    await this.#drain();
    await this.pi.stop();
  }
}
