import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isPoolId, RESERVED_NAMES, type StartRequest, type Task } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { keepingAlive } from "../../streams/time.ts";
import { plural, unknownTaskWords } from "../../wording/task.ts";
import { openPanel } from "../panel.ts";
import { listedFile, typedFile } from "../parts/files.ts";
import { currentTasks, killForChat, listedTask, ownTask, startedWords } from "../parts/listing.ts";
import type { UiContext } from "../parts/view.ts";
import { confirmKill, everyTask, listByDialogs, pick, tailOf, tell } from "./dialogs.ts";
import { meansAll, parseRun, splitSignal, splitTasks } from "./operands.ts";
import { restartInOrder } from "./restart.ts";
import { down, forget, save } from "./stack.ts";
import { up } from "./up.ts";
import { helpText, inFlagWords, VERBS } from "./verbs.ts";

type Subcommand = (context: UiContext, ctx: ExtensionContext, rest: string) => Promise<void>;

const NOTHING_RUNS = "Nothing is running.";

const isTask =
  ({ engine }: UiContext) =>
  (id: string): boolean =>
    (listedTask(engine, id) ?? listedFile(engine, id)) !== undefined;

async function find(context: UiContext, id: string): Promise<Task> {
  const { engine } = context;
  const poolId = id.toLowerCase();
  const other = isPoolId(poolId)
    ? (await engine.others.pool()).tasks.find((task) => task.id === poolId)
    : await engine.others.named(id);
  const task = other ?? listedTask(engine, id) ?? engine.tasks.get(id) ?? listedFile(engine, id);
  if (!task) throw new Error(unknownTaskWords(id, engine.tasks.forUser));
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

/** Each once. If any is unknown, this rejects before anything is done to the others. */
async function findAll(context: UiContext, ids: readonly string[], all: () => Task[]): Promise<Task[]> {
  if (meansAll(ids, isTask(context))) return all();
  const found = await Promise.all(ids.map((id) => find(context, id)));
  return [...new Map(found.map((task) => [task.id, task])).values()];
}

/** The tasks that `rest` names, or one from a picker. `all` is those that run or have crashed. */
async function findSeveral(context: UiContext, ctx: ExtensionContext, rest: string, title: string): Promise<Task[]> {
  if (!rest) return [await findOrPick(context, ctx, "", title)].filter((task) => task !== undefined);
  const tasks = await findAll(context, splitTasks(rest, isTask(context)), () => currentTasks(context.engine));
  if (tasks.length === 0) tell(ctx, NOTHING_RUNS);
  return tasks;
}

const log: Subcommand = async (context, ctx, rest) => {
  // A task wins over a file of the same name.
  const items = await findSeveral(context, ctx, rest, "Open which log?").catch(async (error) => {
    const file = rest && typedFile(context.engine, rest, ctx.cwd);
    if (!file) throw error;
    return [await file];
  });
  if (items.length === 0) return;
  if (ctx.mode === "tui") await openPanel(context, ctx, { view: "log", items });
  else tell(ctx, (await Promise.all(items.map(tailOf))).join("\n\n"));
};

const attach: Subcommand = async (context, ctx, id) => {
  const item = await findOrPick(context, ctx, id, "Attach to which task?");
  if (item && ctx.mode === "tui") await openPanel(context, ctx, { view: "attach", item });
  else if (item) tell(ctx, await tailOf(item));
};

const kill: Subcommand = async (context, ctx, rest) => {
  const { engine } = context;
  if (!ctx.hasUI) {
    tell(ctx, "Without a UI, /bg kills nothing.");
    return list(context, ctx, "");
  }
  if (rest) {
    const { ids, signal } = splitSignal(rest, isTask(context));
    // `all` leaves other sessions' detached tasks alone.
    const tasks = await findAll(context, ids, () => engine.tasks.forUser.filter(({ facts }) => facts.isAlive));
    const results = await Promise.all(tasks.map((task) => killForChat(engine, task, signal)));
    const isNamedAll = /^all$/i.test(ids.join()) && isTask(context)("all");
    const hint = isNamedAll ? ' That is the task named "all". /bg kill --all stops every task.' : "";
    return tell(ctx, (results.join("\n") || NOTHING_RUNS) + hint);
  }
  const alive = (await everyTask(engine)).filter(({ facts }) => facts.isAlive);
  const item = await pick(ctx, "Kill which task?", alive, NOTHING_RUNS);
  if (item) await confirmKill(context, ctx, item);
};

const restart: Subcommand = async (context, ctx, rest) => {
  if (!ctx.hasUI) return tell(ctx, "Without a UI, /bg restarts nothing.");
  const items = await findSeveral(context, ctx, rest, "Restart which task?");
  const { lines, hasFailed } = await restartInOrder(context.engine, items);
  if (lines.length > 0) tell(ctx, lines.join("\n"), hasFailed ? "error" : "info");
};

/** Starts a task of the person's. Resolves once its command runs, or waits for other tasks. */
export async function startForUser(context: UiContext, request: StartRequest, cwd: string): Promise<Task> {
  const { engine } = context;
  const stack = await engine.stacks.declared().catch(() => undefined);
  const spec = engine.stacks.completed(engine.specOf(request, cwd), stack);
  const after = [];
  for (const name of spec.after ?? [])
    after.push({ name, task: Promise.resolve(await ownTask(engine, await find(context, name))) });
  const { task, launched } = engine.start(spec, { startedBy: "user", after });
  await launched;
  return task;
}

const run: Subcommand = async (context, ctx, rest) => {
  const task = await startForUser(context, parseRun(rest), ctx.cwd).catch((error) => {
    throw new Error(inFlagWords(messageOf(error)));
  });
  tell(ctx, `${startedWords(task)}: ${oneLine(task.spec.command)}`);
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
  stop: kill,
  restart,
  attach,
  run,
  up,
  down,
  save,
  forget,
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
