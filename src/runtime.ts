import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Subject, Subscription, tap } from "rxjs";
import { absorb, debug } from "./debug.ts";
import type { Settings } from "./settings.ts";
import { guarded } from "./streams/guarded.ts";
import { stateRoot } from "./streams/log/storage.ts";
import type { Providers } from "./streams/process/providers.ts";
import { resumeDetached } from "./streams/task/following.ts";
import { liveSessions } from "./streams/task/live-sessions.ts";
import { Session } from "./streams/task/session.ts";
import { isAlive } from "./streams/task/status.ts";
import { label } from "./streams/task/words.ts";
import { oneLine } from "./streams/text/clean.ts";
import { keepingAlive } from "./streams/time.ts";
import { announcements } from "./tools/announcements.ts";
import { isHeadless } from "./tools/call.ts";
import { Delivery } from "./tools/notices/delivery.ts";
import { Shell } from "./tools/shell.ts";
import { Toolbox } from "./tools/toolbox.ts";
import type { Desk } from "./ui/desk.ts";
import { showStatus } from "./ui/status.ts";

export interface RuntimeOptions {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly settings: Settings;
  readonly providers: Providers;
  warn(message: string): void;
}

/** One load of the extension, subscribed to its session's tasks. `/reload` replaces this, and keeps the session. */
export class Runtime {
  readonly session: Session;
  readonly tools: Toolbox;
  readonly delivery: Delivery;
  readonly #options: RuntimeOptions;
  readonly #isNew: boolean;
  readonly #typed = new Subject<void>();
  readonly #unloading = new Subject<void>();
  readonly #subscriptions = new Subscription();
  readonly #announcing: Subscription;

  constructor(options: RuntimeOptions) {
    const { pi, ctx, settings, providers } = options;
    const id = ctx.sessionManager.getSessionId();
    const kept = liveSessions.get(id);
    const session = kept ?? new Session({ id, root: stateRoot(), settings, debug, absorb });
    session.settings = settings;
    liveSessions.set(id, session);
    this.session = session;
    this.#options = options;
    this.#isNew = !kept;

    const canReadTasks = (): boolean => pi.getActiveTools().includes("bash_output");
    const typed = this.#typed.asObservable();
    this.tools = new Toolbox({ session, settings, shell: new Shell(pi, providers), typed, canReadTasks });
    this.delivery = new Delivery(pi, ctx, session, settings);
    this.#subscriptions.add(guarded(this.delivery.wakeUps(), "wake", absorb));
    if (ctx.hasUI) this.#subscriptions.add(showStatus(session, settings, ctx));
    const announce = announcements(session).pipe(tap((data) => pi.events.emit("bg:task", data)));
    this.#announcing = guarded(announce, "bg:task", absorb);
  }

  /** What `/bg` works with. */
  get desk(): Desk {
    return {
      session: this.session,
      closing: this.#unloading.asObservable(),
      run: (command, ctx) => this.tools.runForUser(command, ctx),
      restart: (task, ctx) => this.tools.restartForUser(task, ctx),
    };
  }

  async resume(): Promise<this> {
    const problems = this.#isNew
      ? await keepingAlive(resumeDetached(this.session)).catch((error) => absorb("resume", error))
      : [];
    for (const problem of problems ?? []) this.#options.warn(oneLine(problem, 500));
    return this;
  }

  /** The person has sent a message during a run. */
  onMessageDuringRun(isSteering: boolean): void {
    this.#typed.next();
    if (isSteering && this.#options.settings.promoteOnMessage) this.session.calls.yieldToMessage();
  }

  async shutDown(isReload: boolean): Promise<void> {
    this.#unloading.next();
    this.#subscriptions.unsubscribe();
    if (!isReload) {
      const { session } = this;
      const doomed = session.tasks.all.filter((task) => isAlive(task.status) && !task.poolId);
      liveSessions.delete(session.id);
      await keepingAlive(session.close());
      for (const task of doomed) {
        const command = oneLine(task.spec.command);
        if (isAlive(task.status)) this.#options.warn(`Could not stop ${label(task)}, which may still run: ${command}`);
        else if (isHeadless(this.#options.ctx)) this.#options.warn(`Stopped ${label(task)} at exit: ${command}`);
      }
    }
    this.#announcing.unsubscribe();
  }
}
