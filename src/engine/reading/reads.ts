import type { Cursor } from "../../streams/log/page.ts";
import type { Round } from "../../streams/rounds/open-round.ts";
import { type Bookmark, bookmarkOf } from "../attention/bookmarks.ts";
import type { EngineContext } from "../context.ts";
import type { Watch } from "../task/spec.ts";
import { isSameFailure } from "../task/standing.ts";
import type { Task } from "../task/task.ts";

/** What the model has read of each task, watches in it, and has been shown in results. */
export class Reads {
  readonly #context: EngineContext;

  constructor(context: EngineContext) {
    this.#context = context;
  }

  bookmark(task: Task): Bookmark {
    return bookmarkOf(this.#context.attention.state, task);
  }

  /** Where the next read begins. If the log was truncated since the last one, that is its start again. */
  async position(task: Task): Promise<Bookmark> {
    const { cursor, fingerprint } = this.bookmark(task);
    if (cursor.offset > 0) {
      const { size } = await task.log.extent();
      const now = fingerprint && size >= cursor.offset && (await task.log.fingerprint(cursor.offset));
      this.#context.attention.dispatch({ type: "truncated", task, logSize: now && now !== fingerprint ? 0 : size });
    }
    return this.bookmark(task);
  }

  /** The model has read up to `cursor`. `isPartial`: it was not shown all of that. */
  async markRead(task: Task, cursor: Cursor, isPartial = false): Promise<void> {
    // A log with no writer cannot grow back after a truncation, so its size alone shows one.
    const fingerprint =
      task.state.isLogOpen && cursor.offset > 0 ? await task.log.fingerprint(cursor.offset) : undefined;
    this.#context.attention.dispatch({ type: "read", task, cursor, fingerprint, isPartial });
  }

  /** The earlier round in which the model has seen this very failure, if it has. */
  knownFailure(task: Task, round: Round): Round | undefined {
    const { knownRound } = this.bookmark(task);
    return isSameFailure(round, knownRound) ? knownRound : undefined;
  }

  /** A result has told the model of a task's end, an outage, its idling or a round, so no notice does. */
  markShown(task: Task, shown: "end" | "outage" | "idling" | Round): void {
    const { attention, clock } = this.#context;
    if (shown === "end") attention.dispatch({ type: "endShown", task, at: clock.now() });
    else if (shown === "outage") attention.dispatch({ type: "outageShown", task });
    else if (shown === "idling") attention.dispatch({ type: "idlingShown", task });
    else attention.dispatch({ type: "roundShown", task, round: shown });
  }

  /** Replaces or clears a task's watch. */
  async watch(task: Task, watch: Watch | undefined): Promise<void> {
    const extent = await task.log.extent().catch(() => undefined);
    this.#context.attention.dispatch({ type: "watchSet", task, watch, logSize: extent?.size ?? 0 });
  }
}
