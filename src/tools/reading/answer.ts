import { hasEnded, markRead, readNewest, readPosition, type Task, type TaskState } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { lastBytes } from "../../streams/text/clip.ts";
import { encodingWords, gapWords } from "../../wording/log.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import { footerOf, PAGE } from "../calls/reply.ts";
import { missingReason } from "./failure.ts";

export interface Answer {
  /** As it was before the read, so a finished task's output is its final output. */
  readonly state: TaskState;
  readonly output: string;
  readonly caption?: string | undefined;
  readonly footer?: string | undefined;
  readonly skipped: number;
  /** The log could not be read, and the caption says why. */
  readonly isUnavailable?: boolean;
}

export const TRUNCATED = "The log was truncated since the last read, so this is read from its start:";

export const skippedWords = (bytes: number): string | undefined =>
  bytes > 0 ? `[Skipped ${bytes} earlier bytes; bash_output reads them with fromLine or digest.]` : undefined;

/** A result that holds both the end state and the final output makes the notice needless. */
export function markEndShown({ engine }: ToolContext, call: ToolCall, task: Task, state: TaskState): void {
  if (call.isDirect && hasEnded(state)) engine.attention.dispatch({ type: "endShown", task, at: engine.clock.now() });
}

/** What is new since the model last read: a program's screen if it draws one, otherwise the newest lines. */
export async function takeAnswer(context: ToolContext, call: ToolCall, task: Task): Promise<Answer> {
  const { state } = task;
  const screen = task.execution?.screen;
  try {
    const { cursor, wasTruncated } = await readPosition(context.engine, task);
    const page = await readNewest(task, { ...PAGE, from: cursor, eager: true });
    await screen?.drawn();
    const isPainted = screen?.isPainted;
    const output = isPainted ? lastBytes(screen.text(), PAGE.maxBytes) : page.text;
    const lost = screen?.hasLostRows
      ? "[Some output has left the screen; bash_output with fromLine has it.]"
      : undefined;
    screen?.markRead();
    await markRead(context.engine, task, page.next, page.skipped > 0);
    markEndShown(context, call, task, state);
    if (!isPainted) {
      const caption = wasTruncated ? TRUNCATED : undefined;
      const reason = page.skipped > 0 && call.isDirect && (await missingReason(task, state, output));
      const footer = footerOf(gapWords(page.gap), skippedWords(page.skipped), encodingWords(task.log, output), reason);
      return { state, output, caption, footer, skipped: page.skipped + (page.gap?.bytes ?? 0) };
    }
    // The emulator leaves out bytes that it cannot decode, so the log has to tell.
    const footer = footerOf(lost, encodingWords(task.log, page.text));
    const { row, column } = screen.cursor;
    const place = screen.isFullScreen ? ` (cursor at row ${row}, column ${column})` : "";
    return { state, output, caption: `Screen${place}:${output ? "" : " (nothing new)"}`, footer, skipped: 0 };
  } catch (error) {
    return { state, output: "", caption: `log unavailable: ${messageOf(error)}`, skipped: 0, isUnavailable: true };
  }
}
