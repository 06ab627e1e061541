import type {
  BeforeAgentStartEvent,
  ExtensionAPI,
  ExtensionContext,
  SessionShutdownEvent,
} from "@earendil-works/pi-coding-agent";
import { concatMap, first, type Observable, Subject, Subscription, tap } from "rxjs";
import { Engine, type Plan, type Providers, type Task, type TaskFacts, type TaskSpec } from "../engine/index.ts";
import { stateRoot } from "../engine/store/folders.ts";
import { guarded } from "../streams/guarded.ts";
import type { TaskAnnouncement } from "../streams/task-announcement.ts";
import type { TaskInfo } from "../streams/tasks/events.ts";
import { oneLine } from "../streams/text/clean.ts";
import { every, keepingAlive } from "../streams/time.ts";
import { isHeadless } from "../tools/calls/call.ts";
import { Delivery } from "../tools/notices/delivery.ts";
import { Shell } from "../tools/starting/shell.ts";
import { Toolbox } from "../tools/toolbox.ts";
import type { UiContext } from "../ui/parts/view.ts";
import { askToKeep, stoppedReporter } from "../ui/session-switch.ts";
import { showOwnEnds } from "../ui/status/own-ends.ts";
import { showStatus } from "../ui/status/status.ts";
import { STACK_GUIDELINE } from "../wording/services.ts";
import { standingWords } from "../wording/standing.ts";
import { dependencyWords } from "../wording/start.ts";
import { label } from "../wording/task.ts";
import { announcements, currentAnnouncements } from "./announcements.ts";
import type { Delegates } from "./compat/delegates.ts";
import { debug, logError } from "./debug.ts";
import { handovers, type LiveSession, liveSessions } from "./live-sessions.ts";
import type { Settings } from "./settings.ts";
import { StackFiles } from "./stack-files.ts";
import { currentStates, stateChanges } from "./task-states.ts";

interface RuntimeOptions {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly settings: Settings;
  readonly providers: Providers;
  readonly delegates: Delegates;
  /** Throws if another extension provides `bash`. */
  checkOwnsBash(): void;
  warn(message: string): void;
}

function openSession(sessionId: string, project: string, settings: Settings, host: Engine["host"]): LiveSession {
  const engine = new Engine({ sessionId, root: stateRoot(), project, settings, host, debug, logError });
  engine.shareThroughFiles();
  return { engine, announcements: announcements(engine) };
}

const DISPOSED_CHECK_MS = 500;

/** An SDK host's `session.dispose()` raises no event. All it does for us is make the context throw. */
function disposed(ctx: ExtensionContext): Observable<unknown> {
  const isStale = (): boolean => {
    try {
      return ctx.hasUI === undefined;
    } catch {
      return true;
    }
  };
  return every(DISPOSED_CHECK_MS).pipe(first(isStale));
}

/** One load of the extension, subscribed to its session's tasks. `/reload` replaces this, and keeps the engine. */
export class Runtime {
  readonly engine: Engine;
  readonly tools: Toolbox;
  readonly delivery: Delivery;
  readonly #options: RuntimeOptions;
  readonly #session: LiveSession;
  readonly #stackFiles: StackFiles;
  readonly #isNew: boolean;
  readonly #isHeadless: boolean;
  readonly #tellWhatStopped: (closed: readonly Task[]) => void;
  readonly #messages = new Subject<void>();
  readonly #unloading = new Subject<void>();
  readonly #subscriptions = new Subscription();
  #switchAnswer: "keep" | "stop" | "cancel" | undefined;
  #announcing: Subscription | undefined;

