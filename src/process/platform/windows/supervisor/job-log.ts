import { closeSync, fstatSync, openSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { type LogWriter, logWriter } from "../../../executions/log-writer.ts";
import type { Job, SupervisorReport } from "./protocol.ts";

/** A foreground command's log is renamed when it is promoted, and the supervisor is not told. */
function promotedPath(fd: number, firstPath: string): string | undefined {
  const { ino } = fstatSync(fd, { bigint: true });
  const folder = dirname(firstPath);
  return readdirSync(folder)
    .filter((name) => /^bg-\d+\.log$/.test(name))
    .map((name) => join(folder, name))
    .find((path) => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino === ino);
}

/** Opens a job's log, which Pi has created. */
export function openLog(job: Job, report: (report: SupervisorReport) => void): LogWriter {
  let fd: number | undefined = openSync(job.logPath, "a");
  let path = job.isForeground ? undefined : job.logPath;
  const listedPath = (): string | undefined => (path ??= promotedPath(fd as number, job.logPath));
  const writer = logWriter(
    { ...job, log: { fd, listedPath } },
    {
      next: (event) =>
        report(event.type === "unlogged" ? { ...event, bytes: Buffer.from(event.bytes).toString("base64") } : event),
    },
  );
  return {
    ...writer,
    close() {
      writer.close();
      if (fd !== undefined) closeSync(fd);
      fd = undefined;
    },
  };
}
