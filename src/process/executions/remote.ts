import { concatMap, defer, firstValueFrom, of, timeout } from "rxjs";
import { type LogError, messageOf } from "../../streams/errors.ts";
import { quietScheduler } from "../../streams/quiet-scheduler.ts";
import { SIZE_MS } from "../../streams/time.ts";
import type { Execution, ExecutionEvent, ExitEvent, Outcome, StopReport, StopRequest } from "../execution.ts";
import { NOTHING_TO_STOP, STOPPED } from "../execution.ts";
import type { Control } from "../providers.ts";
import { ExitLatch, exitsWithin } from "./exit-latch.ts";
import { isOverWithin, stopSequence } from "./stop-sequence.ts";
import { UNSEEN } from "./supervision.ts";

const ANSWER_MS = 15_000;
/** A provider's method may throw, reject or never answer. */
function ask<T>(call: (options: { abortSignal: AbortSignal }) => T | Promise<T>): Promise<T> {
  const silence = (): never => {
    throw new Error(`the provider did not answer within ${ANSWER_MS / 1000} s`);
  };
  const answer = defer(async () => call({ abortSignal: AbortSignal.timeout(ANSWER_MS) }));
  return firstValueFrom(answer.pipe(timeout({ first: ANSWER_MS, scheduler: quietScheduler, with: silence })));
}

export const releaseControl = (control: Control | undefined, logError: LogError): void =>
  void ask(() => control?.dispose?.()).catch((error) => logError("provider dispose", error));

/** The transport's own code says nothing when the link dropped, so the provider decides what its end means. */
async function interpret(control: Control, { outcome, signal }: ExitEvent): Promise<Outcome> {
  const exitCode = outcome.kind === "exited" && !signal ? outcome.code : null;
  try {
    const answer = await ask((options) => control.onTransportExit?.({ exitCode, signal: signal ?? null }, options));
    if (!answer || answer.state === "finished") return answer && signal ? { kind: "unknown" } : outcome;
    if (answer.state === "stopped") return { kind: "unknown", detail: "stopped when its connection ended" };
    return { kind: "disconnected", detail: answer.error ?? "the connection was lost" };
  } catch (error) {
    return { kind: "disconnected", detail: messageOf(error) };
  }
}

/** A command that runs elsewhere. Killing the local `transport` would leave it running, so signals take `control`. */
export function underControl(transport: Execution, control: Control, logError: LogError): Execution {
  let outcome: Outcome | undefined;
  const latch = new ExitLatch();
  async function interpreted(exit: ExitEvent): Promise<ExecutionEvent> {
    outcome = await interpret(control, exit);
    return { type: "exit", outcome };
  }
  transport.events
    .pipe(concatMap((event) => (event.type === "exit" ? interpreted(event) : of(event))))
    .subscribe((event) => latch.next(event));

  const supports = (name: string): boolean => control.supportedSignals?.includes(name) ?? true;
  const isFinished = async (): Promise<boolean> => (await ask((options) => control.probe?.(options))) === "finished";

  async function signal(name: NodeJS.Signals): Promise<void> {
    if (!control.sendSignal) return transport.signal(name);
    if (!supports(name)) throw new Error(`${name} cannot be sent there. Use ${control.supportedSignals?.join(", ")}.`);
    await ask((options) => control.sendSignal?.(name, options));
  }

  async function endsWithin(ms: number): Promise<boolean> {
    if (outcome?.kind !== "disconnected" && (await exitsWithin(transport.events, ms))) return true;
    if (!control.probe) return outcome?.kind === "disconnected";
    return isOverWithin(outcome ? ms : 0, isFinished, SIZE_MS);
  }

  /** Returns false if the command had already ended, which also makes the provider refuse. */
  async function send(name: NodeJS.Signals): Promise<boolean> {
    try {
      await signal(name);
      return true;
    } catch (error) {
      if (await isFinished().catch(() => false)) return false;
      throw error;
    }
  }

  async function stop(request: StopRequest): Promise<StopReport> {
    if (!control.sendSignal) return transport.stop(request);
    if (outcome && outcome.kind !== "disconnected") return NOTHING_TO_STOP;
    const first = supports(request.signal) ? request.signal : "SIGTERM";
    const result = await stopSequence({ send, endsWithin }, { ...request, signal: first });
    if (result === "absent") return NOTHING_TO_STOP;
    if (result === "survived") throw new Error("the remote command is still running after SIGKILL");
    await transport.stop({ signal: "SIGKILL", graceMs: 0, daemons: false });
    return STOPPED;
  }

  return {
    ...transport,
    ...UNSEEN,
    events: latch.events,
    signal,
    stop,
    dispose() {
      transport
        .stop({ signal: "SIGKILL", graceMs: 0, daemons: false })
        .catch((error) => logError("transport", error))
        .finally(() => transport.dispose());
      releaseControl(control, logError);
    },
  };
}
