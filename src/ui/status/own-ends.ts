import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { EMPTY, filter, map, mergeMap, type Observable, startWith, tap } from "rxjs";
import type { Engine, Task } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { OWN_END_TYPE, type OwnEnd } from "../../wording/chat-details.ts";
import { wording } from "../../wording/notice.ts";
import { endsInChat } from "../parts/seen.ts";

const BELL = "\x07";

/**
 * While subscribed, shows the end of each task that the person started, and rings the terminal. The model's notice
 * of it waits for the next request, which may be a long time.
 */
export function showOwnEnds(
  pi: ExtensionAPI,
  { hasUI, mode, ui }: ExtensionContext,
  engine: Engine,
  { bell }: { bell: boolean },
): Observable<unknown> {
  const isNews = (task: Task): boolean => {
    const { atResume, isRecalled, toldAt } = engine.reads.bookmark(task);
    const wasToldBeforeResume = isRecalled || (atResume !== undefined && toldAt !== undefined);
    return task.facts.isUsers && task.facts.hasEnded && !endsInChat.has(task) && !wasToldBeforeResume;
  };
  async function entryFor(task: Task): Promise<OwnEnd> {
    const notice = await engine.notices.endOf(task, engine.settings);
    const { tone, event } = wording(notice);
    return {
      version: 1,
      tone,
      headline: `${event}: ${oneLine(task.spec.command)}`,
      output: notice.news.output.trimEnd(),
    };
  }
  const show = (task: Task, entry: OwnEnd): void => {
    pi.appendEntry(OWN_END_TYPE, entry);
    if (mode !== "tui") ui.notify(entry.headline, entry.tone === "error" ? "error" : "info");
    else if (bell && task.facts.killReason !== "killed by user") process.stdout.write(BELL);
  };
  if (!hasUI) return EMPTY;
  return engine.events.pipe(
    map(({ task }) => task),
    startWith(...engine.tasks.forUser),
    filter(isNews),
    tap((task) => endsInChat.add(task)),
    mergeMap((task) => entryFor(task).then((entry) => show(task, entry))),
  );
}
