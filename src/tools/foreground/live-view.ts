import type { AgentToolUpdateCallback } from "@earendil-works/pi-coding-agent";
import { auditTime, distinctUntilChanged, type Observable, startWith, tap } from "rxjs";
import { quietScheduler } from "../../streams/quiet-scheduler.ts";
import { lastBytes } from "../../streams/text/clip.ts";
import { PAGE, type Result } from "../calls/reply.ts";

/** Pi's own pace for updates. */
export const UPDATE_MS = 100;

export const textOf = ({ content: [first] }: Result): string => (first?.type === "text" ? first.text : "");

/**
 * Pi's tool gets finished lines only, since a redraw may yet replace the unfinished one. This adds that line to
 * each live update, and makes `updates` of its own while that line is all that changes.
 */
export function liveView(
  unfinished: Observable<string>,
  show: AgentToolUpdateCallback<unknown> | undefined,
): { onUpdate: (update: Result) => void; updates: Observable<unknown> } {
  let line = "";
  let latest: Result = { content: [], details: undefined };
  const onUpdate = (update: Result): void => {
    latest = update;
    const text = textOf(update) + (line && lastBytes(line, PAGE.maxBytes));
    show?.(line ? { ...update, content: [{ type: "text", text }] } : update);
  };
  const updates = unfinished.pipe(
    tap((text) => {
      line = text;
    }),
    auditTime(UPDATE_MS, quietScheduler),
    startWith(""),
    distinctUntilChanged(),
    tap((text) => text && onUpdate(latest)),
  );
  return { onUpdate, updates };
}
