// The journal's lines, and where they are kept. docs/formats.md describes the format.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { boolean, enums, type Infer, is, literal, number, optional, string, type, union } from "superstruct";
import { unlessGone } from "../../../streams/errors.ts";
import { Count, Nonce, Pid, PoolId, StoredSpec, TaskId } from "../records.ts";

export const JOURNAL_VERSION = 1;
export const JOURNAL_FILE = "journal.jsonl";
export const SERVICES_FOLDER = "_services";
export const KILLS_FOLDER = "_kills";
export const REMEMBERED_MS = 30 * 24 * 3600 * 1000;

const Identity = type({ pid: Pid, start: string() });
const common = { version: literal(JOURNAL_VERSION), id: TaskId, at: Count };

/** A task was listed. A task that had to wait gets a second one when its command starts. */
const Start = type({
  ...common,
  type: literal("start"),
  startedAt: Count,
  /** The Pi that looks after it. */
  owner: Identity,
  project: string(),
  nonce: Nonce,
  /** Relative to the state folder, with `/` between the names. */
  log: string(),
  spec: StoredSpec,
  startedBy: enums(["model", "user"]),
  graceMs: number(),
  isWaiting: optional(boolean()),
  location: optional(string()),
  poolId: optional(PoolId),
  assignedPort: optional(Count),
});

const Outcome = union([
  type({ kind: literal("exited"), code: number(), hiddenCode: optional(number()) }),
  type({ kind: literal("killed"), reason: string(), detail: optional(string()) }),
  type({ kind: enums(["unknown", "disconnected"]), detail: optional(string()) }),
]);
const End = type({
  ...common,
  type: literal("end"),
  outcome: Outcome,
  hasLeftovers: optional(boolean()),
  restarts: optional(Count),
  hasGivenUp: optional(boolean()),
  wasSentSigkill: optional(boolean()),
});
const Process = type({ ...common, type: literal("process"), process: Identity });
const Told = type({ ...common, type: literal("told") });
const Entry = union([Start, End, Process, Told]);

export type StartEntry = Infer<typeof Start>;
export type Entry = Infer<typeof Entry>;

/** All that a journal says of one task. */
export interface TaskEntries {
  readonly start: StartEntry;
  readonly process?: Infer<typeof Process>;
  readonly end?: Infer<typeof End>;
  readonly told?: Infer<typeof Told>;
}

export function parsed(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** The entries in a file's text. A line that is torn, damaged or of another version is skipped. */
export const entriesIn = (bytes: Uint8Array | undefined): Entry[] =>
  new TextDecoder()
    .decode(bytes)
    .split("\n")
    .map(parsed)
    .filter((entry) => is(entry, Entry));

export const readEntries = async (path: string): Promise<Entry[]> => entriesIn(await readFile(path).catch(unlessGone));

/** The tasks in the journal of the session in `folder`, oldest first. Of each kind of entry, the last one counts. */
export async function readJournal(folder: string): Promise<TaskEntries[]> {
  const tasks = new Map<string, TaskEntries>();
  for (const entry of await readEntries(join(folder, JOURNAL_FILE))) {
    const known = tasks.get(entry.id);
    if (entry.type === "start") tasks.set(entry.id, { start: entry });
    else if (known) tasks.set(entry.id, { ...known, [entry.type]: entry });
  }
  return [...tasks.values()];
}
