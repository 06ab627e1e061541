/** The engine's facade: all that the tools, the views, the wording and `pi-bg` know of tasks and processes. */

export { commandEnvironment } from "../process/command.ts";
export { LAUNCHER_ERROR, signalName } from "../process/execution.ts";
export { runUnlogged } from "../process/executions/unlogged.ts";
export { MAX_INPUT_BYTES } from "../process/keys.ts";
export type { Plan } from "../process/platform/platform.ts";
export { processWide } from "../process/process-wide.ts";
export type { Providers } from "../process/providers.ts";
export { routeOf, withPrelude } from "../process/routing.ts";
export { type Screen, SHARED_MODES } from "../process/screen.ts";
export { type Batch, isSummaryKind, type News, type ReadyNotice, type SummaryKind } from "./attention/news.ts";
export type { EngineEvent } from "./context.ts";
export { Engine } from "./engine.ts";
export { type Handover, isKeepable } from "./handover.ts";
export { Observer } from "./observer.ts";
export { SERVER_WAIT_MS } from "./policies/readiness.ts";
export { aborts } from "./probes/await-task.ts";
export { parseEndpoint } from "./probes/endpoint.ts";
export { asksForSecret, asksQuestion } from "./probes/question.ts";
export { isInLog } from "./probes/text.ts";
export { liveTimes } from "./reading/live-times.ts";
export { foldedMatches, matcherFor } from "./reading/matches.ts";
export { countThatFit, digestOf, firstLinesOf, lastLinesOf, type Period, periodSince } from "./reading/timed.ts";
export { inStartOrder, needsOf, serviceNamed } from "./stack/order.ts";
export { parseProcfile } from "./stack/procfile.ts";
export { snapshot } from "./stack/snapshot.ts";
export type { Stack } from "./stack/stack.ts";
export { runsAmong } from "./stack/stacks.ts";
export { readTextFile } from "./stack/text-file.ts";
export { checkName, RESERVED_NAMES } from "./starting/admission.ts";
export { type Call, LONG_CALL_MS, type Promoter } from "./starting/calls.ts";
export type { ForegroundRun } from "./starting/foreground.ts";
export { type Declaration, invalidStack, requestFor, type StartRequest } from "./starting/request.ts";
export type { Restart } from "./starting/restart.ts";
export type { Kills } from "./stopping/kill-all.ts";
export { KILL_SIGNALS, type KillResult, type KillSignal } from "./stopping/stop.ts";
export type { Service } from "./store/journal/services.ts";
export type { StoredStanding } from "./store/journal/standing-file.ts";
export { LOG_FOLDER_ERROR } from "./store/log-folder.ts";
export { outsideFile } from "./store/outside-file.ts";
export { isPoolId, numberOf } from "./store/records.ts";
export type { NotReady } from "./task/events.ts";
export type { TaskFacts } from "./task/facts.ts";
export {
  awaitedPattern,
  becomesReady,
  checkedPattern,
  isDeclaredService,
  isInteractive,
  mayReload,
  type Pattern,
  resultSize,
  type TaskSpec,
  type Watch,
} from "./task/spec.ts";
export type { Status } from "./task/state.ts";
export type { Dependency, Task } from "./task/task.ts";
export { measureUsage } from "./task/usage.ts";
