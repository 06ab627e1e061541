import { filter, merge, type Observable, race } from "rxjs";
import type { SessionContext } from "../context.ts";
import { tellWithNextRequest } from "../context.ts";
import { endNews } from "../policies/end-notice.ts";
import { resultSize } from "../task/spec.ts";
import { hasExited } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import type { AgentEvent, Attention } from "./attention.ts";
import type { Bookmark } from "./bookmarks.ts";
import type { EndNews, ReadyNotice, SummaryKind } from "./news.ts";

const BATCH_MS = 100;
/** A digest of the largest log is ready sooner than this. */
const COMPOSING_MS = 2500;

/** What the model is due to hear, for whoever delivers it. */
export class Notices {
  /** Emits now, and whenever any of the answers below may have changed. */
  readonly changes: Observable<unknown>;
  readonly #context: SessionContext;

  constructor(context: SessionContext) {
    this.#context = context;
    this.changes = context.attention.states;
  }

  /** How the conversation stands, as `report` has told it. */
  get conversation(): Pick<Attention, "agent" | "inFlight" | "pausedUntil" | "terminating"> {
    return this.#context.attention.state;
  }

  get ready(): ReadyNotice[] {
    return this.#context.attention.state.due.filter((notice): notice is ReadyNotice => notice.news !== undefined);
  }

  get hasWaking(): boolean {
    return this.ready.some(({ held }) => !held);
  }

  /** Some due notice is still waiting for its text. */
  get isComposing(): boolean {
    return this.#context.attention.state.due.some(({ news }) => news === undefined);
  }

  report(event: AgentEvent): void {
    this.#context.attention.dispatch(event);
  }

  tellWithNextRequest(task: Task, kind: SummaryKind | "reminder"): void {
    tellWithNextRequest(this.#context, task, kind);
  }

  /** Looks at the files for each verdict that is due, so that its notice can say whether it still holds. */
  async checkVerdicts(): Promise<void> {
    await Promise.all(
      this.ready.filter(({ kind }) => kind === "verdict").map(({ task }) => this.#context.changes.look(task)),
    );
  }

  isEndDue(task: Task): boolean {
    return this.#context.attention.state.due.some((notice) => notice.task === task && notice.kind === "ended");
  }

  /** The notice of a task's end, for a result or a view that shows it instead. */
  async endOf(
    task: Task,
    settings = resultSize(this.#context.settings),
    read?: Bookmark,
  ): Promise<ReadyNotice & { news: EndNews }> {
    return { task, kind: "ended", held: false, away: false, news: await endNews(task, settings, read) };
  }

  /** Emits whenever `holds`, at a change of the notices or of a task. */
  whenever(holds: () => boolean): Observable<unknown> {
    return merge(this.changes, this.#context.events).pipe(filter(holds));
  }

  /** Emits when no other notice could join those that are ready, or after 100 ms. */
  batchComplete(): Observable<unknown> {
    const isComplete = (): boolean => {
      const inBatch = new Set(this.ready.map(({ task }) => task));
      return (
        !this.isComposing && this.#context.tasks.running.every((task) => inBatch.has(task) && !hasExited(task.state))
      );
    };
    return race(this.whenever(isComplete), this.#context.clock.after(BATCH_MS));
  }

  /** Emits when every due notice has its text. */
  composed(): Observable<unknown> {
    return race(
      this.whenever(() => !this.isComposing),
      this.#context.clock.after(COMPOSING_MS),
    );
  }
}
