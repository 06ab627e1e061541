import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { type Static, type TSchema, Type } from "typebox";
import { Value } from "typebox/value";
import { messageOf, unlessGone } from "../../errors.ts";
import { FOLLOW_SUFFIX, POOL_FOLDER, writeAtomically } from "../../log/storage.ts";

export const FORMAT_VERSION = 1;
const POOL_ID = "^pool-[0-9a-f]{8}$";
const TASK_ID = "^bg-[0-9]+$";
const Count = Type.Integer({ minimum: 0 });
const Seconds = Type.Number({ exclusiveMinimum: 0 });

/** What any Pi needs in order to follow a detached task. Written once, and never with the environment. */
const TaskRecord = Type.Object({
  version: Type.Literal(FORMAT_VERSION),
  poolId: Type.String({ pattern: POOL_ID }),
  sessionId: Type.String({ minLength: 1 }),
  taskId: Type.String({ pattern: TASK_ID }),
  nonce: Type.String({ pattern: "^[0-9a-f]{16}$" }),
  pid: Type.Integer({ minimum: 2 }),
  processStart: Type.String(),
  startedAt: Count,
  graceMs: Type.Number({ minimum: 0 }),
  logLimitBytes: Type.Optional(Count),
  spec: Type.Object({
    command: Type.String(),
    cwd: Type.String(),
    name: Type.Optional(Type.String({ maxLength: 64, pattern: "^[^\\x00-\\x1f\\x7f-\\x9f]*$" })),
    timeout: Type.Optional(Seconds),
    waitFor: Type.Optional(Type.String()),
    waitForRegex: Type.Optional(Type.String()),
    server: Type.Optional(Type.Boolean()),
    ready: Type.Optional(Type.String()),
    after: Type.Optional(Type.Array(Type.String())),
  }),
});
export type TaskRecord = Static<typeof TaskRecord>;

/** One session's bookmark in a detached task. Only that session writes it, so Pis never race for a file. */
const FollowRecord = Type.Object({
  version: Type.Literal(FORMAT_VERSION),
  poolId: Type.String({ pattern: POOL_ID }),
  bookmark: Type.Object({
    cursor: Type.Object({ offset: Count, skip: Count }),
    fingerprint: Type.Optional(Type.String()),
    watch: Type.Optional(
      Type.Object({
        text: Type.Optional(Type.String()),
        regex: Type.Optional(Type.String()),
        context: Type.Optional(Count),
        repeat: Type.Optional(Type.Boolean()),
        killOnMatch: Type.Optional(Type.Boolean()),
        every: Type.Optional(Type.Number({ minimum: 5 })),
        mute: Type.Optional(Type.Boolean()),
      }),
    ),
    watchFrom: Type.Optional(Count),
    watchSpent: Type.Optional(Type.Boolean()),
    toldAt: Type.Optional(Count),
    startedBy: Type.Optional(Type.Literal("user")),
  }),
});
export type FollowRecord = Static<typeof FollowRecord>;

export const isPoolId = (id: string): boolean => new RegExp(POOL_ID).test(id);
export const poolFolder = (root: string, poolId: string): string => join(root, POOL_FOLDER, poolId);
export const recordPath = (root: string, poolId: string): string => join(poolFolder(root, poolId), "record.json");

/** `undefined` if there is no such file. Throws, naming the file, if it is damaged or from a newer release. */
async function readRecord<T extends TSchema>(path: string, schema: T): Promise<Static<T> | undefined> {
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
  if (Value.Check(schema, record)) return record;
  const [fault] = Value.Errors(schema, record);
  throw new Error(`${path} is damaged (${fault?.instancePath || "it"} ${fault?.message})`);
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

const namesIn = async (folder: string): Promise<string[]> => (await readdir(folder).catch(unlessGone)) ?? [];

export const poolIds = async (root: string): Promise<string[]> =>
  (await namesIn(join(root, POOL_FOLDER))).filter(isPoolId);

/** The ids of the detached tasks that a session follows, oldest first. */
export async function followedIds(folder: string): Promise<string[]> {
  return (await namesIn(folder))
    .flatMap((name) => (name.endsWith(FOLLOW_SUFFIX) ? name.slice(0, -FOLLOW_SUFFIX.length) : []))
    .filter((id) => new RegExp(TASK_ID).test(id))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}
