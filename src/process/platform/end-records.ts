import { lstat, readFile, readlink, stat, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, unlessGone } from "../../streams/errors.ts";
import type { KillReason, Outcome } from "../execution.ts";
import type { EndRecord } from "./platform.ts";
import type { EndRecords } from "./system.ts";

const BY_SESSION = " in session ";
/** Another session hears these as "killed by another session". */
const ASKED_FOR: readonly KillReason[] = [
  "killed by agent",
  "killed by user",
  "killed on match",
  "killed by another session",
];
/** A command's last output can pass the log limit just after its exit. A later reason only concerns its leftovers. */
const LAST_OUTPUT_MS = 1000;

/** How a system keeps a short text under a path. */
interface ValueStore {
  read(path: string): Promise<{ value: string; at: number } | undefined>;
  /** Rejects with EEXIST if the path has a value already. */
  create(path: string, value: string): Promise<void>;
}

/** A reason outranks the code that it causes. */
async function read(store: ValueStore, folder: string, sessionId: string): Promise<EndRecord | undefined> {
  const code = await store.read(join(folder, "code"));
  const kill = await store.read(join(folder, "reason"));
  if (!kill || (code && kill.at - code.at > LAST_OUTPUT_MS)) {
    if (!code) return undefined;
    const isCode = /^\d+$/.test(code.value);
    return { outcome: isCode ? { kind: "exited", code: Number(code.value) } : { kind: "unknown" }, at: code.at };
  }
  const [reason, killer = sessionId] = kill.value.split(BY_SESSION);
  const outcome: Outcome =
    killer === sessionId || sessionId === ""
      ? { kind: "killed", reason: reason as KillReason }
      : { kind: "killed", reason: "killed by another session", detail: kill.value.replace(/^killed /, "") };
  return { outcome, at: kill.at };
}

/** Two values in the task's folder, `code` and `reason`, which its wrapper also writes. */
function endRecordsIn(store: ValueStore): EndRecords {
  async function write(path: string, value: string): Promise<void> {
    await store.create(path, value).catch((error) => codeOf(error) === "EEXIST" || unlessGone(error));
  }
  return {
    read: (folder, sessionId) => read(store, folder, sessionId),
    writeCode: (folder, code) => write(join(folder, "code"), String(code)),
    async writeKill(folder, reason, sessionId) {
      if (await store.read(join(folder, "code"))) return;
      const isBySession = ASKED_FOR.includes(reason) && sessionId !== "";
      await write(join(folder, "reason"), isBySession ? reason + BY_SESSION + sessionId : reason);
    },
  };
}

/** Each value is the target of a symbolic link. */
export const linkedEndRecords: EndRecords = endRecordsIn({
  async read(path) {
    const value = await readlink(path).catch(unlessGone);
    return value === undefined ? undefined : { value, at: (await lstat(path)).mtimeMs };
  },
  create: (path, value) => symlink(value, path),
});

/** Each value is a file of one line, since most users of Windows may not make symbolic links. */
export const writtenEndRecords: EndRecords = endRecordsIn({
  async read(path) {
    const text = await readFile(path, "utf8").catch(unlessGone);
    // Without its newline, it is still being written.
    return text?.endsWith("\n") ? { value: text.trimEnd(), at: (await stat(path)).mtimeMs } : undefined;
  },
  create: (path, value) => writeFile(path, `${value}\n`, { flag: "wx" }),
});
