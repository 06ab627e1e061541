// One Pi with one tool in it: sends the model's responses, and records what happens.
import { join } from "node:path";
import type { Call, Request } from "../../test/support/model.ts";
import { type Pi, startPi } from "../../test/support/pi.ts";
import { WAIT_SECONDS } from "./homes.ts";
import type { Project } from "./project.ts";
import type { Outcome, Tally } from "./tally.ts";
import { Trace } from "./trace.ts";
import { isWake, noticesIn, WakeReasons } from "./wakes.ts";

export const TASK = "dev";
export type Result = Awaited<ReturnType<Pi["call"]>> & { askedAt: number; at: number };

export class Session {
  readonly project: Project;
  readonly trace: Trace;
  readonly wakeReasons = new WakeReasons();
  readonly notices: string[] = [];
  /** The pids of servers from before the last start. */
  readonly oldInstances = new Set<string>();
  readonly #tally: Tally;
  #pi: Pi;
  #logFolder: string;
  /** The tool's task, while it runs. */
  task?: { id: string; isWatcher: boolean; startedAt: number };
  answers = 0;
  /** The outcome of the newest answer that was waited for. */
  lastOutcome?: Outcome;

  constructor(project: Project, tally: Tally, seed: number, number: number) {
    this.project = project;
    this.#tally = tally;
    this.trace = new Trace(project, seed, number);
  }

  async open(extension: string) {
    const { home } = this.project;
    home.model.keepsRequests = false;
    home.model.respond = (request) => void this.#heard(request);
    this.#pi = await startPi(home, { extensions: [extension] });
    this.#logFolder = join(home.state, "pi-bg", (await this.#pi.state()).sessionId);
  }

  close = () => this.#pi?.stop();

  #heard(request: Request) {
    for (const text of noticesIn(request)) {
      this.notices.push(text);
      this.trace.add(`${isWake(request) ? "woken by" : "notice"}: ${text.replace(/^.*\n+/, "")}`);
    }
    if (isWake(request) && !this.wakeReasons.take()) this.count("needless wake-up", "A notice started a turn.");
  }

  /** Sends the calls as one response. With none, the model only gets a request, and with it any held notice. */
  async respond(calls: Call[]): Promise<Result[]> {
    const { events } = this.#pi;
    const from = events.length;
    const results = await this.#pi.run(calls.length > 0 ? [calls] : [], 5000 * WAIT_SECONDS);
    const starts = events.slice(from).filter(({ type }) => type === "tool_execution_start");
    if (results.length !== calls.length) throw new Error(`${calls.length} calls gave ${results.length} results.`);
    const timed = results.map((result, index) => {
      const askedAt = Date.now() - (performance.now() - starts[index].at);
      const [name, args] = calls[index];
      const isFileTool = name === "edit" || name === "write";
      const { output: _, ...data } = result.data ?? {};
      this.trace.add(`call ${name} ${isFileTool ? "" : JSON.stringify(args)}`, askedAt);
      this.trace.add(
        `result of ${name}: ${result.text}${isFileTool ? "" : `\n${JSON.stringify(data)}`}`,
        askedAt + result.ms,
      );
      return { ...result, askedAt, at: askedAt + result.ms };
    });
    this.project.checkFiles();
    return timed;
  }

  /** Follows the log of a task that has been started. */
  started({ data, text, askedAt }: Result, isWatcher: boolean) {
    if (!data?.task_id) throw new Error(`The tool was not started: ${text}`);
    this.project.log.follow(join(this.#logFolder, `${data.task_id}.log`));
    this.project.log.read();
    this.task = data.state === "running" ? { id: data.task_id, isWatcher, startedAt: askedAt } : undefined;
  }

  count(outcome: Outcome, why: string, delayMs?: number) {
    this.#tally.count(this.project.tool.name, outcome, delayMs);
    this.trace.add(`=> ${outcome}. ${why}`);
    if (!["clear", "read", "crash told"].includes(outcome)) this.trace.write(outcome, why);
  }

  answered(outcome: Outcome, why: string, delayMs?: number) {
    this.answers++;
    if (outcome !== "read") this.lastOutcome = outcome;
    this.count(outcome, why, delayMs);
  }
}
