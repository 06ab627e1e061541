import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Home, makeHome, PROJECT } from "../../test/support/home.ts";
import { CONTROLS, type Pi, startPi } from "../../test/support/pi.ts";
import { until } from "../../test/support/until.ts";
import type { Ledger } from "./ledger.ts";
import { KIND_NAMES, LASTING, type Planned, planTask, type Random } from "./tasks.ts";

const extensions = [PROJECT, CONTROLS, join(import.meta.dirname, "provider.ts")];
const SETTINGS = {
  backgroundBash: { promoteAfterSeconds: 0.3 },
  retry: { maxRetries: 2, baseDelayMs: 20, provider: { maxRetries: 0 } },
  compaction: { keepRecentTokens: 200 },
};
const BATCHES_PER_SESSION = 5;
const TASKS_PER_BATCH = 10;

/** Pi's open descriptors, but for its connections to the model. */
function descriptors(pid: number) {
  if (process.platform !== "linux") return [];
  const tcp = readFileSync("/proc/net/tcp", "latin1");
  return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      const target = readlinkSync(`/proc/${pid}/fd/${fd}`);
      return target.includes("inotify") || tcp.includes(` ${/^socket:\[(\d+)/.exec(target)?.[1]} `) ? [] : target;
    } catch {
      return [];
    }
  });
}

/** One Pi's life: two sessions of tasks and faults, and then a quit or a crash. */
export class Round {
  readonly #random: Random;
  readonly #ledger: Ledger;
  readonly #injected: Record<string, number>;
  #home: Home;
  #pi: Pi;
  #eventsRead = 0;
  #failures = 0;

  constructor(random: Random, ledger: Ledger, injected: Record<string, number>) {
    this.#random = random;
    this.#ledger = ledger;
    this.#injected = injected;
  }

  async run(ending: "quit" | "kill -9") {
    this.#home = await makeHome({ settings: SETTINGS, env: { PI_BG_BASH_DEBUG: "1" } });
    this.#home.model.keepsRequests = false;
    this.#home.model.respond = async (request) => {
      await sleep(this.#random.below(40));
      if (this.#failures-- > 0) return { status: 503 };
      this.#ledger.onRequest(request);
    };
    try {
      await this.#start([]);
      await this.#batch(
        KIND_NAMES.map((kind) => planTask(this.#random, kind)),
        "none",
      );
      await this.#drain();
      const baseline = descriptors(this.#pi.pid).length;
      await this.#session();
      await this.#pi.run([LASTING]);
      this.#count("/new");
      await this.#pi.send({ type: "new_session" });
      await this.#expectNoProcesses(({ pid, command }) => pid === this.#pi.pid || command.endsWith("pi-bg-guard"));
      await this.#session();
      await until(() => descriptors(this.#pi.pid).length <= baseline, "descriptors", 10_000).catch(() =>
        this.#ledger.fault("leaked descriptors", `${baseline} became ${descriptors(this.#pi.pid)}`),
      );
      await this.#end(ending);
    } catch (error) {
      this.#ledger.fault("crashes", `${error.stack}\n${this.#pi?.stderr()}`);
      this.#ledger.close();
    } finally {
      const log = join(this.#home.state, "pi-bg/debug.log");
      const absorbed = existsSync(log) ? readFileSync(log, "utf8").match(/^.*"event":"error".*$/gm) : [];
      for (const line of absorbed ?? []) console.error(`absorbed: ${line}`);
      this.#home.remove();
    }
  }

  #count(fault: string) {
    this.#injected[fault] = (this.#injected[fault] ?? 0) + 1;
  }

  async #start(args: string[]) {
    this.#pi = await startPi(this.#home, { extensions, args });
    this.#eventsRead = 0;
  }

  #readEvents() {
    for (; this.#eventsRead < this.#pi.events.length; this.#eventsRead++)
      this.#ledger.onEvent(this.#pi.events[this.#eventsRead]);
  }

  async #session() {
    const faults = ["none", "Esc", "Esc", "provider errors", "compaction", "/reload", "deleted logs"];
    for (let batch = 0; batch < BATCHES_PER_SESSION; batch++) {
      await this.#batch(
        Array.from({ length: TASKS_PER_BATCH }, () => planTask(this.#random)),
        this.#random.pick(faults),
      );
    }
    await this.#drain();
  }

  async #batch(tasks: Planned[], fault: string) {
    const pi = this.#pi;
    for (const task of tasks) this.#ledger.expect(task);
    const half = tasks.length >> 1;
    const script = [tasks.slice(0, half), tasks.slice(half)].map((part) => part.flatMap(({ calls }) => calls));
    await pi.idle();
    await pi.send({ type: "prompt", message: JSON.stringify(script), streamingBehavior: "followUp" });
    await sleep(this.#random.below(900));
    if (fault !== "none") this.#count(fault);
    if (fault === "Esc") await pi.send({ type: "abort" });
    if (fault === "provider errors") this.#failures = 1 + this.#random.below(4);
    if (fault === "compaction") await pi.send({ type: "compact" });
    if (fault === "/reload") {
      // Pi refuses a reload during a run, and a notice may start one at any moment.
      await pi.idle();
      await pi.command("/do-reload-if-idle");
    }
    if (fault === "deleted logs") {
      this.#ledger.logsDeleted();
      const logs = readdirSync(this.#home.state, { recursive: true }).filter(
        (name) => /g-\w+\.log(\.gz)?$/.test(name) && !name.endsWith("debug.log"),
      );
      for (const name of logs) rmSync(join(this.#home.state, name), { force: true });
    }
    await pi.idle();
    this.#readEvents();
  }

  /** Lets every task end, and makes requests for held notices to ride on. */
  async #drain() {
    this.#failures = 0;
    const isQuiet = async () => {
      const { data } = await this.#pi.call("bash_tasks");
      this.#readEvents();
      return (
        data.tasks.every(({ state, left_processes }) => state !== "running" && !left_processes) &&
        this.#ledger.owed().length === 0
      );
    };
    await until(async () => (await isQuiet()) || sleep(200), "every end to be told", 20_000).catch(() => {});
    await isQuiet();
    this.#ledger.close();
  }

  async #expectNoProcesses(isAllowed: (process: { pid: number; command: string }) => boolean) {
    const left = () => this.#home.processes().filter((process) => !isAllowed(process));
    await until(() => left().length === 0, "processes", 5000).catch(() =>
      this.#ledger.fault("surviving processes", JSON.stringify(left())),
    );
  }

  /** A detached task ends while Pi is away, and the resumed session must hear of it. */
  async #end(ending: string) {
    const survivor = planTask(this.#random, "detached");
    const [[, args]] = survivor.calls;
    Object.assign(args, { command: `until [ -e away ]; do sleep 0.05; done; ${args.command}` });
    this.#ledger.expect(survivor);
    await this.#pi.run([[...survivor.calls, ...LASTING]]);
    const { sessionFile } = await this.#pi.state();
    this.#count(ending);
    await this.#pi.stop(ending === "quit" ? undefined : "SIGKILL");
    this.#readEvents();
    writeFileSync(join(this.#home.cwd, "away"), "");
    await this.#expectNoProcesses(() => false);
    await this.#start(["--session", sessionFile]);
    await this.#drain();
    await this.#pi.stop();
  }
}
