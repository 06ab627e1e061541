// A Pi extension that wakes the model when a log shows an error: /watch-log <path>, and /watch-log to stop.
import { resolve } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { bursts, lines, sanitize, tailFile } from "pi-bg-streams/streams";
import { filter, map, type Subscription, tap } from "rxjs";

const ERROR = /\b(error|fatal|panic)\b/i;
const MAX_LINES = 20;

interface Errors {
  readonly count: number;
  readonly first: readonly string[];
}

const combine = (a: Errors, b: Errors): Errors => ({
  count: a.count + b.count,
  first: [...a.first, ...b.first].slice(0, MAX_LINES),
});

export default function watchLog(pi: ExtensionAPI): void {
  let watching: Subscription | undefined;

  function wake(path: string, { count, first }: Errors): void {
    const quoted = first.map((line) => `> ${line}`).join("\n");
    const content = `[Automatic log alert, not from the user] ${count} error line(s) in ${path}:\n${quoted}`;
    pi.sendMessage({ customType: "log-errors", content, display: true }, { triggerTurn: true });
  }

  pi.registerCommand("watch-log", {
    description: "Wake the model when a log shows an error",
    async handler(given, { cwd, ui }) {
      watching?.unsubscribe();
      if (!given.trim()) return ui.notify("No log is being watched.");
      const path = resolve(cwd, given.trim());
      watching = tailFile(path, { from: "end", keepAlive: false })
        .pipe(
          sanitize(),
          lines(),
          filter(({ text, partial }) => !partial && ERROR.test(text)),
          map(({ text }): Errors => ({ count: 1, first: [text.slice(0, 500).toWellFormed()] })),
          bursts(combine, { spacingMs: 10_000 }),
          // In `tap`, a throw reaches the handler below. In `next`, it would kill Pi.
          tap((errors) => wake(path, errors)),
        )
        .subscribe({ error: (error) => ui.notify(error.message, "error") });
      if (!watching.closed) ui.notify(`Watching ${path}`);
    },
  });

  pi.on("session_shutdown", () => watching?.unsubscribe());
}
