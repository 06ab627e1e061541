/** `pi-bg-streams/streams`: logs as rxjs observables. Nothing here imports Pi. */

export { type Digest, type DigestLine, type DigestOptions, digest } from "./digest/digest.ts";
export { LogLimitError, limitSize } from "./log/limit-size.ts";
export { stripMarkers } from "./log/markers.ts";
export { type TailOptions, tailFile } from "./log/tail-file.ts";
export { type TailedFile, type TailFilesOptions, tailFiles } from "./log/tail-files.ts";
export type { Level } from "./records/level.ts";
export { type LogRecord, type RecordsOptions, records } from "./records/records.ts";
export { type Round, type RoundsOptions, rounds } from "./rounds/rounds.ts";
export type { PageLoad, VitePage } from "./rounds/vite.ts";
export type { Chunk, Gap, Line, Passage } from "./shapes.ts";
export type { TaskAnnouncement } from "./task-announcement.ts";
export type { BashArguments, TaskEvents, TaskInfo, TaskReply, TaskRequests } from "./tasks/events.ts";
export { type FollowedTask, followTasks, type PiEvents } from "./tasks/follow-tasks.ts";
export { type BurstOptions, bursts } from "./text/bursts.ts";
export { type LinesOptions, lines } from "./text/lines.ts";
export { type SanitizeOptions, sanitize } from "./text/sanitize.ts";
export { waitFor } from "./text/wait-for.ts";
