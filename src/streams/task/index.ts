/** The engine's facade: all that the tools, the views and the wording know of tasks and processes. */
export { commandEnvironment, MAX_COMMAND_BYTES } from "../../process/command.ts";
export { type Input, LAUNCHER_ERROR, signalName } from "../../process/execution.ts";
export { encodeKeys, MAX_INPUT_BYTES } from "../../process/keys.ts";
export { currentPlatform } from "../../process/platform/index.ts";
export { locationOf, type Plan } from "../../process/platform/platform.ts";
export { withPrelude } from "../../process/provider-shells.ts";
export type { Providers } from "../../process/providers.ts";
export { routeOf } from "../../process/routing.ts";
export { type Screen, SHARED_MODES } from "../../process/screen.ts";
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
export { type Call, LONG_CALL_MS, type Promoter } from "./calls.ts";
export { mention } from "./context.ts";
export { Engine, type Planner, type Starting, type StartOptions } from "./engine.ts";
export { foregroundChunks, foregroundOutput } from "./foreground-output.ts";
export { type Handover, isKeepable } from "./handover.ts";
export { checkSuspended, findPorts } from "./inspect.ts";
export { detachedHere, isNamed, isOfProject, servicesHere } from "./journal/folder.ts";
export { obeyKillRequests } from "./journal/kill-requests.ts";
export { Observer, type Sighting } from "./journal/observer.ts";
export { taskFromEntry } from "./journal/recall.ts";
export { inStartOrder, type Service, serviceNamed } from "./journal/services.ts";
export { keepJournal } from "./journal/writer.ts";
export { KILL_SIGNALS, type KillResult, type KillSignal, killTask } from "./kill.ts";
export { matcherFor } from "./matches.ts";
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
export { countLogLines, digestOf, linesBetween, offsetOfLine, readNewest, readOldest, readTail } from "./reading.ts";
export {
  awaitedPattern,
  becomesReady,
  isService,
  type Pattern,
  resultSize,
  type TaskSpec,
  type Watch,
} from "./spec.ts";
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
} from "./state.ts";
export { LOG_FOLDER_ERROR } from "./store/log-folder.ts";
export type { PoolEntry } from "./store/pool.ts";
export { isPoolId } from "./store/records.ts";
export type { TaskLog } from "./store/task-log.ts";
export type { EngineEvent } from "./supervision.ts";
export { isUsersTask, type Task } from "./task.ts";
export { markRead, readPosition } from "./unread.ts";
