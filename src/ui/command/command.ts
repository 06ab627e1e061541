import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isPoolId, type KillSignal, RESERVED_NAMES, type Task } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { keepingAlive } from "../../streams/time.ts";
import { label, plural, unknownTaskError } from "../../wording/task.ts";
import { openPanel } from "../panel.ts";
import { killForUser, listedTask, restartForUser } from "../parts/listing.ts";
import type { UiContext } from "../parts/view.ts";
import { confirmKill, everyTask, listByDialogs, pick, tailOf, tell } from "./dialogs.ts";
import { parseRun, splitSignal, splitTasks } from "./operands.ts";
import { up } from "./up.ts";
import { helpText, VERBS } from "./verbs.ts";

export { complete } from "./completion.ts";

type Subcommand = (context: UiContext, ctx: ExtensionContext, rest: string) => Promise<void>;

const isTask =
  ({ engine }: UiContext) =>
  (id: string): boolean =>
    listedTask(engine, id) !== undefined;

async function find(context: UiContext, id: string): Promise<Task> {
  const { engine } = context;
  const poolId = id.toLowerCase();
  const other = isPoolId(poolId)
    ? (await engine.others.pool()).tasks.find((task) => task.id === poolId)
    : await engine.others.named(id);
  const task = other ?? listedTask(engine, id) ?? engine.tasks.get(id);
  if (!task) throw unknownTaskError(id, engine.tasks.all);
  return task;
}

const findOrPick = async (
  context: UiContext,
  ctx: ExtensionContext,
  id: string,
  title: string,
): Promise<Task | undefined> => (id ? find(context, id) : pick(ctx, title, await everyTask(context.engine)));

const list: Subcommand = (context, ctx) =>
  ctx.mode === "tui" ? openPanel(context, ctx, { view: "list" }) : listByDialogs(context, ctx);

const log: Subcommand = async (context, ctx, rest) => {
  const ids = rest ? splitTasks(rest, isTask(context)) : [""];
  const found = await Promise.all(ids.map((id) => findOrPick(context, ctx, id, "Open which log?")));
  const items = [...new Map(found.flatMap((item) => (item ? [[item.id, item]] : []))).values()];
  if (items.length === 0) return;
  if (ctx.mode === "tui") await openPanel(context, ctx, { view: "log", items });
  else tell(ctx, (await Promise.all(items.map(tailOf))).join("\n\n"));
};

const attach: Subcommand = async (context, ctx, id) => {
  const item = await findOrPick(context, ctx, id, "Attach to which task?");
  if (item && ctx.mode === "tui") await openPanel(context, ctx, { view: "attach", item });
  else if (item) tell(ctx, await tailOf(item));
};

/** Other sessions' detached tasks are left alone. */
async function killAll(context: UiContext, signal: KillSignal | undefined): Promise<string> {
  const alive = context.engine.tasks.forUser.filter(({ facts }) => facts.isAlive);
  const results = await Promise.all(alive.map((task) => killForUser(context.engine, task, signal)));
  return results.join("\n") || "Nothing is running.";
}

const kill: Subcommand = async (context, ctx, rest) => {
  if (!ctx.hasUI) {
    tell(ctx, "Without a UI, /bg kills nothing.");
    return list(context, ctx, "");
  }
  if (rest) {
    const { id, signal } = splitSignal(rest, isTask(context));
    if (/^(--)?all$/i.test(id) && !isTask(context)(id)) return tell(ctx, await killAll(context, signal));
    const hint = /^all$/i.test(id) ? ' That is the task named "all". /bg kill --all stops every task.' : "";
    return tell(ctx, (await killForUser(context.engine, await find(context, id), signal)) + hint);
  }
  const alive = (await everyTask(context.engine)).filter(({ facts }) => facts.isAlive);
  const item = await pick(ctx, "Kill which task?", alive, "Nothing is running.");
  if (item) await confirmKill(context, ctx, item);
};

const restart: Subcommand = async (context, ctx, id) => {
  if (!ctx.hasUI) return tell(ctx, "Without a UI, /bg restarts nothing.");
  const item = await findOrPick(context, ctx, id, "Restart which task?");
  if (item) tell(ctx, (await restartForUser(context.engine, item)).words);
};

const run: Subcommand = async (context, ctx, rest) => {
  const { task, launched } = context.engine.start({ ...parseRun(rest), cwd: ctx.cwd }, { startedBy: "user" });
  await launched;
  tell(ctx, `Started ${label(task)}: ${oneLine(task.spec.command)}`);
};

const now: Subcommand = async ({ engine }, ctx) => {
  if (engine.calls.promoteAll() === 0) tell(ctx, "No command is running in the foreground.");
};

const clear: Subcommand = async ({ engine }, ctx, rest) => {
  if (rest) throw new Error("/bg clear takes no task: it takes every finished one off the list.");
  const { length } = engine.tasks.clear();
  tell(ctx, length > 0 ? `Cleared ${plural(length, "finished task")}.` : "No task has finished.");
};

const help: Subcommand = async ({ shortcut }, ctx) => tell(ctx, helpText(shortcut));

const SUBCOMMANDS: Record<keyof typeof VERBS, Subcommand> = {
  list,
  log,
  tail: log,
  kill,
  restart,
  attach,
  run,
  up,
  now,
  clear,
  help,
};

/** A task may be named after a verb that is not reserved. The task then wins, and `--` in front means the verb. */
async function dispatch(context: UiContext, line: string, ctx: ExtensionContext): Promise<void> {
  const [, word = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(line || "list") ?? [];
  const verb = word.toLowerCase().replace(/^--/, "");
  const isVerb = RESERVED_NAMES.includes(word.toLowerCase()) || (Object.hasOwn(VERBS, verb) && !isTask(context)(line));
  if (isVerb) return SUBCOMMANDS[verb as keyof typeof VERBS](context, ctx, rest);
  await find(context, splitTasks(line, isTask(context))[0] ?? line).catch((error) => {
    throw new Error(`${messageOf(error)} The verbs are ${Object.keys(VERBS).join(", ")}.`);
  });
  return log(context, ctx, line);
}

/** `/bg` and its subcommands. */
export async function runCommand(context: UiContext, line: string, ctx: ExtensionContext): Promise<void> {
  const { hasUI, ui } = ctx; // the context may be stale by the time something fails
  await keepingAlive(dispatch(context, line.trim(), ctx)).catch((error) =>
    tell({ hasUI, ui }, messageOf(error), "error"),
  );
}
