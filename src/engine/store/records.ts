import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  array,
  boolean,
  enums,
  type Infer,
  integer,
  literal,
  min,
  nonempty,
  number,
  optional,
  pattern,
  type Struct,
  string,
  type,
  validate,
} from "superstruct";
import { messageOf, unlessGone } from "../../streams/errors.ts";
import type { TaskSpec } from "../task/spec.ts";
import { FOLLOW_SUFFIX, POOL_FOLDER, sessionFolder, writeAtomically } from "./folders.ts";

// Not typebox: that comes with Pi, and `pi-bg` reads these files without Pi.

export const FORMAT_VERSION = 1;
const POOL_ID = /^pool-[0-9a-f]{8}$/;
const TASK_ID = /^bg-[0-9]+$/;
export const PoolId = pattern(string(), POOL_ID);
export const TaskId = pattern(string(), TASK_ID);
export const Nonce = pattern(string(), /^[0-9a-f]{16}$/);
export const Pid = min(integer(), 1);
export const Count = min(integer(), 0);

/** How a task was asked to run. */
export const StoredSpec = type({
  command: string(),
  cwd: string(),
  name: optional(pattern(string(), /^\P{Cc}{0,64}$/u)),
  timeout: optional(min(number(), 0, { exclusive: true })),
  waitFor: optional(string()),
  waitForRegex: optional(string()),
  server: optional(boolean()),
  ready: optional(string()),
  watcher: optional(boolean()),
  after: optional(array(string())),
  stdin: optional(enums(["pipe", "pty"])),
  detach: optional(boolean()),
  respawn: optional(boolean()),
  service: optional(boolean()),
  ownPort: optional(boolean()),
  envFile: optional(string()),
});

/** Without the options that are empty, which some models fill in. */
export const storedSpec = ({ isForUser: _isForUser, ...spec }: TaskSpec): Infer<typeof StoredSpec> => ({
  ...Object.fromEntries(Object.entries(spec).filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value))),
  command: spec.command,
  cwd: spec.cwd,
});

/** What any Pi needs in order to follow a detached task. Written once, and never with the environment. */
const TaskRecord = type({
  version: literal(FORMAT_VERSION),
  poolId: PoolId,
  sessionId: nonempty(string()),
  project: optional(string()),
  taskId: TaskId,
  nonce: Nonce,
  pid: min(Pid, 2),
  processStart: string(),
  startedAt: Count,
  graceMs: min(number(), 0),
  logLimitBytes: optional(Count),
  spec: StoredSpec,
  assignedPort: optional(Count),
});
export type TaskRecord = Infer<typeof TaskRecord>;

/** The folder of the session that started the task. Release 0.1.0 ran every command there, and did not record it. */
export const projectOf = ({ project, spec }: TaskRecord): string => project ?? spec.cwd;

/** One session's bookmark in a detached task. Only that session writes it, so Pis never race for a file. */
const FollowRecord = type({
  version: literal(FORMAT_VERSION),
  poolId: PoolId,
  bookmark: type({
    cursor: type({ offset: Count, skip: Count }),
    fingerprint: optional(string()),
    watch: optional(
      type({
        text: optional(string()),
        regex: optional(string()),
        context: optional(Count),
        repeat: optional(boolean()),
        killOnMatch: optional(boolean()),
        every: optional(min(number(), 5)),
        mute: optional(boolean()),
      }),
    ),
    watchFrom: optional(Count),
    watchSpent: optional(boolean()),
    toldAt: optional(Count),
    startedBy: optional(literal("user")),
  }),
});
type FollowRecord = Infer<typeof FollowRecord>;

export const isTaskId = (id: string): boolean => TASK_ID.test(id);
export const isPoolId = (id: string): boolean => POOL_ID.test(id);
export const numberOf = (taskId: string): number => Number(taskId.slice("bg-".length));
export const poolFolder = (root: string, poolId: string): string => join(root, POOL_FOLDER, poolId);
export const logPathOf = (root: string, { sessionId, taskId }: TaskRecord): string =>
  join(sessionFolder(root, sessionId), `${taskId}.log`);
export const recordPath = (root: string, poolId: string): string => join(poolFolder(root, poolId), "record.json");

/** `undefined` if there is no such file. Throws, naming the file, if it is damaged or from a newer release. */
async function readRecord<T>(path: string, schema: Struct<T>): Promise<T | undefined> {
  let record: { version?: unknown } | null;
  try {
    const bytes = await readFile(path).catch(unlessGone);
    if (!bytes) return undefined;
    record = JSON.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    throw new Error(`${path} is damaged (${messageOf(error)})`);
  }
  if (typeof record?.version === "number" && record.version > FORMAT_VERSION) {
    throw new Error(`${path} is from a newer pi-bg-streams (format ${record.version})`);
  }
  const [fault, valid] = validate(record, schema);
  if (fault) throw new Error(`${path} is damaged (${fault.message})`);
  return valid;
}

export async function readTaskRecord(root: string, poolId: string): Promise<TaskRecord | undefined> {
  const record = await readRecord(recordPath(root, poolId), TaskRecord);
  if (record && record.poolId !== poolId) throw new Error(`${recordPath(root, poolId)} is damaged (its id differs)`);
  return record;
}

export const readFollowRecord = (folder: string, taskId: string): Promise<FollowRecord | undefined> =>
  readRecord(join(folder, taskId + FOLLOW_SUFFIX), FollowRecord);

export const writeTaskRecord = (root: string, record: TaskRecord): void =>
  writeAtomically(recordPath(root, record.poolId), `${JSON.stringify(record, null, 2)}\n`);

export const writeFollowRecord = (folder: string, taskId: string, record: FollowRecord): void =>
  writeAtomically(join(folder, taskId + FOLLOW_SUFFIX), `${JSON.stringify(record, null, 2)}\n`);

export const namesIn = async (folder: string): Promise<string[]> => (await readdir(folder).catch(unlessGone)) ?? [];

/** Every session's folder. The others start with `_`, as no session's does. */
export const sessionFolders = async (root: string): Promise<string[]> =>
  ((await readdir(root, { withFileTypes: true }).catch(unlessGone)) ?? [])
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith("_"))
    .map(({ name }) => join(root, name));

export const poolIds = async (root: string): Promise<string[]> =>
  (await namesIn(join(root, POOL_FOLDER))).filter(isPoolId);

/** The ids of the detached tasks that a session follows, oldest first. */
export async function followedIds(folder: string): Promise<string[]> {
  return (await namesIn(folder))
    .flatMap((name) => (name.endsWith(FOLLOW_SUFFIX) ? name.slice(0, -FOLLOW_SUFFIX.length) : []))
    .filter(isTaskId)
    .sort((a, b) => numberOf(a) - numberOf(b));
}
