import { setImmediate as nextTurn } from "node:timers/promises";
import type {
  AgentBeforeSettleEvent,
  BoundaryResult,
  ExtensionAPI,
  ExtensionContext,
  MessageEndEvent,
  ToolExecutionEndEvent,
  TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import {
  audit,
  concat,
  defer,
  filter,
  firstValueFrom,
  from,
  merge,
  type Observable,
  retry,
  switchMap,
  takeWhile,
  tap,
} from "rxjs";
import { aborts, type Engine } from "../../engine/index.ts";
import { FOLLOW_MS, keepingAlive } from "../../streams/time.ts";
import { NOTICE_TYPE, type NoticeDetails } from "../../wording/chat-details.ts";
import { isHeadless } from "../calls/call.ts";
import { noticeDetachedHere } from "./detached-here.ts";
import { HeadlessWait } from "./headless-wait.ts";
import { composeMessage, type NoticeMessage } from "./message.ts";

const noticeId = ({ customType, details }: { customType?: string; details?: unknown }): string | undefined =>
  customType === NOTICE_TYPE ? (details as NoticeDetails | undefined)?.id : undefined;

/**
 * Translates Pi's events into the attention reducer's, and sends what that says is due. Pi's own queue costs a turn a
 * message, cannot be withdrawn from, and is cleared by Esc; so notices leave only when a request is about to be made.
 */
export class Delivery {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #engine: Engine;
  readonly #headless: HeadlessWait | undefined;
  #lookedAround: Promise<void> | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, engine: Engine, headlessWaitSeconds: number) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#engine = engine;
    this.#headless = isHeadless(ctx) ? new HeadlessWait(engine, headlessWaitSeconds) : undefined;
    this.#notices.report({ type: "agentIs", agent: "loading" });
  }

  get #notices(): Engine["notices"] {
    return this.#engine.notices;
  }

  get #now(): number {
    return this.#engine.clock.now();
  }

  /** Wakes an idle agent while subscribed: always from a timer, never inside one of Pi's handlers. */
  wakeUps(): Observable<unknown> {
    const { notices, clock, logError } = this.#engine;
    const isWanted = (): boolean => notices.conversation.agent === "idle" && notices.hasWaking;
    const isPossible = (): boolean => this.#ctx.isIdle() && this.#now >= notices.conversation.pausedUntil;
    // Compaction and /tree keep Pi busy with no run, and no event marks their end.
    const attempts = concat(
      defer(() => nextTurn()),
      clock.every(FOLLOW_MS),
    );
    return notices.changes.pipe(
      filter(isWanted),
      audit(() => notices.batchComplete()),
      switchMap(() => attempts.pipe(takeWhile(isWanted), filter(isPossible))),
      tap(() => {
        this.onPrompt();
        this.#send({ triggerTurn: true });
      }),
      tap({ error: (error) => logError("wake", error) }),
      retry({ delay: () => clock.after(FOLLOW_MS) }),
    );
  }

  /** Every extension has had its `session_start`. A headless run's prompt is about to come, and must be first. */
  onReady(): void {
    if (this.#notices.conversation.agent !== "loading" || this.#headless) return;
    this.#notices.report({ type: "agentIs", agent: this.#ctx.signal ? "running" : "idle" });
  }

  onPrompt(): void {
    this.#notices.report({ type: "runExpected", at: this.#now });
  }

  async onBeforeAgentStart(): Promise<Pick<NoticeMessage, "message"> | undefined> {
    this.#lookedAround ??= noticeDetachedHere(this.#engine, this.#ctx).catch((error) =>
      this.#engine.logError("pool", error),
    );
    await this.#lookedAround;
    await this.#notices.checkVerdicts();
    const taken = this.#notices.conversation.inFlight.length === 0 && this.#take();
    return taken ? { message: taken.message } : undefined;
  }

  onAgentStart(): void {
    this.#notices.report({ type: "runStarted" });
    this.#steer();
  }

  onToolEnd({ toolCallId, result }: ToolExecutionEndEvent): void {
    if (result?.terminate === true) this.#notices.report({ type: "callTerminates", toolCallId });
  }

  async onTurnEnd(event: TurnEndEvent, ctx: ExtensionContext): Promise<BoundaryResult | undefined> {
    const { signal } = ctx;
    const hasToolResults = event.toolResults.length > 0;
    const isTerminated =
      hasToolResults &&
      event.toolResults.every(({ toolCallId }) => this.#notices.conversation.terminating.has(toolCallId));
    if (!signal?.aborted) this.#notices.report({ type: "agentIs", agent: isTerminated ? "terminated" : "running" });
    if (isTerminated) return undefined;
    const until = (stream: Observable<unknown>): Promise<unknown> =>
      keepingAlive(firstValueFrom(merge(stream, aborts(signal))));
    if (event.outcome === "completed") {
      // Only here is Pi's abort signal live, so only here can Esc or SIGTERM end the wait.
      if (this.#headless && !hasToolResults && !event.continue && !ctx.hasPendingMessages())
        await until(this.#headless.news());
      await until(from(this.#notices.checkVerdicts()));
      if (this.#notices.isComposing) await until(this.#notices.composed());
    }
    if (signal?.aborted) this.#notices.report({ type: "agentIs", agent: "aborted" });
    return event.outcome === "completed" && !signal?.aborted ? this.#appendToTurn(hasToolResults) : undefined;
  }

  onBeforeSettle({ outcome }: AgentBeforeSettleEvent): BoundaryResult | undefined {
    if (outcome !== "completed" || ["aborted", "terminated"].includes(this.#notices.conversation.agent))
      return undefined;
    this.#notices.report({ type: "agentIs", agent: "completed" });
    return this.#appendToTurn(false);
  }

  onSettled(aborted = false): void {
    this.#engine.changes.endAll();
    this.#notices.report({ type: "runSettled", aborted, at: this.#now });
  }

  onMessageEnd({ message }: MessageEndEvent): void {
    if (message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted") {
      this.#notices.report({ type: "answered" });
    }
    const id = message.role === "custom" && noticeId(message);
    if (id) this.#notices.report({ type: "arrived", id, at: this.#now });
  }

  /** The summary may have dropped the tasks, so the model is reminded of them. */
  onCompacted(ctx: ExtensionContext): void {
    this.#remind();
    if (ctx.signal && !ctx.signal.aborted) this.#steer();
  }

  onCompactionAborted(): void {
    this.#notices.report({ type: "interrupted", at: this.#now });
  }

  /** A notice that the model never answered may have been left on the branch that was abandoned. */
  onTreeChanged({ sessionManager }: ExtensionContext): void {
    const ids = sessionManager.getBranch().map((entry) => entry.type === "custom_message" && noticeId(entry));
    this.#notices.report({ type: "branched", present: new Set(ids) });
    this.#remind(); // the new branch may know nothing of them
  }

  #remind(): void {
    for (const task of this.#engine.tasks.running) this.#notices.tellWithNextRequest(task, "reminder");
  }

  /** A headless run has no next request for a muted end to ride on. */
  #appendToTurn(hasToolResults: boolean): BoundaryResult | undefined {
    const isLastChance = this.#headless && this.#notices.ready.some(({ kind }) => kind === "ended");
    if (!this.#notices.hasWaking && !hasToolResults && !isLastChance) return undefined;
    const sent = this.#send({ triggerTurn: false });
    // Pi appends it without an event, and Esc cannot drop it.
    if (sent) this.#notices.report({ type: "arrived", id: sent.id, at: this.#now });
    return sent && { continue: true };
  }

  /** Reaches the request that follows a retry or a compaction. */
  #steer(): void {
    if (this.#notices.conversation.inFlight.length === 0 && !this.#ctx.hasPendingMessages())
      this.#send({ deliverAs: "steer" });
  }

  #take(): NoticeMessage | undefined {
    const ready = this.#notices.ready;
    if (ready.length === 0 || this.#engine.isClosed) return undefined;
    const batch = composeMessage(ready, this.#engine.settings.noticeBytes > 0);
    this.#notices.report({ type: "sent", batch });
    return batch;
  }

  #send(options: Parameters<ExtensionAPI["sendMessage"]>[1]): NoticeMessage | undefined {
    const taken = this.#take();
    if (taken) this.#pi.sendMessage(taken.message, options);
    return taken;
  }
}
