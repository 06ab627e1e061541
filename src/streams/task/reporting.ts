import {
  BehaviorSubject,
  catchError,
  concatMap,
  defer,
  distinctUntilChanged,
  distinctUntilKeyChanged,
  EMPTY,
  filter,
  finalize,
  first,
  ignoreElements,
  map,
  merge,
  type Observable,
  of,
  skip,
  switchMap,
  takeUntil,
  tap,
} from "rxjs";
import { messageOf } from "../errors.ts";
import { combineMatches } from "./matches.ts";
import type { Matches, News, Outbox, Report } from "./outbox.ts";
import { prompts } from "./prompts.ts";
import { digestOf, readTail } from "./reading.ts";
import type { TaskHost, TaskSettings, Watch } from "./spec.ts";
import { hasFailed, isRunning, type TaskStatus } from "./status.ts";
import type { Task } from "./task.ts";
import { matchBursts, progressReports } from "./watching.ts";

/** How things stood when a resumed session picked a detached task up again. */
export interface Absence {
  readonly hadEnded: boolean;
  readonly logSize: number;
}

const DELIBERATE = ["killed by agent", "killed by user", "killed by another session"];
const isDeliberateKill = ({ kill, state }: TaskStatus): boolean =>
  DELIBERATE.includes((state.kind === "killed" ? state : kill)?.reason ?? "");

/** Only a failure pays for reading the whole log. */
function endNews(task: Task, { noticeLines, noticeBytes }: TaskSettings): Observable<News> {
  const digested = digestOf(task, { maxBytes: noticeBytes, tailLines: noticeLines }).pipe(
    map(({ text, complete }): News => ({ kind: "ended", output: text, form: complete ? "whole" : "digest" })),
  );
  const tail = defer(() => readTail(task, { maxLines: noticeLines, maxBytes: noticeBytes })).pipe(
    map(({ text, skipped }): News => ({ kind: "ended", output: text, form: skipped > 0 ? "tail" : "whole" })),
  );
  return (hasFailed(task.status.state) ? digested : tail).pipe(
    catchError((error) => of<News>({ kind: "ended", output: messageOf(error), form: "unavailable" })),
  );
}

/** Turns what happens to one task into reports, and takes back those that stop being news. */
export class Reporter {
  readonly #task: Task;
  readonly #outbox: Outbox;
  readonly #host: TaskHost;
  readonly #absence: Absence | undefined;
  readonly #isMatching = new BehaviorSubject(false);

  constructor(task: Task, outbox: Outbox, host: TaskHost, absence?: Absence) {
    this.#task = task;
    this.#outbox = outbox;
    this.#host = host;
    this.#absence = absence;
  }

  /** Does its work while subscribed, and emits each burst of matches. */
  run(): Observable<Matches> {
    const watches = this.#task.bookmarks.pipe(distinctUntilKeyChanged("watch"));
    const effects = [this.#withdrawals(), this.#ends(), this.#whileRunning(prompts(this.#task))];
    return merge(
      watches.pipe(switchMap(({ watch }) => (watch ? this.#watch(watch) : EMPTY))),
      ...effects.map((effect) => effect.pipe(ignoreElements())),
    );
  }

  #withdraw(...kinds: News["kind"][]): Report[] {
    return this.#outbox.withdraw(({ task, kind }) => task === this.#task && kinds.includes(kind));
  }

  #post(news: News): void {
    this.#outbox.post({ task: this.#task, kind: news.kind, held: false, news });
  }

  #withdrawals(): Observable<unknown> {
    const task = this.#task;
    const isSeen = ({ task: about, news }: Report): boolean =>
      about === task && news?.kind === "prompted" && news.end <= task.bookmark.cursor.offset;
    return merge(
      task.bookmarks.pipe(tap(() => this.#outbox.withdraw(isSeen))),
      this.#told().pipe(tap(() => this.#withdraw("ended"))),
      task.ended.pipe(tap(() => this.#withdraw("progress", "prompted", "reminder"))),
      task.statuses.pipe(
        filter(isDeliberateKill),
        tap(() => this.#withdraw("matched")),
      ),
    );
  }

  #told(): Observable<unknown> {
    return this.#task.bookmarks.pipe(distinctUntilKeyChanged("toldAt"), skip(1));
  }

  /** A disconnected task ends a second time, when a kill gets through. */
  #ends(): Observable<unknown> {
    const task = this.#task;
    return task.statuses.pipe(
      filter((status) => !isRunning(status)),
      distinctUntilChanged((a, b) => a.state === b.state),
      filter((_, index) => index > 0 || task.bookmark.toldAt === undefined),
      switchMap(({ state, writable }) => {
        this.#withdraw("ended");
        if (state.kind === "killed" && state.reason === "killed by agent") return of(task.markTold());
        const report: Report = { task, kind: "ended", held: task.bookmark.watch?.mute === true };
        report.away = this.#absence?.hadEnded ?? false;
        this.#outbox.post(report);
        // The watch's last matches belong in the same message.
        return this.#isMatching.pipe(
          first((isMatching) => writable || !isMatching),
          concatMap(() => endNews(task, this.#host.settings)),
          takeUntil(this.#told()),
          tap((news) => this.#outbox.complete(report, news)),
        );
      }),
    );
  }

  /** Only the latest of a kind is worth telling. */
  #whileRunning(reports: Observable<News>): Observable<unknown> {
    return reports.pipe(
      takeUntil(this.#task.ended),
      tap((news) => {
        this.#withdraw(news.kind);
        this.#post(news);
      }),
    );
  }

  #watch(watch: Watch): Observable<Matches> {
    const task = this.#task;
    const progress = watch.every ? this.#whileRunning(progressReports(task, watch.every)) : EMPTY;
    const matches = defer(() => {
      this.#isMatching.next(true);
      return matchBursts(task, watch);
    }).pipe(
      filter(() => !isDeliberateKill(task.status)),
      tap((burst) => this.#reportMatches(watch, burst)),
      finalize(() => this.#isMatching.next(false)),
    );
    return merge(matches, progress.pipe(ignoreElements())).pipe(
      catchError((error) => {
        this.#post({ kind: "watch-failed", error: messageOf(error) });
        task.note({ watchSpent: true });
        return EMPTY;
      }),
    );
  }

  #reportMatches(watch: Watch, burst: Matches): void {
    const task = this.#task;
    const [earlier] = this.#outbox.withdraw(
      ({ task: about, news }) => about === task && news?.kind === "matched" && news.watch === watch,
    );
    const matches = earlier?.news?.kind === "matched" ? combineMatches(earlier.news.matches, burst) : burst;
    const away = matches.start < (this.#absence?.logSize ?? 0);
    const report: Report = { task, kind: "matched", held: false, away };
    const complete = (): void => this.#outbox.complete(report, { kind: "matched", watch, matches });
    task.countMatches(burst.count);
    this.#outbox.post(report);
    if (!watch.killOnMatch) complete();
    else {
      task
        .stop("killed on match")
        .catch((error) => this.#host.absorb("killOnMatch", error))
        .finally(complete);
    }
  }
}
