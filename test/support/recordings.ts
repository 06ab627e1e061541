import { readFileSync } from "node:fs";
import { mergeMap, of, Subject, VirtualTimeScheduler } from "rxjs";
import { sanitize } from "../../src/streams/index.ts";
import { roundEvents } from "../../src/streams/rounds/events.ts";
import { split } from "./streams.ts";

/** A watcher's recorded life, as `[ms, kind, value]`. `test/fixtures/rounds/README.md` has the format. */
export const readRecording = (path: string) =>
  readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Plays a recording in virtual time, with each write cut at `cuts`. Gives the events with their times, and the edits. */
export function replay(recording, { cuts = [], ...options } = {}) {
  const scheduler = new VirtualTimeScheduler();
  const writes = new Subject<{ bytes: Buffer; offset: number }>();
  const events = [];
  const edits = [];
  let busy = false;
  let size = 0;
  writes
    .pipe(
      mergeMap(({ bytes, offset }) => split(bytes, cuts).map((chunk) => ({ ...chunk, offset: chunk.offset + offset }))),
      sanitize(),
      roundEvents({ scheduler, isBusy: () => of(busy), ...options }),
    )
    .subscribe((event) => events.push({ at: scheduler.now(), ...event }));
  for (const [at, kind, value] of recording) {
    scheduler.schedule(() => {
      if (kind === "busy") busy = value;
      if (kind === "edit") edits.push({ at, offset: size, expected: value });
      if (kind !== "out") return;
      writes.next({ bytes: Buffer.from(value), offset: size });
      size += Buffer.byteLength(value);
    }, at);
  }
  scheduler.maxFrames = recording.at(-1)[0] + 60_000;
  scheduler.flush();
  const rounds = events.flatMap(({ at, round }) => (round ? [{ at, ...round }] : []));
  return { events, rounds, edits };
}

/** For each edit, the verdicts of the rounds that began after it and before the next, chatter aside. */
export const verdictsByEdit = ({ rounds, edits }) =>
  edits.map(({ offset }, index) =>
    rounds
      .filter(({ start, chatter }) => !chatter && start >= offset && start < (edits[index + 1]?.offset ?? Infinity))
      .map(({ verdict }) => verdict)
      .join(),
  );
