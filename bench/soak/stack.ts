// A stack that the person brings up as a batch begins, and takes down after it.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Round } from "./round.ts";
import type { Planned } from "./tasks.ts";

const IN_ORDER = "+db seed +api -api -db";

export class Stack {
  readonly #round: Round;
  readonly #tasks: Planned[];
  readonly #trace: string;

  /** `tasks` are its database, its seed job and its API. */
  constructor(round: Round, tasks: Planned[]) {
    this.#round = round;
    this.#tasks = tasks;
    this.#trace = `${tasks[0].name}.order`;
  }

  /** Each step pauses before it leaves its mark, so that one which is not waited for comes too late. */
  async up() {
    const { home, pi, ledger } = this.#round;
    const [db, seed, api] = this.#tasks;
    const mark = (step: string, pause: number) => `sleep ${pause}; echo ${step} >>${this.#trace}`;
    const service = (name: string, pause: number) => ({
      command: `trap '${mark(`-${name}`, 0.3 - pause)}; exit' TERM; ${mark(`+${name}`, pause)}; echo UP; sleep 903 & wait`,
      waitFor: "UP",
    });
    const stack = {
      [api.name]: { ...service("api", 0), after: [seed.name], respawn: true },
      [seed.name]: { command: `${mark("seed", 0.15)}; echo ${seed.token}`, after: [db.name] },
      [db.name]: service("db", 0.3),
    };
    mkdirSync(join(home.cwd, ".pi"), { recursive: true });
    writeFileSync(join(home.cwd, ".pi/settings.json"), JSON.stringify({ backgroundBash: { stack } }));
    const from = pi.events.length;
    const done = pi.command("/bg up");
    const { id } = await pi.event(({ method }) => method === "confirm", { from, what: "the question of /bg up" });
    pi.write({ type: "extension_ui_response", id, confirmed: true });
    await done;
    const said = pi.notifications().findLast((text) => text.includes("Started")) ?? "";
    for (const task of this.#tasks) {
      if (said.includes(`(${task.name})`)) ledger.startedForUser(task.name);
      else ledger.fault("stacks out of order", `/bg up did not start ${task.name}: ${pi.notifications().at(-1)}`);
    }
  }

  /** With its log harmed, a service may never be seen to be ready. Then only the order of the starts is judged. */
  async down(comesTrue: (probe: () => unknown) => Promise<boolean>) {
    const { home, pi, ledger } = this.#round;
    const path = join(home.cwd, this.#trace);
    const steps = () => (existsSync(path) ? readFileSync(path, "utf8").trim().replaceAll("\n", " ") : "");
    const isUnharmed = this.#tasks.every(ledger.hasWholeLog);
    if (isUnharmed) await comesTrue(() => steps().includes("+api"));
    await pi.command("/bg down");
    const isRight = isUnharmed
      ? steps() === IN_ORDER
      : IN_ORDER.startsWith(
          steps()
            .replace(/ ?-\w+/g, "")
            .trim(),
        );
    ledger.check("stacks", isRight, "stacks out of order", `${this.#trace}: ${steps()}`);
  }
}
