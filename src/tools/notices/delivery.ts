import { setImmediate as nextTurn } from "node:timers/promises";
import type {
  AgentBeforeSettleEvent,
  BoundaryResult,
  ExtensionAPI,
  ExtensionContext,
  MessageEndEvent,
  TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import {
  audit,
  concat,
  defer,
  filter,
  firstValueFrom,
  merge,
  type Observable,
  retry,
  Subject,
  switchMap,
  takeWhile,
  tap,
} from "rxjs";
import type { Settings } from "../../settings.ts";
import { NOTICE_TYPE, type NoticeDetails } from "../../streams/task/chat-details.ts";
import type { Outbox } from "../../streams/task/outbox.ts";
import type { Session } from "../../streams/task/session.ts";
import { after, every, FOLLOW_MS, keepingAlive } from "../../streams/time.ts";
import { aborts, isHeadless } from "../call.ts";
import { composeNotice, type Notice } from "./message.ts";
import { company, composed, HeadlessWait } from "./waiting.ts";

const PAUSE_AFTER_ESC_MS = 10_000;
/** A wake-up between a prompt and its run would make Pi reject the prompt. */
const RUN_START_MS = 1000;

const noticeId = ({ customType, details }: { customType?: string; details?: unknown }): string | undefined =>
  customType === NOTICE_TYPE ? (details as NoticeDetails | undefined)?.id : undefined;

/**
 * Gets each report to the model exactly once. Pi's own queue costs a turn a message, cannot be withdrawn from, and is
 * cleared by Esc; so reports wait in the outbox, and leave only at a point where a request is about to be made.
 */
export class Delivery {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #session: Session;
  readonly #outbox: Outbox;
  readonly #headless: HeadlessWait | undefined;
  readonly #chances = new Subject<void>();
  #phase: "loading" | "idle" | "running" = "loading";
  #run: "unfinished" | "completed" | "aborted" = "unfinished";
  #startingUntil = 0;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, session: Session, settings: Settings) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#session = session;
    this.#outbox = session.outbox;
    this.#headless = isHeadless(ctx) ? new HeadlessWait(session, settings.headlessWaitSeconds) : undefined;
  }

  /** Wakes an idle agent while subscribed: always from a timer, never inside one of Pi's handlers. */
  wakeUps(): Observable<unknown> {
    const isWanted = (): boolean => this.#phase === "idle" && this.#outbox.hasWaking;
    const isPossible = (): boolean =>
      this.#ctx.isIdle() && Date.now() >= Math.max(this.#outbox.pausedUntil, this.#startingUntil);
    // Compaction and /tree keep Pi busy with no run, and no event marks their end.
    const attempts = concat(
      defer(() => nextTurn()),
      every(FOLLOW_MS),
    );
    return merge(this.#outbox.changes, this.#chances).pipe(
      filter(isWanted),
      audit(() => company(this.#session)),
      switchMap(() => attempts.pipe(takeWhile(isWanted), filter(isPossible))),
      tap(() => {
        this.#startingUntil = Date.now() + RUN_START_MS;
        this.#send({ triggerTurn: true });
      }),
      tap({ error: (error) => this.#session.absorb("wake", error) }),
      retry({ delay: () => after(FOLLOW_MS) }),
    );
  }

  /** Every extension has had its `session_start`. A headless run's prompt is about to come, and must be first. */
  onReady(): void {
    if (this.#phase === "loading" && !this.#headless) this.#enter(this.#ctx.signal ? "running" : "idle");
  }

  onPrompt(): void {
    this.#startingUntil = Date.now() + RUN_START_MS;
  }

  onBeforeAgentStart(): { message: Notice["message"] } | undefined {
    if (this.#outbox.inFlight.length > 0) return undefined;
    const notice = this.#take();
    return notice && { message: notice.message };
  }

  onAgentStart(): void {
    this.#enter("running");
    this.#run = "unfinished";
    this.#startingUntil = 0;
    this.#outbox.pausedUntil = 0;
    this.#steer();
  }

  async onTurnEnd(event: TurnEndEvent, ctx: ExtensionContext): Promise<BoundaryResult | undefined> {
    const { signal } = ctx;
    const goesOn = event.toolResults.length > 0;
    const until = (stream: Observable<unknown>): Promise<unknown> =>
      keepingAlive(firstValueFrom(merge(stream, aborts(signal))));
    if (event.outcome === "completed") {
      // Only here is Pi's abort signal live, so only here can Esc or SIGTERM end the wait.
      if (this.#headless && !goesOn && !event.continue && !ctx.hasPendingMessages()) await until(this.#headless.news());
      if (this.#outbox.isComposing) await until(composed(this.#session));
    }
    if (signal?.aborted) this.#run = "aborted";
    return event.outcome === "completed" && !signal?.aborted ? this.#appendToTurn(goesOn) : undefined;
  }

  onBeforeSettle({ outcome }: AgentBeforeSettleEvent): BoundaryResult | undefined {
    if (outcome !== "completed" || this.#run === "aborted") return undefined;
    this.#run = "completed";
    return this.#appendToTurn(false);
  }

  onSettled(aborted: boolean | undefined): void {
    for (const dispatch of this.#outbox.inFlight.splice(0)) this.#outbox.restore(dispatch);
    const wasAborted = aborted || this.#run === "aborted";
    if (wasAborted || this.#run !== "completed") this.#outbox.holdAll();
    if (wasAborted) this.#outbox.pausedUntil = Date.now() + PAUSE_AFTER_ESC_MS;
    this.#enter("idle");
  }

  onMessageEnd({ message }: MessageEndEvent): void {
    if (message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted") {
      this.#outbox.unanswered = [];
    }
    const dispatch = message.role === "custom" && this.#outbox.inFlight.find(({ id }) => id === noticeId(message));
    if (dispatch) this.#outbox.confirm(dispatch);
  }

  /** The summary may have dropped the tasks, so the model is reminded of them. */
  onCompacted(ctx: ExtensionContext): void {
    this.#outbox.withdraw(({ kind }) => kind === "reminder");
    for (const task of this.#session.tasks.running) {
      this.#outbox.post({ task, kind: "reminder", held: true, news: { kind: "reminder" } });
    }
    if (ctx.signal && !ctx.signal.aborted) this.#steer();
  }

  onCompactionAborted(): void {
    this.#outbox.holdAll();
    this.#outbox.pausedUntil = Date.now() + PAUSE_AFTER_ESC_MS;
  }

  /** A notice that the model never answered may have been left on the branch that was abandoned. */
  onTreeChanged({ sessionManager }: ExtensionContext): void {
    const present = new Set(
      sessionManager.getBranch().map((entry) => entry.type === "custom_message" && noticeId(entry)),
    );
    for (const dispatch of this.#outbox.unanswered) if (!present.has(dispatch.id)) this.#outbox.restore(dispatch);
    this.#outbox.unanswered = this.#outbox.unanswered.filter(({ id }) => present.has(id));
  }

  #enter(phase: "idle" | "running"): void {
    this.#phase = phase;
    this.#chances.next();
  }

  /** A headless run has no next request for a muted end to ride on. */
  #appendToTurn(goesOn: boolean): BoundaryResult | undefined {
    const isLastChance = this.#headless !== undefined && this.#outbox.ready.some(({ kind }) => kind === "ended");
    if (!this.#outbox.hasWaking && !goesOn && !isLastChance) return undefined;
    const notice = this.#send({ triggerTurn: false });
    if (notice) this.#outbox.confirm(notice); // Pi appends it without an event, and Esc cannot drop it
    return notice && { continue: true };
  }

  /** Reaches the request that follows a retry or a compaction. */
  #steer(): void {
    if (this.#outbox.inFlight.length === 0 && !this.#ctx.hasPendingMessages()) this.#send({ deliverAs: "steer" });
  }

  #take(): Notice | undefined {
    const { ready } = this.#outbox;
    if (ready.length === 0 || this.#session.isClosed) return undefined;
    const notice = composeNotice(ready);
    const taken = new Set<unknown>(notice.reports);
    this.#outbox.inFlight.push(notice);
    this.#outbox.withdraw((report) => taken.has(report));
    return notice;
  }

  #send(options: Parameters<ExtensionAPI["sendMessage"]>[1]): Notice | undefined {
    const notice = this.#take();
    if (notice) this.#pi.sendMessage(notice.message, options);
    return notice;
  }
}
