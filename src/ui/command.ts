import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../streams/errors.ts";
import { KILL_SIGNALS, type KillSignal } from "../streams/task/kill.ts";
import { isPoolId } from "../streams/task/records.ts";
import { VERBS } from "../streams/task/spec.ts";
import { label } from "../streams/task/words.ts";
import { oneLine } from "../streams/text/clean.ts";
import { keepingAlive } from "../streams/time.ts";
import { killForUser } from "./actions.ts";
import type { Desk } from "./desk.ts";
import { confirmKill, everyChoice, listByDialogs, pick, showTail, tell } from "./dialogs.ts";
import { type Listed, listedTask } from "./listed.ts";
import { openPanel } from "./panel.ts";

export { complete } from "./completion.ts";

type Subcommand = (desk: Desk, ctx: ExtensionContext, rest: string) => Promise<void>;

async function find(desk: Desk, id: string): Promise<Listed> {
  const poolId = id.toLowerCase();
  const other = isPoolId(poolId) && (await everyChoice(desk)).find(({ item }) => item.id === poolId);
  return other ? other.item : listedTask(desk.session.tasks.find(id));
}

const list: Subcommand = (desk, ctx) =>
  ctx.mode === "tui" ? openPanel(desk, ctx, { view: "list" }) : listByDialogs(desk, ctx);

const show =
  (view: "log" | "attach"): Subcommand =>
  async (desk, ctx, id) => {
    const title = view === "log" ? "Open which log?" : "Attach to which task?";
    const item = id ? await find(desk, id) : await pick(ctx, title, await everyChoice(desk));
    if (item) await (ctx.mode === "tui" ? openPanel(desk, ctx, { view, item }) : showTail(ctx, item));
  };

/** A name may hold spaces, so the last word is a signal only if the whole is no task. */
function splitSignal({ session }: Desk, rest: string): { id: string; signal?: KillSignal } {
  const [, id = rest, word] = (!session.tasks.lookUp(rest) && /^(.+?)\s+(\S+)$/.exec(rest)) || [];
  if (word === undefined) return { id };
  const name = word.toUpperCase().replace(/^-?(SIG)?/, "");
  const signal =
    KILL_SIGNALS.find((known) => known === name) ??
    { 2: "INT" as const, 9: "KILL" as const, 15: "TERM" as const }[name];
  if (!signal) throw new Error(`Unknown signal "${oneLine(word, 40)}". Use ${KILL_SIGNALS.join(", ")}.`);
  return { id, signal };
}

const kill: Subcommand = async (desk, ctx, rest) => {
  if (!ctx.hasUI) {
    tell(ctx, "Without a UI, /bg kills nothing.");
    return list(desk, ctx, "");
  }
  if (rest) {
    const { id, signal } = splitSignal(desk, rest);
    return tell(ctx, await killForUser(desk, await find(desk, id), signal));
  }
  const alive = (await everyChoice(desk)).filter(({ item }) => item.isAlive());
  const item = await pick(ctx, "Kill which task?", alive, "Nothing is running.");
  if (item) await confirmKill(desk, ctx, item);
};

const run: Subcommand = async (desk, ctx, command) => {
  if (!command) throw new Error("Usage: /bg run <command>");
  tell(ctx, `Started ${label(await desk.run(command, ctx))}: ${oneLine(command)}`);
};

const now: Subcommand = async ({ session }, ctx) => {
  if (session.calls.promoteAll() === 0) tell(ctx, "No command is running in the foreground.");
};

const SUBCOMMANDS = new Map(
  Object.entries({ "": list, list, log: show("log"), tail: show("log"), attach: show("attach"), kill, run, now }),
);

async function dispatch(desk: Desk, line: string, ctx: ExtensionContext): Promise<void> {
  const [, verb = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(line) ?? [];
  const subcommand = SUBCOMMANDS.get(verb.toLowerCase());
  if (subcommand) return subcommand(desk, ctx, rest);
  await find(desk, line).catch((error) => {
    throw new Error(`${messageOf(error)} The verbs are ${VERBS.join(", ")}.`);
  });
  return show("log")(desk, ctx, line);
}

/** `/bg` and its subcommands. */
export async function runCommand(desk: Desk, line: string, ctx: ExtensionContext): Promise<void> {
  const { hasUI, ui } = ctx; // the context may be stale by the time something fails
  await keepingAlive(dispatch(desk, line.trim(), ctx)).catch((error) => tell({ hasUI, ui }, messageOf(error), "error"));
}
