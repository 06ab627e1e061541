import { messageOf } from "../streams/errors.ts";
import { readNewest } from "../streams/task/reading.ts";
import { isRunning, type TaskStatus } from "../streams/task/status.ts";
import type { Task } from "../streams/task/task.ts";
import { lastBytes } from "../streams/text/clip.ts";
import type { ToolCall } from "./call.ts";
import { PAGE } from "./reply.ts";

export interface Answer {
  /** As it was before the read, so a finished task's output is its final output. */
  readonly status: TaskStatus;
  readonly output: string;
  readonly caption?: string | undefined;
  readonly footer?: string | undefined;
  readonly skipped: number;
}

export const skippedWords = (bytes: number): string | undefined =>
  bytes > 0 ? `[Skipped ${bytes} earlier bytes; bash_output reads them with fromLine or digest.]` : undefined;

/** A result that holds both the end state and the final output makes the notice needless. */
export function markFinalOutputGiven(task: Task, call: ToolCall, status: TaskStatus): void {
  if (call.isDirect && !isRunning(status)) task.markTold();
}

/** What is new since the model last read: a program's screen if it draws one, otherwise the newest lines. */
export async function takeAnswer(task: Task, call: ToolCall): Promise<Answer> {
  const { status, execution } = task;
  const { screen } = execution;
  try {
    const page = await readNewest(task, { ...PAGE, from: task.bookmark.cursor, eager: true });
    await screen?.drawn();
    const isPainted = screen?.isPainted;
    const output = isPainted ? lastBytes(screen.text(), PAGE.maxBytes) : page.text;
    const lost = screen?.hasLostRows
      ? "[Some output has left the screen; bash_output with fromLine has it.]"
      : undefined;
    screen?.markRead();
    task.note({ cursor: page.next });
    markFinalOutputGiven(task, call, status);
    if (!isPainted) return { status, output, footer: skippedWords(page.skipped), skipped: page.skipped };
    const { row, column } = screen.cursor;
    const cursor = screen.isFullScreen ? ` (cursor at row ${row}, column ${column})` : "";
    return { status, output, caption: `Screen${cursor}:${output ? "" : " (nothing new)"}`, footer: lost, skipped: 0 };
  } catch (error) {
    return { status, output: "", caption: `log unavailable: ${messageOf(error)}`, skipped: 0 };
  }
}
