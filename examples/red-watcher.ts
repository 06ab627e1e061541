// A Pi extension that tells you when a watcher, such as `tsc --watch`, goes red.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { followTasks } from "pi-bg-streams/streams";
import { distinctUntilChanged, filter, mergeMap, tap } from "rxjs";

export default function redWatcher(pi: ExtensionAPI): void {
  // It completes by itself when the session ends or is reloaded.
  const wentRed = followTasks(pi).pipe(
    mergeMap(({ states }) =>
      states.pipe(
        // A verdict that is not fresh may be about code that has been mended since.
        filter(({ round }) => round?.fresh === true),
        distinctUntilChanged((a, b) => a.round?.verdict === b.round?.verdict),
        filter(({ round }) => round?.verdict === "failed"),
      ),
    ),
  );

  pi.on("session_start", (_event, { ui }) => {
    wentRed
      // In `tap`, a throw reaches the handler below. In `next`, it would kill Pi.
      .pipe(tap(({ name, taskId, round }) => ui.notify(`${name ?? taskId} is red. ${round?.summary ?? ""}`, "error")))
      .subscribe({ error: (error) => ui.notify(error.message, "error") });
  });
}
