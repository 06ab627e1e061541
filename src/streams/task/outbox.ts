import { type Observable, Subject } from "rxjs";
import type { Watch } from "./spec.ts";
import type { Task } from "./task.ts";

export interface Matches {
  /** The first matching lines, each with the indented lines below it. */
  readonly lines: readonly string[];
  readonly count: number;
  /** How many of the `count` are in `lines`. */
  readonly shown: number;
  /** Raw offsets of the first match and just past the last. */
  readonly start: number;
  readonly end: number;
}

export type News =
  | { readonly kind: "ended"; readonly output: string; readonly form: "whole" | "tail" | "digest" | "unavailable" }
  | { readonly kind: "matched"; readonly watch: Watch; readonly matches: Matches }
  | { readonly kind: "watch-failed"; readonly error: string }
  | { readonly kind: "progress"; readonly newBytes: number; readonly output: string; readonly busy?: boolean }
  | { readonly kind: "prompted"; readonly prompt: string; readonly end: number }
  | { readonly kind: "reminder" };

/** Something the model has yet to be told. */
export interface Report {
  readonly task: Task;
  readonly kind: News["kind"];
  /** A held report wakes nobody. It rides along with the next request. */
  held: boolean;
  /** It happened with no Pi running. */
  away?: boolean;
  /** Absent while the log is still being read. */
  news?: News;
}

export type ReadyReport = Report & { news: News };

/** Reports that were handed to Pi as one message. */
export interface Dispatch {
  readonly id: string;
  readonly reports: readonly ReadyReport[];
}

/** A session's due reports. Each leaves exactly once, and comes back only if its message did not arrive. */
export class Outbox {
  readonly changes: Observable<void>;
  /** Handed to Pi, and not yet seen in the conversation. */
  inFlight: Dispatch[] = [];
  /** In the conversation, and not yet answered by the model. */
  unanswered: Dispatch[] = [];
  /** No wake-ups before this time. */
  pausedUntil = 0;
  readonly #changes = new Subject<void>();
  #due: Report[] = [];

  constructor() {
    this.changes = this.#changes.asObservable();
  }

  get ready(): ReadyReport[] {
    return this.#due.filter((report): report is ReadyReport => report.news !== undefined);
  }

  get hasWaking(): boolean {
    return this.ready.some(({ held }) => !held);
  }

  get isComposing(): boolean {
    return this.#due.some(({ news }) => news === undefined);
  }

  post(report: Report): void {
    this.#set([...this.#due, report]);
  }

  complete(report: Report, news: News): void {
    report.news = news;
    this.#changes.next();
  }

  /** Removes and returns the due reports that pass `test`. */
  withdraw(test: (report: Report) => boolean): Report[] {
    const withdrawn = this.#due.filter(test);
    if (withdrawn.length > 0) this.#set(this.#due.filter((report) => !withdrawn.includes(report)));
    return withdrawn;
  }

  holdAll(): void {
    for (const report of this.#due) report.held = true;
  }

  /** Puts a message's reports back, held. */
  restore({ reports }: Dispatch): void {
    this.#set([...reports.map((report) => ({ ...report, held: true })), ...this.#due]);
  }

  /** Records that a message has reached the conversation. */
  confirm(dispatch: Dispatch): void {
    this.inFlight = this.inFlight.filter((other) => other !== dispatch);
    this.unanswered.push(dispatch);
    for (const { task, news } of dispatch.reports) {
      if (news.kind === "ended") task.markTold();
      if (news.kind === "matched" && news.watch === task.bookmark.watch) {
        task.note({ watchFrom: news.matches.end, watchSpent: !news.watch.repeat });
      }
    }
  }

  #set(due: Report[]): void {
    this.#due = due;
    this.#changes.next();
  }
}
