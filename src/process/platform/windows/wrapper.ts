import { Writable } from "node:stream";
import { filter, firstValueFrom, type Observable, takeWhile, tap } from "rxjs";
import { guarded } from "../../../streams/guarded.ts";
import { marker } from "../../../streams/log/markers.ts";
import { EventReplay } from "../../event-replay.ts";
import { notStarted } from "../../execution.ts";
import { processWide } from "../../process-wide.ts";
import type { Launch, Wrapper } from "../system.ts";
import { ANNOUNCE_SESSION } from "./bash-session.ts";
import { type CommandState, killCommand } from "./command-state.ts";
import { Supervisor } from "./supervisor/connection.ts";
import type { Job, Order, SupervisorReport } from "./supervisor/protocol.ts";

/** A wrapper whose command dies with Pi. */
export interface AttachedWrapper extends Wrapper {
  state(): CommandState;
  /** The supervisor forgets the command. */
  release(): void;
}

const shared = processWide("windows-supervisor/1", (): { supervisor?: Promise<Supervisor> } => ({}));

/** The one supervisor of this Pi. It is started when it is first needed, and again if it has died. */
async function sharedSupervisor(): Promise<Supervisor> {
  const earlier = shared.supervisor;
  const supervisor = await earlier?.catch(() => undefined);
  if (supervisor && !supervisor.hasExited) return supervisor;
  if (!shared.supervisor || shared.supervisor === earlier) shared.supervisor = Supervisor.start(["pi-bg-supervisor"]);
  return shared.supervisor;
}

function jobOf(launch: Launch): Job {
  const { argv, env, firstInput, cwd, input, isForeground, isService, log, logLimitBytes, detach } = launch;
  return {
    ...{ argv, env, firstInput, cwd, isForeground, isService, logLimitBytes },
    hasInput: input === "pipe" && !detach,
    announcesSession: argv.some((argument) => argument.startsWith(ANNOUNCE_SESSION)),
    logPath: log.path,
    exitMarker: launch.mayRunAgain ? undefined : marker("EXIT", log.nonce),
    rollState: launch.rollState,
    detach: detach && { folder: detach.folder, timeoutSeconds: detach.timeoutSeconds },
  };
}

/** Passes the command's events on to `replay`, and completes it with the reports. */
function relay(reports: Observable<SupervisorReport>, replay: EventReplay, { logError }: Launch): void {
  const next = (report: SupervisorReport): void => {
    if (report.type === "unlogged") replay.next({ type: "unlogged", bytes: Buffer.from(report.bytes, "base64") });
    else if (report.type === "exit" || report.type === "limit" || report.type === "closed") replay.next(report);
  };
  guarded(reports.pipe(tap({ next, finalize: () => replay.complete() })), "supervisor", logError);
}

/** Resolves once the command runs. */
async function run(supervisor: Supervisor, launch: Launch): Promise<CommandState> {
  const { nonce } = launch.log;
  const answer = firstValueFrom(supervisor.reports(nonce), { defaultValue: undefined });
  supervisor.send({ nonce, type: "run", job: jobOf(launch) });
  const report = await answer;
  if (report?.type === "state") return report.state;
  throw notStarted(report?.type === "notStarted" ? report.cause : "its supervisor ended");
}

/** A write is over once the command's pipe has taken it, so the backlog is true. */
function inputThrough(send: (order: Order) => void, reports: Observable<SupervisorReport>): Writable {
  const answers = reports.pipe(filter((report) => report.type === "inputTaken"));
  return new Writable({
    write(bytes: Buffer, _encoding, done) {
      void firstValueFrom(answers, { defaultValue: undefined }).then(
        (answer) => done(answer?.isOpen ? null : new Error("stdin is closed")),
        done,
      );
      send({ type: "input", bytes: bytes.toString("base64") });
    },
    final(done) {
      send({ type: "endInput" });
      done();
    },
  });
}

/** The command starts at once, as the supervisor guards it from its first moment. */
export async function startAttached(launch: Launch): Promise<AttachedWrapper> {
  const { nonce } = launch.log;
  const supervisor = await sharedSupervisor();
  const send = (order: Order): void => supervisor.send({ nonce, ...order });
  const reports = supervisor
    .reports(nonce)
    .pipe(takeWhile(({ type }) => type !== "closed" && type !== "notStarted", true));
  const replay = new EventReplay();
  let latest: CommandState | undefined;
  const keepState = (report: SupervisorReport): void => {
    if (report.type === "state") latest = report.state;
  };
  relay(reports.pipe(tap(keepState)), replay, launch);
  const first = await run(supervisor, launch);
  // A supervisor's shells end with it.
  const state = (): CommandState => ({
    ...(latest ?? first),
    ...(supervisor.hasExited && { hasExited: true, isOutputOpen: false }),
  });
  return {
    pid: first.pid,
    stdin: launch.input === "pipe" ? inputThrough(send, reports) : undefined,
    events: replay.events,
    state,
    hasExited: () => state().hasExited,
    async run() {},
    abandon: () => void killCommand(state()).catch((error) => launch.logError("supervisor", error)),
    release: () => send({ type: "release" }),
  };
}

/** A supervisor for this command alone, which outlives Pi. */
export async function startDetached(launch: Launch): Promise<Wrapper> {
  const supervisor = await Supervisor.start(["pi-bg-detached", ...(launch.taskId ? [launch.taskId] : [])]);
  const replay = new EventReplay();
  relay(supervisor.reports(launch.log.nonce), replay, launch);
  return {
    pid: supervisor.pid,
    stdin: undefined,
    events: replay.events,
    hasExited: () => supervisor.hasExited,
    async run() {
      await run(supervisor, launch);
      supervisor.dismiss();
    },
    abandon: () => supervisor.kill(),
  };
}
