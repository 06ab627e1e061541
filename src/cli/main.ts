import { parseArgs } from "node:util";
import { lastValueFrom } from "rxjs";
import { Observer, type Status } from "../engine/index.ts";
import { codeOf, messageOf } from "../streams/errors.ts";
import { stripControls } from "../streams/text/clean.ts";
import { keepingAlive } from "../streams/time.ts";
import { killWords, label, stateWords } from "../wording/task.ts";
import { parseTime } from "../wording/time.ts";
import { findTask } from "./find.ts";
import { list } from "./list.ts";
import { printDigest, printLog } from "./output.ts";

const USAGE = `Usage: pi-bg COMMAND

  ls [--all] [--json]     List running tasks, this folder's first. --all adds finished ones
  logs [-f] [-n N] TASK   Print a task's output: -n only the last N lines, -f until it ends
       [--since T]        Only what came since T: 90s, 5m, 10:42 or an ISO time
       [--times]          Each line after the time at which it came
  kill TASK               Stop a task and all that it started
  wait TASK               Wait for a task to end, and exit with its code
  digest TASK|FILE|-      Print the lines that say why it failed

TASK is a name, an id such as bg-1, or what ls shows in its first column.`;

const OWN_ERROR = 2;

/** A task with no code of its own gets the one that `timeout`, or a shell after SIGTERM, would give. */
function exitCodeOf(status: Status): number {
  if (status.kind === "exited") return status.code;
  if (status.kind === "killed") return status.reason === "timed out" ? 124 : 143;
  return 125;
}

function onlyOperand(verb: string, operands: readonly string[]): string {
  const [operand] = operands;
  if (!operand || operands.length > 1) throw new Error(`${verb} takes one task. See pi-bg --help.`);
  return operand;
}

const operandIn = (verb: string, args: string[]): string =>
  onlyOperand(verb, parseArgs({ args, allowPositionals: true }).positionals);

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
    const task = await findTask(observer, onlyOperand("logs", positionals));
    await printLog(observer, task, { ...values, count: values.lines ? Number(values.lines) : undefined, since });
    return 0;
  },
  async kill(observer, args) {
    const { facts, result } = await observer.kill(await findTask(observer, operandIn("kill", args)));
    (result.isGone ? console.log : console.error)(killWords(facts, result));
    return result.isGone ? 0 : 1;
  },
  async wait(observer, args) {
    const task = await findTask(observer, operandIn("wait", args));
    const facts = await lastValueFrom(observer.follow(task, ({ hasEnded }) => hasEnded));
    if (facts.status.kind !== "exited") console.error(`${label(facts)}: ${stateWords(facts)}`);
    return exitCodeOf(facts.status);
  },
  async digest(observer, args) {
    await printDigest(observer, operandIn("digest", args));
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
  try {
    const run = Object.hasOwn(VERBS, verb) && VERBS[verb];
    if (!run) throw new Error(`Unknown command "${verb}".\n\n${USAGE}`);
    return await keepingAlive(run(new Observer(), args));
  } catch (error) {
    console.error(`pi-bg: ${messageOf(error).split("\n").map(stripControls).join("\n")}`);
    return OWN_ERROR;
  }
}