  constructor(options: RuntimeOptions) {
    const { pi, ctx, settings, providers, delegates, checkOwnsBash, warn } = options;
    const id = ctx.sessionManager.getSessionId();
    this.#options = options;
    this.#isHeadless = isHeadless(ctx);
    this.#tellWhatStopped = stoppedReporter(ctx);
    const shell = new Shell(pi, providers, delegates);
    const plan = async (spec: TaskSpec): Promise<Plan> => {
      checkOwnsBash();
      return shell.plan(spec, ctx);
    };
    this.#stackFiles = new StackFiles(pi, ctx);
    const describe = (facts: TaskFacts): string => standingWords(facts).join(", ");
    const host = { plan, describe, explain: dependencyWords, readStack: () => this.#stackFiles.read() };
    this.#isNew = !liveSessions.has(id);
    this.#session = liveSessions.get(id) ?? openSession(id, ctx.cwd, settings, host);
    liveSessions.set(id, this.#session);
    const { engine } = this.#session;
    engine.settings = settings;
    engine.host = host;
    this.engine = engine;

    const canReadTasks = (): boolean => pi.getActiveTools().includes("bash_output");
    const messages = this.#messages.asObservable();
    this.tools = new Toolbox({
      engine,
      settings,
      shell,
      messages,
      canReadTasks,
      checkOwnsBash,
      warn,
    });
    this.delivery = new Delivery(pi, ctx, engine, settings.headlessWaitSeconds);
    this.#subscriptions.add(guarded(this.delivery.wakeUps(), "wake", logError));
    if (ctx.hasUI) this.#subscriptions.add(showStatus(engine, settings, ctx));
    this.#subscriptions.add(guarded(showOwnEnds(pi, ctx, engine, settings), "own ends", logError));
    this.#subscriptions.add(
      guarded(disposed(ctx).pipe(concatMap(() => this.shutDown({ reason: "quit" }))), "dispose", logError),
    );
  }

  /** What `/bg` works with. */
  get ui(): UiContext {
    return {
      engine: this.engine,
      shortcut: this.#options.settings.shortcut,
      stackFiles: this.#stackFiles,
      closing: this.#unloading.asObservable(),
    };
  }

  get announcements(): TaskAnnouncement[] {
    return currentAnnouncements(this.engine);
  }

  states(): Promise<TaskInfo[]> {
    return currentStates(this.engine);
  }

  async resume(): Promise<this> {
    const skipped =
      this.#isNew && (await keepingAlive(this.engine.resume()).catch((error) => logError("resume", error)));
    for (const { id, problem } of skipped || [])
      this.#options.warn(oneLine(`Detached task ${id} was skipped: ${problem}`, 500));
    const file = this.#options.ctx.sessionManager.getSessionFile() ?? "";
    const handover = handovers.get(file);
    handovers.delete(file);
    if (handover) this.engine.takeOver(handover);
    return this;
  }

  /** Every extension has had its `session_start`, and so has subscribed. */
  onReady(): void {
    const emitted = this.#session.announcements.pipe(tap((data) => this.#options.pi.events.emit("bg:task", data)));
    if (!this.#announcing) {
      const states = stateChanges(this.engine).pipe(tap((data) => this.#options.pi.events.emit("bg:state", data)));
      this.#announcing = new Subscription();
      this.#announcing.add(guarded(emitted, "bg:task", logError));
      this.#announcing.add(guarded(states, "bg:state", logError));
    }
    this.delivery.onReady();
  }

  async mentionStack({ systemPromptOptions }: BeforeAgentStartEvent): Promise<void> {
    if (!this.#options.pi.getActiveTools().includes("bash_tasks")) return;
    // One that cannot be read is the person's to mend, and `/bg up` tells them.
    const stack = await this.engine.stacks.declared().catch(() => undefined);
    if (stack?.entries.length) systemPromptOptions.promptGuidelines.push(STACK_GUIDELINE);
  }

  /** The person has sent a message during a run. */
  onMessageDuringRun(isSteering: boolean): void {
    this.#messages.next();
    if (isSteering && this.#options.settings.promoteOnMessage)
      this.engine.calls.yieldToMessage(this.engine.clock.now());
  }

  /** Another session is about to replace this one. */
  async onBeforeSwitch(ctx: ExtensionContext): Promise<{ cancel: true } | undefined> {
    if (this.#options.settings.onSessionSwitch !== "ask") return undefined;
    this.#switchAnswer = await askToKeep(this.engine, ctx);
    return this.#switchAnswer === "cancel" ? { cancel: true } : undefined;
  }

  async shutDown({ reason, targetSessionFile = "" }: Omit<SessionShutdownEvent, "type">): Promise<void> {
    this.#unloading.next();
    this.#subscriptions.unsubscribe();
    if (reason !== "reload") {
      liveSessions.delete(this.engine.sessionId);
      const keeps = reason !== "quit" && (this.#switchAnswer ?? this.#options.settings.onSessionSwitch) === "keep";
      const kept = keeps ? this.engine.release() : [];
      const closed = await this.engine.close();
      const stopped = reason === "fork" ? closed.filter(({ facts }) => facts.isService && !facts.isAlive) : [];
      if (kept.length + stopped.length > 0) handovers.set(targetSessionFile, { kept, stopped });
      for (const task of closed) {
        const command = oneLine(task.spec.command);
        if (task.facts.isAlive) this.#options.warn(`Could not stop ${label(task)}, which may still run: ${command}`);
        else if (this.#isHeadless) this.#options.warn(`Stopped ${label(task)} at exit: ${command}`);
      }
      if (reason === "quit") this.#tellWhatStopped(closed);
    }
    this.#announcing?.unsubscribe();
  }
}
