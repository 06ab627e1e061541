import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Engine, Task } from "../../engine/index.ts";
import { oneLine, stripControls } from "../../streams/text/clean.ts";
import { withoutAdvice } from "../../wording/advice.ts";
import { taskLine } from "../../wording/task.ts";
import { linesBefore } from "../log/lines.ts";
import { sourceOf } from "../log/source.ts";
import { listedFiles } from "../parts/files.ts";
import { killForChat, killQuestion, rowsInOrder } from "../parts/listing.ts";
import { rowWords, titleOf } from "../parts/look.ts";
import type { UiContext } from "../parts/view.ts";

// /bg through Pi's plain dialogs: its pickers, and all of it where there is no terminal to draw on.

const NO_TASKS = "No background tasks.";
const TAIL_LINES = 40;

export function tell(
  { hasUI, ui }: Pick<ExtensionContext, "hasUI" | "ui">,
  text: string,
  level: "info" | "error" = "info",
): void {
  if (hasUI) ui.notify(text, level);
  else console.log(text);
}

export const everyTask = async (engine: Engine): Promise<Task[]> => {
  const pool = await engine.others.pool();
  return [
    ...rowsInOrder(engine).flatMap(({ task, earlier }) => [task, ...earlier]),
    ...listedFiles(engine),
    ...pool.tasks,
  ];
};

export async function pick(
  ctx: ExtensionContext,
  title: string,
  choices: Task[],
  none = NO_TASKS,
): Promise<Task | undefined> {
  const lines = choices.map(({ facts }) => withoutAdvice(taskLine(facts, Date.now())));
  if (choices.length === 0 || !ctx.hasUI) return void tell(ctx, lines.join("\n") || none);
  const picked = await ctx.ui.select(title, lines);
  return choices[lines.indexOf(picked ?? "")];
}

export async function tailOf(item: Task): Promise<string> {
  const source = sourceOf(item);
  const lines = await linesBefore(source, await source.size(), TAIL_LINES);
  const output = lines.map(({ text }) => stripControls(text).slice(0, 1000).toWellFormed());
  return [`${titleOf(item)}: ${rowWords(item.facts)}`, ...output].join("\n");
}

export async function confirmKill(context: UiContext, ctx: ExtensionContext, item: Task): Promise<void> {
  if (!(await ctx.ui.confirm(killQuestion(item), oneLine(item.spec.command, 400)))) return;
  tell(ctx, await killForChat(context.engine, item));
}

/** The list as a select and a confirm. */
export async function listByDialogs(context: UiContext, ctx: ExtensionContext): Promise<void> {
  const item = await pick(ctx, "Background tasks", await everyTask(context.engine));
  if (item?.facts.isAlive && !item.facts.isFile) await confirmKill(context, ctx, item);
  else if (item) tell(ctx, await tailOf(item));
}
