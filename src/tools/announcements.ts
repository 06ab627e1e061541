import { filter, map, type Observable } from "rxjs";
import type { Session } from "../streams/task/session.ts";
import type { TaskAnnouncement } from "../streams/task-announcement.ts";

/** A session's task events as the plain data that other extensions get. */
export function announcements(session: Session): Observable<TaskAnnouncement> {
  return session.events.pipe(
    map((event): TaskAnnouncement | undefined => {
      if (event.type === "changed") return undefined;
      const { id, name, spec, location, log, status } = event.task;
      const { state } = status;
      return {
        type: event.type,
        sessionId: session.id,
        taskId: id,
        command: spec.command,
        cwd: spec.cwd,
        logPath: log.path,
        nonce: log.nonce,
        state: state.kind,
        ...(name && { name }),
        ...(location && { location }),
        ...(state.kind === "exited" && { exitCode: state.code }),
        ...(state.kind === "killed" && { reason: state.reason }),
        ...(status.leftovers && { leftProcesses: true }),
        ...(event.type === "matched" && { lines: [...event.matches.lines], matches: event.matches.count }),
      };
    }),
    filter((announcement) => announcement !== undefined),
  );
}
