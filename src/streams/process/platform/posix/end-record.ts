import { lstat, readlink, symlink } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, unlessGone } from "../../../errors.ts";
import type { KillReason, Outcome } from "../../execution.ts";
import type { EndRecord } from "../platform.ts";
import type { EndRecords } from "../system.ts";

const BY_SESSION = " in session ";
/** A command's last output can pass the log limit just after its exit. A later reason only concerns its leftovers. */
const LAST_OUTPUT_MS = 1000;

async function readLink(path: string): Promise<{ value: string; at: number } | undefined> {
  const value = await readlink(path).catch(unlessGone);
  return value === undefined ? undefined : { value, at: (await lstat(path)).mtimeMs };
}

/** A reason outranks the code that it causes. */
async function read(folder: string, sessionId: string): Promise<EndRecord | undefined> {
  const code = await readLink(join(folder, "code"));
  const kill = await readLink(join(folder, "reason"));
  if (!kill || (code && kill.at - code.at > LAST_OUTPUT_MS)) {
    if (!code) return undefined;
    const isCode = /^\d+$/.test(code.value);
    return { outcome: isCode ? { kind: "exited", code: Number(code.value) } : { kind: "unknown" }, at: code.at };
  }
  const [reason, killer = sessionId] = kill.value.split(BY_SESSION);
  const outcome: Outcome =
    killer === sessionId
      ? { kind: "killed", reason: reason as KillReason }
      : { kind: "killed", reason: "killed by another session", detail: kill.value.replace(/^killed /, "") };
  return { outcome, at: kill.at };
}

/** The first writer wins. */
async function writeLink(path: string, value: string): Promise<void> {
  await symlink(value, path).catch((error) => codeOf(error) === "EEXIST" || unlessGone(error));
}

const writeCode = (folder: string, code: number | "unknown"): Promise<void> =>
  writeLink(join(folder, "code"), String(code));

async function writeKill(folder: string, reason: KillReason, sessionId: string): Promise<void> {
  if (await readLink(join(folder, "code"))) return;
  await writeLink(join(folder, "reason"), reason.startsWith("killed") ? reason + BY_SESSION + sessionId : reason);
}

/** Two symbolic links in the task's folder, `code` and `reason`, which the wrapper also writes. */
export const endRecords: EndRecords = { read, writeCode, writeKill };
