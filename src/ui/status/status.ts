import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
  distinctUntilChanged,
  EMPTY,
  type MonoTypeOperatorFunction,
  map,
  type Observable,
  of,
  Subscription,
  skipWhile,
  startWith,
  switchMap,
  tap,
} from "rxjs";
import type { Engine } from "../../engine/index.ts";
import { type Call, LONG_CALL_MS } from "../../engine/index.ts";
import { guarded } from "../../streams/guarded.ts";
import { after } from "../../streams/time.ts";
import { runningTasks } from "../parts/listing.ts";
import { widget } from "./widget.ts";

/** Whether the hint shows: from 2 s into the oldest call in flight, until the moment none is that old. */
export function hintShows(calls: Observable<readonly Call[]>, now: () => number = Date.now): Observable<boolean> {
  return calls.pipe(
    switchMap(([oldest]) => {
      const dueIn = oldest ? oldest.startedAt + LONG_CALL_MS - now() : Number.POSITIVE_INFINITY;
      return dueIn <= 0
        ? of(true)
        : after(dueIn).pipe(
            map(() => true),
            startWith(false),
          );
    }),
    distinctUntilChanged(),
    skipWhile((shows) => !shows),
  );
}

/** Draws each value, and clears what is still showing when the subscription ends. An RPC client would keep it. */
function showing<T>(draw: (value?: T) => void): MonoTypeOperatorFunction<T> {
  let last: T | undefined;
  return tap({
    next(value) {
      last = value;
      draw(value);
    },
    finalize: () => void (last && draw()),
  });
}

/** The footer, the hint and the widget. `ui` outlives its context, so a late update cannot hit a stale one. */
export function showStatus(
  engine: Engine,
  settings: { shortcut: string; widgetRows: number },
  { ui, mode }: ExtensionContext,
): Subscription {
  const running = engine.events.pipe(
    startWith(0),
    map(() => runningTasks(engine).length),
    distinctUntilChanged(),
    skipWhile((count) => count === 0),
  );
  const footer = running.pipe(showing((count) => ui.setStatus("bg", count ? `bg: ${count}` : undefined)));

  const hintText = `(${settings.shortcut} to background)`;
  const hint = hintShows(engine.calls.changes).pipe(
    showing((shows) => {
      const lines = shows ? [mode === "tui" ? ui.theme.fg("muted", hintText) : hintText] : undefined;
      ui.setWidget("bg-hint", lines, { placement: "belowEditor" });
    }),
  );

  const rows = mode === "tui" && settings.widgetRows > 0 ? widget(engine, settings.widgetRows, ui) : EMPTY;

  const subscription = new Subscription();
  for (const part of [footer, hint, rows]) subscription.add(guarded(part, "status", engine.logError));
  return subscription;
}
