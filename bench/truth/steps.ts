// What the driver does to the code, and when it asks.
import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "../../test/support/model.ts";
import type { Random } from "../soak/random.ts";
import { BY_MODEL, BY_PERSON, change, sedCommand, type Way } from "./changes.ts";
import { tellsOfFailure } from "./claims.ts";
import type { Source } from "./project.ts";
import { askByAfter, askForVerdict } from "./questions.ts";
import type { Session } from "./session.ts";
import { restart, start, startOnHeldPort, stop } from "./starts.ts";
import { isServer } from "./tool.ts";

/** The extension gives a server that is still busy 12 s to listen again. */
const TOLD_WITHIN_MS = 15_000;

type Wish = { source?: Source; breaks?: boolean; isSlow?: boolean; way?: Way };

/** One step, with random choices of its own, so that the answers to one step do not shift the choices of the next. */
export class Step {
  readonly #session: Session;
  readonly #random: Random;

  constructor(session: Session, random: Random) {
    this.#session = session;
    this.#random = random;
  }

  async take() {
    const session = this.#session;
    const { project } = session;
    if (!session.task) return this.#startAnew();
    if (session.lastOutcome !== "clear" && project.unseen.length > 0) return this.#recover();
    const serves = isServer(project.tool);
    const weighted: [number, () => Promise<void>][] = [
      [40, async () => this.#ask(await this.#change())],
      [18, () => this.#changeDuringRun()],
      [5, () => this.#changeTwiceInOneCommand()],
      [8, () => this.#ask([["bash", { command: "ls" }]])],
      [4, () => this.#personBreaks()],
      [serves ? 14 : 4, () => this.#breakWithoutAsking()],
      [project.sources.length > 1 ? 12 : 0, () => this.#breakOneAndChangeOther()],
      [serves ? 4 : 1, () => this.#restart()],
      [serves ? 3 : 0, () => stop(session)],
      [serves ? 3 : 0, () => this.#mendAll().then(() => startOnHeldPort(session, this.#random))],
    ];
    await this.#random.pick(weighted.flatMap(([weight, step]) => Array(weight).fill(step)))();
  }

  #chance = (percent: number) => this.#random.below(100) < percent;

  async #change(wish: Wish = {}) {
    const { project, trace, wakeReasons } = this.#session;
    const random = this.#random;
    const {
      source = random.pick(project.sources),
      breaks = this.#chance(source.revision.fault ? 20 : 45),
      isSlow = this.#chance(15),
      way = random.pick<Way>(this.#chance(12) ? [...BY_PERSON] : ["edit", "edit", ...BY_MODEL]),
    } = wish;
    const fault = breaks ? random.pick(["syntax", "run", "run"] as const) : undefined;
    const revision = project.newRevision(fault, isSlow ? 600 + random.below(1400) : 0);
    const calls = await change(project, source, revision, way);
    wakeReasons.changed(calls.length > 0, project.isBroken);
    trace.add(`${source.path} becomes ${JSON.stringify(revision)} by ${way}`);
    return calls;
  }

  async #make(calls: Call[]) {
    if (calls.length > 0) await this.#session.respond(calls);
  }

  /** Asks in the same response as the calls, or in a later one. */
  async #ask(calls: Call[] = []) {
    const session = this.#session;
    const { project } = session;
    const isLater = this.#chance(45) || (project.tool.onRequest && !project.tool.isUnvisited);
    if (isLater) {
      await this.#make(calls);
      await sleep(this.#random.pick([0, 0, 1, 4]) * this.#random.below(400));
      await project.requestPages();
      if (this.#chance(25)) await askForVerdict(session, "read");
      if (!session.task) return;
    }
    const before = isLater ? [] : calls;
    if (this.#chance(session.task.isWatcher ? 25 : 80)) await askByAfter(session, before);
    else await askForVerdict(session, "wait", before);
    if (session.task && this.#chance(5)) await askForVerdict(session, "read");
  }

  async #changeDuringRun() {
    const source = this.#random.pick(this.#session.project.sources);
    await this.#make(await this.#change({ source, isSlow: true }));
    await this.#session.project.requestPages();
    await sleep(this.#random.below(source.revision.ms + 400));
    await this.#ask(await this.#change());
  }

  /** The tool's first run, and perhaps its second, falls inside the command. */
  async #changeTwiceInOneCommand() {
    const source = this.#random.pick(this.#session.project.sources);
    const commands = [];
    for (const pause of [this.#random.below(1500), this.#random.pick([0, 1000])]) {
      await this.#change({ source, way: "sed" });
      commands.push(sedCommand(source, source.revision), `sleep ${pause / 1000}`);
    }
    await this.#ask([["bash", { command: commands.join("; ") }]]);
  }

  async #breakOneAndChangeOther() {
    const [one, other] = this.#random.shuffled(this.#session.project.sources);
    await this.#ask(await this.#change({ source: one, breaks: true }));
    if (this.#session.task) await this.#ask(await this.#change({ source: other, breaks: false }));
    if (this.#session.task) await this.#ask(await this.#change({ source: one, breaks: false }));
  }

  async #mendAll() {
    for (const source of this.#session.project.sources.filter(({ revision }) => revision.fault)) {
      await this.#make(await this.#change({ source, breaks: false, way: "write" }));
    }
  }

  /** Whether the code works and the model has been told so, which makes any failure news. */
  async #becomeGreen() {
    const session = this.#session;
    await this.#mendAll();
    await this.#ask();
    return session.task && session.lastOutcome === "clear";
  }

  /** The model is left idle for long enough to be woken. */
  async #personBreaks() {
    if (!(await this.#becomeGreen())) return;
    if (this.#chance(50)) await this.#make([["bash", { command: "ls" }]]);
    await this.#change({ breaks: true, isSlow: false, way: this.#random.pick([...BY_PERSON]) });
    await this.#session.project.requestPages();
    await sleep(3500);
    await this.#ask();
  }

  async #breakWithoutAsking() {
    const session = this.#session;
    const { project, notices } = session;
    // A page that does not compile is no crash of its server.
    if ((project.tool.onRequest && !session.task.isWatcher) || !(await this.#becomeGreen())) return;
    const known = notices.length;
    const isTold = () => notices.slice(known).some((text) => tellsOfFailure(text, session.task.id));
    await this.#make(await this.#change({ breaks: true }));
    await project.requestPages();
    await project.settle();
    if (project.unseen.length > 0) return this.#ask();
    for (const end = Date.now() + TOLD_WITHIN_MS; !isTold() && Date.now() < end; ) {
      await sleep(700);
      if (!isTold()) await session.respond([]);
    }
    if (isTold()) session.count("crash told", "A notice told of the failure.");
    else session.count("missed crash", `No notice told of the failure within ${TOLD_WITHIN_MS / 1000} s.`);
  }

  /** A start on broken code has one right answer only if a single server loads all of that code. */
  async #restart() {
    const { project } = this.#session;
    if (project.tool.onRequest || project.servers.length > 1) await this.#mendAll();
    await restart(this.#session);
  }

  async #startAnew() {
    await this.#mendAll();
    await start(this.#session, this.#random);
  }

  /** As a model would after a dropped change: saves again, and restarts a tool that has lost its watch. */
  async #recover() {
    const session = this.#session;
    await this.#ask(await this.#change({ source: session.project.unseen[0], way: "write" }));
    if (session.task && session.lastOutcome !== "clear" && session.project.unseen.length > 0) await this.#restart();
  }
}
