import { EMPTY, mergeMap, Observable, of, Subject, tap } from "rxjs";
import type { Engine, EngineEvent, Task } from "../engine/index.ts";
import { guarded } from "../streams/guarded.ts";
import type { TaskAnnouncement } from "../streams/task-announcement.ts";

/** What `bg:task` and `bg:state` both say of a task. */
export function announcedFacts({ sessionId }: Engine, { facts, log }: Task): Omit<TaskAnnouncement, "type"> {
  const { id, name, spec, location, status, hasLeftovers } = facts;
  return {
    sessionId,
    taskId: id,
    command: spec.command,
    cwd: spec.cwd,
    logPath: log.path,
    nonce: log.nonce,
    state: status.kind,
    ...(name && { name }),
    ...(location && { location }),
    ...(status.kind === "exited" && { exitCode: status.code }),
    ...(status.kind === "killed" && { reason: status.reason }),
    ...(hasLeftovers && { leftProcesses: true }),
  };
}

function announcement(engine: Engine, event: Exclude<EngineEvent, { type: "changed" }>): TaskAnnouncement {
  return {
    type: event.type,
    ...announcedFacts(engine, event.task),
    ...(event.type === "matched" && { lines: [...event.matches.lines], matches: event.matches.count }),
  };
}

/** How each of a session's tasks stands now, for a subscriber that missed its events. */
export const currentAnnouncements = (engine: Engine): TaskAnnouncement[] =>
  engine.tasks.all.map((task) => announcement(engine, { type: task.facts.hasEnded ? "ended" : "started", task }));

/** A session's task events as plain data. Those that come with no subscriber, as in a `/reload`, wait for the next. */
export function announcements(engine: Engine): Observable<TaskAnnouncement> {
  const waiting: TaskAnnouncement[] = [];
  const live = new Subject<TaskAnnouncement>();
  const all = engine.events.pipe(
    mergeMap((event) => (event.type === "changed" ? EMPTY : of(announcement(engine, event)))),
    tap((data) => (live.observed ? live.next(data) : waiting.push(data))),
  );
  guarded(all, "bg:task", engine.logError);
  return new Observable((subscriber) => {
    for (const data of waiting.splice(0)) subscriber.next(data);
    return live.subscribe(subscriber);
  });
}
