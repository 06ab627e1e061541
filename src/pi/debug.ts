import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { Debug } from "../engine/context.ts";
import { makePrivateFolder, stateRoot } from "../engine/store/folders.ts";
import { codeOf, isGone, type LogError, messageOf } from "../streams/errors.ts";

export const debugLogPath = (): string => join(stateRoot(), "debug.log");

/** Appends a JSON line to the debug log, if `PI_BG_BASH_DEBUG` is 1 at this moment. */
export const debug: Debug = (event, fields) => {
  if (process.env.PI_BG_BASH_DEBUG !== "1") return;
  try {
    makePrivateFolder(stateRoot());
    const line = JSON.stringify({ t: new Date().toISOString(), event, ...fields });
    appendFileSync(debugLogPath(), `${line}\n`, { mode: 0o600 });
  } catch {
    // There is nowhere left to report it.
  }
};

export const logError: LogError = (where, error) => {
  if (isGone(error)) return;
  debug("error", { where, error: messageOf(error), code: codeOf(error), stack: (error as Error | undefined)?.stack });
};
