import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Observer } from "../engine/index.ts";
import { codeOf, messageOf } from "../streams/errors.ts";
import { oneLine, stripControls } from "../streams/text/clean.ts";
import { keepingAlive } from "../streams/time.ts";
import { LONGEST_TIMER_SECONDS } from "../streams/timer-limit.ts";
import { killWords, label } from "../wording/task.ts";
import { parseTime } from "../wording/time.ts";
import { findTasks } from "./find.ts";
import { list } from "./list.ts";
import { printLogs } from "./logs.ts";
import { printDigest } from "./output.ts";
import { wait } from "./wait.ts";

const USAGE = `Usage: pi-bg COMMAND

  ls [--all] [--json]         List running tasks, this folder's first. --all adds finished ones
  logs [-f] [-n N] TASK...    Print output: -n only the last N lines, -f on through restarts
       --since T              Only what came since T: 90s, 5m, 10:42 or an ISO time
       --times                Each line after the time at which it came
  kill TASK...                Stop tasks and all that they started
  restart TASK...             Have their Pi start them again
  wait TASK...                Wait for their ends, and exit with the first code that is not 0
       --ready                Instead exit 0 once all are ready or green, and 1 if one is red
       --timeout SECONDS      Exit 124 after this long
  digest TASK|FILE|-          Print the lines that say why it failed
  --version

TASK is a name, an id such as bg-1, or what ls shows in its first column.`;

const OWN_ERROR = 2;

const operandsIn = (args: string[]): string[] => parseArgs({ args, allowPositionals: true }).positionals;

const VERBS: Record<string, (observer: Observer, args: string[]) => Promise<number>> = {
  async ls(observer, args) {
    const options = { all: { type: "boolean", short: "a" }, json: { type: "boolean" } } as const;
    await list(observer, parseArgs({ args, options }).values);
    return 0;
  },
  async logs(observer, args) {
    const options = {
      follow: { type: "boolean", short: "f" },
      lines: { type: "string", short: "n" },
      since: { type: "string" },
      times: { type: "boolean", short: "t" },
    } as const;
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    if (!/^\d+$/.test(values.lines ?? "0")) throw new Error(`-n takes a whole number, not "${values.lines}".`);
    const since = values.since === undefined ? undefined : parseTime(values.since, Date.now(), "--since");
    const tasks = await findTasks(observer, "logs", positionals);
    await printLogs(observer, tasks, positionals, {
      ...values,
      count: values.lines ? Number(values.lines) : undefined,
      since,
    });
    return 0;
  },
  async kill(observer, args) {
    const tasks = await findTasks(observer, "kill", operandsIn(args));
    const kills = await Promise.all(tasks.map((task) => observer.kill(task)));
    for (const { facts, result } of kills) (result.isGone ? console.log : console.error)(killWords(facts, result));
    return kills.every(({ result }) => result.isGone) ? 0 : 1;
  },
  async restart(observer, args) {
    for (const task of await findTasks(observer, "restart", operandsIn(args))) {
      const { is, words = "" } = await observer.restart(task);
      const [who, said] = [label(task), oneLine(words, 500)];
      if (is === "yes") console.log(`Restarted ${who} as ${said}.`);
      else {
        console.error(`${who} ${is === "no" ? "was not" : "is not known to have"} restarted: ${said}`);
        return 1;
      }
    }
    return 0;
  },
  async wait(observer, args) {
    const options = { ready: { type: "boolean" }, timeout: { type: "string" } } as const;
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const seconds = values.timeout === undefined ? undefined : Number(values.timeout);
    if (seconds !== undefined && !(seconds > 0 && seconds <= LONGEST_TIMER_SECONDS))
      throw new Error(`--timeout takes seconds, above 0 and up to ${LONGEST_TIMER_SECONDS}, not "${values.timeout}".`);
    return wait(observer, await findTasks(observer, "wait", positionals), values.ready ?? false, seconds);
  },
  async digest(observer, args) {
    const [subject, ...others] = operandsIn(args);
    if (!subject || others.length > 0) throw new Error("digest takes one task. See pi-bg --help.");
    await printDigest(observer, subject);
    return 0;
  },
};

/** Runs `pi-bg`, and gives its exit code. */
export async function main([verb = "ls", ...args]: string[]): Promise<number> {
  // A reader such as `head` has had enough.
  process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? 0 : OWN_ERROR));
  if (verb === "help" || [verb, args[0]].some((word) => word === "--help" || word === "-h")) {
    console.log(USAGE);
    return 0;
  }
  if (verb === "--version") {
    console.log(JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")).version);
    return 0;
  }
  try {
    const run = Object.hasOwn(VERBS, verb) && VERBS[verb];
    if (!run) throw new Error(`Unknown command "${verb}".\n\n${USAGE}`);
    return await keepingAlive(run(new Observer(), args));
  } catch (error) {
    console.error(`pi-bg: ${messageOf(error).split("\n").map(stripControls).join("\n")}`);
    return OWN_ERROR;
  }
}
