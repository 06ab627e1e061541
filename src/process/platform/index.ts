import { existsSync } from "node:fs";
import type { LogError } from "../../streams/errors.ts";
import { followDetached, processExists } from "../executions/detached.ts";
import { launch } from "../executions/launch.ts";
import { darwin } from "./darwin/index.ts";
import { linux } from "./linux/index.ts";
import type { Platform } from "./platform.ts";
import type { System } from "./system.ts";
import { windows } from "./windows/index.ts";

/** A Unix with no procfs is taken to have `ps` and `lsof`, as macOS does. */
const SYSTEMS: Partial<Record<NodeJS.Platform, () => System>> = {
  linux: () => (existsSync("/proc/self/stat") ? linux() : darwin()),
  darwin,
  win32: windows,
};

export function currentPlatform(logError: LogError): Platform {
  const system = (SYSTEMS[process.platform] ?? darwin)();
  return {
    ...system,
    launch: (request) => launch(system, request, logError),
    followDetached: (handle) => followDetached(system, handle, logError),
    processExists: (identity) => processExists(system, identity),
    readEndRecord: system.endRecords.read,
  };
}
