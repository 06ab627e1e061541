import type { Task, TaskFacts } from "../../engine/index.ts";
import { lastBytes } from "../../streams/text/clip.ts";
import { encodingWords, gapWords, unavailableWords } from "../../wording/log.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import { footerOf, PAGE } from "../calls/reply.ts";
import { missingReason } from "./failure.ts";

export interface Answer {
  /** As it was before the read, so a finished task's output is its final output. */
  readonly facts: TaskFacts;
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
export function markEndShown({ engine }: ToolContext, call: ToolCall, task: Task, facts: TaskFacts): void {
  if (call.isDirect && facts.hasEnded) engine.reads.markShown(task, "end");
}

/** What is new since the model last read: a program's screen if it draws one, otherwise the newest lines. */
export async function takeAnswer(context: ToolContext, call: ToolCall, task: Task, mayBeCut = false): Promise<Answer> {
  const { facts, screen } = task;
  try {
    const { cursor, wasTruncated } = await context.engine.reads.position(task);
    const page = await task.output.newest({ ...PAGE, from: cursor, eager: true });
    await screen?.drawn();
    const isPainted = screen?.isPainted;
    const output = isPainted ? lastBytes(screen.text(), PAGE.maxBytes) : page.text;
    const lost = screen?.hasLostRows
      ? "[Some output has left the screen; bash_output with fromLine has it.]"
      : undefined;
    screen?.markRead();
    await context.engine.reads.markRead(task, page.next, page.skipped > 0 || mayBeCut);
    markEndShown(context, call, task, facts);
    if (!isPainted) {
      const caption = wasTruncated ? TRUNCATED : undefined;
      const reason = page.skipped > 0 && call.isDirect && (await missingReason(task, facts, output));
      const footer = footerOf(gapWords(page.gap), skippedWords(page.skipped), encodingWords(task.log, output), reason);
      return { facts, output, caption, footer, skipped: page.skipped + (page.gap?.bytes ?? 0) };
    }
    // The emulator leaves out bytes that it cannot decode, so the log has to tell.
    const footer = footerOf(lost, encodingWords(task.log, page.text));
    const { row, column } = screen.cursor;
    const place = screen.isFullScreen ? ` (cursor at row ${row}, column ${column})` : "";
    return { facts, output, caption: `Screen${place}:${output ? "" : " (nothing new)"}`, footer, skipped: 0 };
  } catch (error) {
    return { facts, output: "", caption: unavailableWords(error), skipped: 0, isUnavailable: true };
  }
}
