// A Pi extension that tells you of new errors in logs/*.log, and lists those files in /bg.
import { basename } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { bursts, records, sanitize, tailFiles } from "pi-bg-streams/streams";
import { catchError, filter, map, mergeMap, type Subscription, tap } from "rxjs";

export default function logAlerts(pi: ExtensionAPI): void {
  let alerts: Subscription | undefined;

  pi.on("session_start", (_event, { cwd, ui }) => {
    alerts = tailFiles("logs/*.log", { cwd, from: "end", keepAlive: false })
      .pipe(
        tap(({ path }) => pi.events.emit("bg:follow", { path })),
        mergeMap(({ path, chunks }) =>
          chunks.pipe(
            sanitize(),
            records(),
            filter(({ isTrouble }) => isTrouble),
            map(({ message, text }) => ({ first: (message ?? text).slice(0, 300).toWellFormed(), count: 1 })),
            bursts((a, b) => ({ first: a.first, count: a.count + b.count }), { spacingMs: 10_000 }),
            map(({ first, count }) => `${basename(path)}: ${first}${count > 1 ? ` (and ${count - 1} more)` : ""}`),
            // One file that cannot be read must not end the alerts of the others.
            catchError((error: Error) => [error.message]),
          ),
        ),
        // In `tap`, a throw reaches the handler below. In `next`, it would kill Pi.
        tap((text) => ui.notify(text, "error")),
      )
      .subscribe({ error: (error) => ui.notify(error.message, "error") });
  });

  pi.on("session_shutdown", () => alerts?.unsubscribe());
}
