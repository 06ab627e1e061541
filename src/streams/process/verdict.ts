import { lstat, readlink, symlink } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, unlessGone } from "../errors.ts";
import type { KillReason, Outcome } from "./execution.ts";

/** How a detached task ended, as recorded in the `code` and `reason` links of its folder. */
export interface Verdict {
  readonly outcome: Outcome;
  readonly at: number;
}

const BY_SESSION = " in session ";
/** The last output may cut the log just after the exit. A reason that comes later than this is about leftovers. */
const LAST_OUTPUT_MS = 1000;

async function readLink(path: string): Promise<{ value: string; at: number } | undefined> {
  const value = await readlink(path).catch(unlessGone);
  return value === undefined ? undefined : { value, at: (await lstat(path)).mtimeMs };
}

/** The verdict as `sessionId` should hear it. A reason outranks the code that it causes. */
export async function readVerdict(folder: string, sessionId: string): Promise<Verdict | undefined> {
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

export const recordCode = (folder: string, code: number | "unknown"): Promise<void> =>
  writeLink(join(folder, "code"), String(code));

export async function recordKill(folder: string, reason: KillReason, sessionId: string): Promise<void> {
  if (await readLink(join(folder, "code"))) return;
  await writeLink(join(folder, "reason"), reason.startsWith("killed") ? reason + BY_SESSION + sessionId : reason);
}
