import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../streams/errors.ts";
import { isPoolId, KILL_SIGNALS, type KillSignal } from "../streams/task/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { keepingAlive } from "../streams/time.ts";
import { findTask, RESERVED_VERBS } from "../wording/names.ts";
import { label } from "../wording/task.ts";
import { killForUser } from "./actions.ts";
import type { UiContext } from "./context.ts";
import { confirmKill, everyChoice, listByDialogs, pick, showTail, tell } from "./dialogs.ts";
import { type ListItem, taskItem } from "./list-item.ts";
import { openPanel } from "./panel.ts";

export { complete } from "./completion.ts";

type Subcommand = (context: UiContext, ctx: ExtensionContext, rest: string) => Promise<void>;

async function find(context: UiContext, id: string): Promise<ListItem> {
  const { tasks } = context.engine;
  const poolId = id.toLowerCase();
  const other = isPoolId(poolId) && (await everyChoice(context)).find(({ item }) => item.id === poolId);
  return other ? other.item : taskItem(tasks.get(id, tasks.known) ?? findTask(context.engine, id));
}

const list: Subcommand = (context, ctx) =>
  ctx.mode === "tui" ? openPanel(context, ctx, { view: "list" }) : listByDialogs(context, ctx);

const show =
  (view: "log" | "attach"): Subcommand =>
  async (context, ctx, id) => {
    const title = view === "log" ? "Open which log?" : "Attach to which task?";
    const item = id ? await find(context, id) : await pick(ctx, title, await everyChoice(context));
    if (item) await (ctx.mode === "tui" ? openPanel(context, ctx, { view, item }) : showTail(ctx, item));
  };

/** A name may hold spaces, so the last word is a signal only if the whole is no task. */
function splitSignal({ engine }: UiContext, rest: string): { id: string; signal?: KillSignal } {
  const [, id = rest, word] = (!engine.tasks.get(rest) && /^(.+?)\s+(\S+)$/.exec(rest)) || [];
  if (word === undefined) return { id };
  const name = word.toUpperCase().replace(/^-?(SIG)?/, "");
  const signal =
    KILL_SIGNALS.find((known) => known === name) ??
    { 2: "INT" as const, 9: "KILL" as const, 15: "TERM" as const }[name];
  if (!signal) throw new Error(`Unknown signal "${oneLine(word, 40)}". Use ${KILL_SIGNALS.join(", ")}.`);
  return { id, signal };
}

const kill: Subcommand = async (context, ctx, rest) => {
  if (!ctx.hasUI) {
    tell(ctx, "Without a UI, /bg kills nothing.");
    return list(context, ctx, "");
  }
  if (rest) {
    const { id, signal } = splitSignal(context, rest);
    return tell(ctx, await killForUser(context, await find(context, id), signal));
  }
  const alive = (await everyChoice(context)).filter(({ item }) => item.isAlive());
  const item = await pick(ctx, "Kill which task?", alive, "Nothing is running.");
  if (item) await confirmKill(context, ctx, item);
};

const run: Subcommand = async (context, ctx, command) => {
  if (!command) throw new Error("Usage: /bg run <command>");
  tell(ctx, `Started ${label(await context.run({ command }, ctx))}: ${oneLine(command)}`);
};

const now: Subcommand = async ({ engine }, ctx) => {
  if (engine.calls.promoteAll() === 0) tell(ctx, "No command is running in the foreground.");
};

const SUBCOMMANDS = new Map(
  Object.entries({ "": list, list, log: show("log"), tail: show("log"), attach: show("attach"), kill, run, now }),
);

async function dispatch(context: UiContext, line: string, ctx: ExtensionContext): Promise<void> {
  const [, verb = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(line) ?? [];
  const subcommand = SUBCOMMANDS.get(verb.toLowerCase());
  if (subcommand) return subcommand(context, ctx, rest);
  await find(context, line).catch((error) => {
    throw new Error(`${messageOf(error)} The verbs are ${RESERVED_VERBS.join(", ")}.`);
  });
  return show("log")(context, ctx, line);
}

/** `/bg` and its subcommands. */
export async function runCommand(context: UiContext, line: string, ctx: ExtensionContext): Promise<void> {
  const { hasUI, ui } = ctx; // the context may be stale by the time something fails
  await keepingAlive(dispatch(context, line.trim(), ctx)).catch((error) =>
    tell({ hasUI, ui }, messageOf(error), "error"),
  );
}
