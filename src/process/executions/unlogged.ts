import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { setImmediate as nextTurn } from "node:timers/promises";
import { concatMap, firstValueFrom, fromEvent, ignoreElements, merge, NEVER, startWith, switchMap, tap } from "rxjs";
import { after } from "../../streams/time.ts";
import { send } from "../pid.ts";

/** What a command has left running may hold its output open for good, so this much silence ends it. */
const QUIET_MS = 100;

interface UnloggedOptions {
  readonly env: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal | undefined;
  /** In seconds. */
  readonly timeout?: number | undefined;
  onData(bytes: Buffer): void;
}

/** After a stall, timers fire before the pipes are read. Two turns of the loop have a read between them. */
const afterRead = (): Promise<void> => nextTurn().then(() => nextTurn());

/**
 * Runs a command with no file at all, on POSIX. It answers as Pi's own exec does, which cannot be used: that drops the
 * last output if Pi is busy just after the exit.
 */
export async function runUnlogged(
  [file, ...args]: readonly [string, ...string[]],
  cwd: string,
  { env, signal, timeout, onData }: UnloggedOptions,
): Promise<{ exitCode: number }> {
  if (signal?.aborted) throw new Error("aborted");
  const child = spawn(file, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const { pid, stdout, stderr } = child;
  if (pid === undefined) throw (await once(child, "error"))[0];
  for (const stream of [stdout, stderr]) stream.on("data", onData);

  let failure: string | undefined;
  const stopAt = (why: string) =>
    tap(() => {
      failure ??= why;
      send(-pid, "SIGKILL");
    });
  const stops = merge(
    merge(signal ? fromEvent(signal, "abort") : NEVER, fromEvent(process, "exit")).pipe(stopAt("aborted")),
    (timeout ? after(timeout * 1000) : NEVER).pipe(stopAt(`timeout:${timeout}`)),
  );
  const quiet = merge(fromEvent(stdout, "data"), fromEvent(stderr, "data")).pipe(
    startWith(0),
    switchMap(() => after(QUIET_MS).pipe(concatMap(afterRead))),
  );
  const ends = merge(fromEvent(child, "close"), fromEvent(child, "exit").pipe(concatMap(() => quiet)));
  try {
    await firstValueFrom(merge(ends, stops.pipe(ignoreElements())));
  } finally {
    for (const stream of [stdout, stderr]) stream.destroy();
  }
  if (failure) throw new Error(failure);
  return { exitCode: child.exitCode ?? 128 + (child.signalCode ? constants.signals[child.signalCode] : 0) };
}
