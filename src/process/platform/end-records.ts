import { join } from "node:path";
import { codeOf, unlessGone } from "../../streams/errors.ts";
import type { KillReason, Outcome } from "../execution.ts";
import type { EndRecord } from "./platform.ts";
import type { EndRecords } from "./system.ts";

const BY_SESSION = " in session ";
/** A command's last output can pass the log limit just after its exit. A later reason only concerns its leftovers. */
const LAST_OUTPUT_MS = 1000;

/** How a system keeps a short text under a path. */
export interface ValueStore {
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
export function endRecordsIn(store: ValueStore): EndRecords {
  async function write(path: string, value: string): Promise<void> {
    await store.create(path, value).catch((error) => codeOf(error) === "EEXIST" || unlessGone(error));
  }
  return {
    read: (folder, sessionId) => read(store, folder, sessionId),
    writeCode: (folder, code) => write(join(folder, "code"), String(code)),
    async writeKill(folder, reason, sessionId) {
      if (await store.read(join(folder, "code"))) return;
      const isBySession = reason.startsWith("killed") && sessionId !== "";
      await write(join(folder, "reason"), isBySession ? reason + BY_SESSION + sessionId : reason);
    },
  };
}
