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
export function replay(recording, { cuts = [], withScheduler = () => ({}), ...options } = {}) {
  const scheduler = new VirtualTimeScheduler();
  const writes = new Subject<{ bytes: Buffer; offset: number }>();
  const events = [];
  const edits = [];
  let busy = false;
  let isOpen = false;
  let size = 0;
  let stepAt: number | undefined;
  const isServer = recording.some(([, kind]) => kind === "listening");
  writes
    .pipe(
      mergeMap(({ bytes, offset }) => split(bytes, cuts).map((chunk) => ({ ...chunk, offset: chunk.offset + offset }))),
      sanitize(),
      roundEvents({
        scheduler,
        isBusy: () => of(busy),
        isStepRunning: (since) => of(stepAt !== undefined && stepAt > since),
        ...(isServer && { isListening: () => of(isOpen) }),
        ...options,
        ...withScheduler(scheduler),
      }),
    )
    .subscribe((event) => events.push({ at: scheduler.now(), ...event }));
  for (const [at, kind, value] of recording) {
    scheduler.schedule(() => {
      if (kind === "busy") busy = value;
      if (kind === "listening") isOpen = value;
      if (kind === "step") stepAt = value ? at : undefined;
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

/**
 * Plays writes. A number is a pause in milliseconds, a boolean whether the command is busy, `{ port }` whether it
 * listens, and `{ process }` whether a new process starts or the last one ends.
 */
export function play(script, options?) {
  let at = 0;
  const recording = script.flatMap((step) => {
    if (typeof step === "number") at += step;
    if (typeof step === "object") return ["port" in step ? [at, "listening", step.port] : [at, "step", step.process]];
    return typeof step === "number" ? [] : [[at, typeof step === "string" ? "out" : "busy", step]];
  });
  return replay(recording, options);
}

export const verdicts = (...script) =>
  play(script).rounds.map(({ verdict, chatter }) => (chatter ? "chatter" : verdict));
