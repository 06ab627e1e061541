/** The engine's facade: all that the tools, the views and the wording know of tasks and processes. */
export { commandEnvironment, MAX_COMMAND_BYTES } from "../process/command.ts";
export { type Input, LAUNCHER_ERROR, signalName } from "../process/execution.ts";
export { encodeKeys, MAX_INPUT_BYTES } from "../process/keys.ts";
export { currentPlatform } from "../process/platform/index.ts";
export { locationOf, type Plan } from "../process/platform/platform.ts";
export { withPrelude } from "../process/provider-shells.ts";
export type { Providers } from "../process/providers.ts";
export { routeOf } from "../process/routing.ts";
export { type Screen, SHARED_MODES } from "../process/screen.ts";
export {
  type Attention,
  type AttentionEvent,
  hasWakingNotice,
  isComposing,
  readyNotices,
} from "./attention/attention.ts";
export { placeOf } from "./attention/changes.ts";
export {
  type Batch,
  isSummaryKind,
  type News,
  type ReadyNotice,
  type SummaryKind,
} from "./attention/news.ts";
export { mention } from "./context.ts";
export { Engine, type Planner, type Starting, type StartOptions } from "./engine.ts";
export { type Handover, isKeepable } from "./handover.ts";
export { endNews } from "./policies/end-notice.ts";
export { SERVER_WAIT_MS } from "./policies/readiness.ts";
export { aborts, awaitTask, sign } from "./probes/await-task.ts";
export type { Dependency } from "./probes/dependencies.ts";
export { httpStatus, parseEndpoint } from "./probes/endpoint.ts";
export { portOpens } from "./probes/port.ts";
export { asksForSecret, asksQuestion, questionAsked, unfinishedLine } from "./probes/question.ts";
export { outputSettles } from "./probes/settled.ts";
export { echoEnd, isInLog, textAppears } from "./probes/text.ts";
export { firstVerdict, type VerdictSign, verdictKnown } from "./probes/verdict.ts";
export { matcherFor } from "./reading/matches.ts";
export {
  countLogLines,
  digestOf,
  linesBetween,
  offsetOfLine,
  readNewest,
  readOldest,
  readTail,
} from "./reading/reading.ts";
export { markRead, readPosition } from "./reading/unread.ts";
export { type Call, LONG_CALL_MS, type Promoter } from "./starting/calls.ts";
export { foregroundChunks, foregroundOutput } from "./starting/foreground-output.ts";
export { KILL_SIGNALS, type KillResult, type KillSignal, killTask } from "./stopping/kill.ts";
export { detachedHere, isNamed, isOfProject, servicesHere } from "./store/journal/folder.ts";
export { obeyKillRequests } from "./store/journal/kill-requests.ts";
export { Observer, type Sighting } from "./store/journal/observer.ts";
export { taskFromEntry } from "./store/journal/recall.ts";
export { inStartOrder, type Service, serviceNamed } from "./store/journal/services.ts";
export { keepJournal } from "./store/journal/writer.ts";
export { LOG_FOLDER_ERROR } from "./store/log-folder.ts";
export type { PoolEntry } from "./store/pool.ts";
export { isPoolId } from "./store/records.ts";
export type { TaskLog } from "./store/task-log.ts";
export type { EngineEvent } from "./supervision.ts";
export { checkSuspended, findPorts } from "./task/inspect.ts";
export {
  awaitedPattern,
  becomesReady,
  isService,
  type Pattern,
  resultSize,
  type TaskSpec,
  type Watch,
} from "./task/spec.ts";
export {
  hasEnded,
  hasExited,
  hasFailed,
  hasLeftovers,
  isAlive,
  isDisconnected,
  isSuspended,
  killReasonOf,
  type Status,
  statusOf,
  stopOf,
  type TaskState,
  wasKilledOnRequest,
} from "./task/state.ts";
export { isUsersTask, type Task } from "./task/task.ts";
