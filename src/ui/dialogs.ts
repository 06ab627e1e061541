import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { poolOf } from "../streams/task/following.ts";
import type { KillSignal } from "../streams/task/kill.ts";
import { poolLine, taskLine } from "../streams/task/words.ts";
import { oneLine, stripControls } from "../streams/text/clean.ts";
import { killForUser } from "./actions.ts";
import type { Desk } from "./desk.ts";
import { killQuestion, type Listed, listedPoolEntry, listedTask, tasksInOrder } from "./listed.ts";
import { linesBefore } from "./log/lines.ts";

// /bg through Pi's plain dialogs: its pickers, and all of it where there is no terminal to draw on.

const NO_TASKS = "No background tasks.";
const TAIL_LINES = 40;

export interface Choice {
  readonly line: string;
  readonly item: Listed;
}

export function tell(
  { hasUI, ui }: Pick<ExtensionContext, "hasUI" | "ui">,
  text: string,
  level: "info" | "error" = "info",
): void {
  if (hasUI) ui.notify(text, level);
  else console.log(text);
}

export async function everyChoice({ session }: Desk): Promise<Choice[]> {
  const { entries } = await poolOf(session);
  return [
    ...tasksInOrder(session).map((task) => ({ line: taskLine(task), item: listedTask(task) })),
    ...entries.map((entry) => ({ line: poolLine(entry), item: listedPoolEntry(session.root, entry) })),
  ];
}

export async function pick(
  ctx: ExtensionContext,
  title: string,
  choices: Choice[],
  none = NO_TASKS,
): Promise<Listed | undefined> {
  const lines = choices.map(({ line }) => line);
  if (choices.length === 0 || !ctx.hasUI) return void tell(ctx, lines.join("\n") || none);
  const picked = await ctx.ui.select(title, lines);
  return choices.find(({ line }) => line === picked)?.item;
}

export async function showTail(ctx: ExtensionContext, item: Listed): Promise<void> {
  const lines = await linesBefore(item.log, (await item.log.extent()).size, TAIL_LINES);
  const output = lines.map(({ text }) => stripControls(text).slice(0, 1000).toWellFormed());
  tell(ctx, [`${item.title}: ${item.words()}`, ...output].join("\n"));
}

export async function confirmKill(desk: Desk, ctx: ExtensionContext, item: Listed, signal?: KillSignal): Promise<void> {
  if (!(await ctx.ui.confirm(killQuestion(item), oneLine(item.command, 400)))) return;
  tell(ctx, await killForUser(desk, item, signal));
}

/** The list as a select and a confirm. */
export async function listByDialogs(desk: Desk, ctx: ExtensionContext): Promise<void> {
  const item = await pick(ctx, "Background tasks", await everyChoice(desk));
  if (item) await (item.isAlive() ? confirmKill(desk, ctx, item) : showTail(ctx, item));
}
