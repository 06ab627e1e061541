import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { KillSignal } from "../../engine/index.ts";
import { oneLine, stripControls } from "../../streams/text/clean.ts";
import { poolLine, taskLine } from "../../wording/task.ts";
import type { UiContext } from "../context.ts";
import { linesBefore } from "../log/lines.ts";
import { sourceOf } from "../log/source.ts";
import { killForUser } from "../parts/actions.ts";
import { killQuestion, type ListItem, poolItem, taskItem, tasksInOrder } from "../parts/list-item.ts";

// /bg through Pi's plain dialogs: its pickers, and all of it where there is no terminal to draw on.

const NO_TASKS = "No background tasks.";
const TAIL_LINES = 40;

export interface Choice {
  readonly line: string;
  readonly item: ListItem;
}

export function tell(
  { hasUI, ui }: Pick<ExtensionContext, "hasUI" | "ui">,
  text: string,
  level: "info" | "error" = "info",
): void {
  if (hasUI) ui.notify(text, level);
  else console.log(text);
}

export async function everyChoice({ engine }: UiContext): Promise<Choice[]> {
  const { entries } = await engine.pool();
  return [
    ...tasksInOrder(engine).map((task) => ({ line: taskLine(task), item: taskItem(task) })),
    ...entries.map((entry) => ({ line: poolLine(entry), item: poolItem(entry) })),
  ];
}

export async function pick(
  ctx: ExtensionContext,
  title: string,
  choices: Choice[],
  none = NO_TASKS,
): Promise<ListItem | undefined> {
  const lines = choices.map(({ line }) => line);
  if (choices.length === 0 || !ctx.hasUI) return void tell(ctx, lines.join("\n") || none);
  const picked = await ctx.ui.select(title, lines);
  return choices.find(({ line }) => line === picked)?.item;
}

export async function tailOf(item: ListItem): Promise<string> {
  const source = sourceOf(item);
  const lines = await linesBefore(source, await source.size(), TAIL_LINES);
  const output = lines.map(({ text }) => stripControls(text).slice(0, 1000).toWellFormed());
  return [`${item.title}: ${item.words()}`, ...output].join("\n");
}

export async function confirmKill(
  context: UiContext,
  ctx: ExtensionContext,
  item: ListItem,
  signal?: KillSignal,
): Promise<void> {
  if (!(await ctx.ui.confirm(killQuestion(item), oneLine(item.command, 400)))) return;
  tell(ctx, await killForUser(context, item, signal));
}

/** The list as a select and a confirm. */
export async function listByDialogs(context: UiContext, ctx: ExtensionContext): Promise<void> {
  const item = await pick(ctx, "Background tasks", await everyChoice(context));
  if (item?.isAlive()) await confirmKill(context, ctx, item);
  else if (item) tell(ctx, await tailOf(item));
}
