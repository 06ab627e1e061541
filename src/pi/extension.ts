import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { KeyId } from "@earendil-works/pi-tui";
import { releaseFolder, sessionFolder, stateRoot } from "../engine/store/folders.ts";
import { Providers } from "../process/providers.ts";
import { messageOf } from "../streams/errors.ts";
import { prepareArguments } from "../tools/calls/arguments.ts";
import { type Arguments, TOOLS, type ToolName } from "../tools/definitions.ts";
import { renderersFor, renderNotice, renderOwnEnd } from "../ui/chat.ts";
import { NOTICE_TYPE, OWN_END_TYPE } from "../wording/chat-details.ts";
import { BashOwner } from "./compat/bash-owner.ts";
import { Delegates } from "./compat/delegates.ts";
import { onUnclaimedUserBash } from "./compat/unclaimed-user-bash.ts";
import { logError } from "./debug.ts";
import { closeEarlierSession, handovers, hasEarlierTasks, liveSessions } from "./live-sessions.ts";
import { loadRest, type Rest } from "./load-rest.ts";
import type { Runtime } from "./runtime.ts";
import { reopenFolder, scheduleCleanUp } from "./session-files.ts";
import { readSettings, type Settings } from "./settings.ts";
import { commandConflict, Warnings } from "./warnings.ts";

const UPGRADED =
  "It was upgraded while tasks were running. They go on and end with Pi, but are no longer listed or reported. Restart Pi.";

export default function backgroundBash(pi: ExtensionAPI): void {
  const warnings = new Warnings();
  const warn = (text: string): void => warnings.add(text);
  const providers = new Providers();
  const delegates = new Delegates();
  const ending = new AbortController();
  let started: { ctx: ExtensionContext; settings: Settings; sessionId: string; cleanedUp: Promise<void> } | undefined;
  // An earlier extension's slow `session_start` can let a command or a request reach us before our own.
  const start = Promise.withResolvers<void>();
  let runtime: Promise<Runtime> | undefined;
  let loadedRuntime: Runtime | undefined;
  let bashOwner: BashOwner | undefined;
  let isReady = false;

  async function createRuntime(): Promise<Runtime> {
    const [{ Runtime }] = await Promise.all([loadRest(), start.promise]);
    if (!started || ending.signal.aborted) throw new Error("The session has ended.");
    loadedRuntime = await new Runtime({
      pi,
      providers,
      delegates,
      checkOwnsBash,
      ...started,
      warn,
    }).resume();
    if (isReady) loadedRuntime.onReady();
    return loadedRuntime;
  }
  const load = (): Promise<Runtime> => {
    runtime ??= createRuntime();
    return runtime;
  };
  /** Until the runtime is loaded there are no tasks, and Pi's events mean nothing to us. */
  const ifLoaded = async <T>(act: (loaded: Runtime) => T | Promise<T>): Promise<T | undefined> => {
    const loaded = loadedRuntime ?? (started && (await runtime?.catch(() => undefined)));
    return loaded && act(loaded);
  };
  const loadBoth = (): Promise<[Rest, Runtime]> => Promise.all([loadRest(), load()]);

  function register({ shortcut, replaceBashOf }: Settings): void {
    const hasBash = pi.getActiveTools().includes("bash");
    const tools = (Object.keys(TOOLS) as ToolName[]).map(
      (name): ToolDefinition => ({
        ...TOOLS[name],
        ...renderersFor(name),
        name,
        label: name,
        // An override would otherwise switch bash on for someone who switched it off.
        defaultActive: name !== "bash" && hasBash,
        prepareArguments: (given) => prepareArguments(name, given),
        execute: async (id, args, signal, onUpdate, ctx) =>
          (await load()).tools.execute(name, args as Arguments<ToolName>, { id, signal, onUpdate, ctx }),
      }),
    );
    bashOwner = new BashOwner(pi, tools, replaceBashOf, (path) => delegates.includes(path));
    bashOwner.register();
    pi.registerShortcut(shortcut as KeyId, {
      description: "Move the running command to the background",
      handler: () => ifLoaded(({ engine }) => void engine.calls.promoteAll()),
    });
  }
  const warnOfConflicts = (): void => {
    for (const conflict of [bashOwner?.refusal(), commandConflict(pi)]) if (conflict) warnings.add(conflict);
  };
  function checkOwnsBash(): void {
    const refusal = bashOwner?.refusal();
    if (!refusal) return;
    warnings.add(refusal);
    throw new Error(`Refused: ${refusal}`);
  }

  pi.registerMessageRenderer(NOTICE_TYPE, renderNotice);
  pi.registerEntryRenderer(OWN_END_TYPE, renderOwnEnd);
  // After /reload, Pi redraws the chat before our tools are back.
  pi.registerToolRenderer((name, next) => (!started && Object.hasOwn(TOOLS, name) ? renderersFor(name) : next()));
  pi.registerCommand("bg", {
    description: "See and steer background tasks",
    getArgumentCompletions: (prefix) => loadBoth().then(([{ complete }, { ui }]) => complete(ui, prefix)),
    handler: (line, ctx) => loadBoth().then(([{ runCommand }, { ui }]) => runCommand(ui, line, ctx)),
  });

  onUnclaimedUserBash(pi, warn, async (event, { mode }) => {
    const ownsBash = bashOwner !== undefined && !bashOwner.refusal() && !delegates.operations();
    return mode === "tui" && ownsBash ? { operations: (await load()).tools.userBash(event) } : undefined;
  });

  // Providers may register before our session starts.
  pi.events.on("bg:unregister", (data) => providers.unregister(data));
  for (const [channel, registry] of [["bg:register", providers] as const, ["bash:delegate", delegates] as const]) {
    pi.events.on(channel, (data) => {
      try {
        registry.register(data);
      } catch (error) {
        warnings.add(messageOf(error));
      }
    });
  }

  pi.events.on("bg:list", async (data) => {
    if (!started) await start.promise;
    const loaded = loadedRuntime ?? (runtime && (await runtime));
    (data as { reply(tasks: unknown): void }).reply(loaded?.announcements ?? []);
  });

  /** Answers a request of another extension's. What cannot be told to that extension is told to the person. */
  function serve(channel: string, answer: (request: Record<string, unknown>) => Promise<object>): void {
    pi.events.on(channel, async (data) => {
      const request: Record<string, unknown> = Object(data);
      try {
        if (request.reply && typeof request.reply !== "function") throw new Error("reply must be a function.");
        const result = await answer(request);
        if (typeof request.reply === "function") await request.reply(result);
        else if ("error" in result) throw result.error;
      } catch (error) {
        if (!ending.signal.aborted) warn(`${channel}: ${messageOf(error)}`);
      }
    });
  }
  serve("bg:states", async () => {
    if (!started) await start.promise;
    return (await ifLoaded((loaded) => loaded.states())) ?? [];
  });
  for (const channel of ["bg:start", "bg:kill", "bg:follow"] as const) {
    serve(channel, (request) =>
      loadBoth()
        .then(async ([{ carryOut }, { ui }]) => ({ task: await carryOut(ui, channel, request) }))
        .catch((error) => ({ error: messageOf(error) })),
    );
  }

  // Tools register here and not above, where a second extension's bash would make Pi exit.
  pi.on("session_start", async (_event, ctx) => {
    if (started) return;
    const { settings, warnings: complaints } = readSettings(pi.getSettings(), process.env);
    const sessionId = ctx.sessionManager.getSessionId();
    if (hasEarlierTasks(sessionId)) warnings.add(UPGRADED);
    else await closeEarlierSession(sessionId).catch((error) => logError("upgrade", error));
    const followsDetached = reopenFolder(sessionFolder(stateRoot(), sessionId));
    const cleanedUp = scheduleCleanUp(stateRoot(), ending.signal).catch((error) => logError("clean-up", error));
    started = { ctx, settings, sessionId, cleanedUp };
    start.resolve();
    warnings.showOn(ctx);
    for (const complaint of complaints) warnings.add(complaint);
    register(settings);
    const inherits = handovers.has(ctx.sessionManager.getSessionFile() ?? "");
    if (followsDetached || inherits || liveSessions.has(sessionId)) await load();
  });
  pi.on("resources_discover", async () => {
    isReady = true;
    warnOfConflicts();
    await ifLoaded((loaded) => loaded.onReady());
  });
  pi.on("session_before_switch", (_event, ctx) => ifLoaded((loaded) => loaded.onBeforeSwitch(ctx)));
  pi.on("session_before_fork", (_event, ctx) => ifLoaded((loaded) => loaded.onBeforeSwitch(ctx)));
  pi.on("session_shutdown", async (event) => {
    ending.abort();
    start.resolve();
    await ifLoaded((loaded) => loaded.shutDown(event));
    await started?.cleanedUp;
    if (!started || event.reason === "reload") return;
    await closeEarlierSession(started.sessionId).catch((error) => logError("upgrade", error));
    releaseFolder(sessionFolder(stateRoot(), started.sessionId));
  });

  pi.on("input", ({ streamingBehavior, source }) =>
    ifLoaded((loaded) => {
      if (!streamingBehavior) loaded.delivery.onPrompt();
      else if (source !== "extension") loaded.onMessageDuringRun(streamingBehavior === "steer");
    }),
  );
  pi.on("before_agent_start", async (event) => {
    warnOfConflicts();
    if (started) await (await load()).mentionStack(event);
    return started && (await load()).delivery.onBeforeAgentStart();
  });
  pi.on("agent_start", async () => {
    if (started) (await load()).delivery.onAgentStart();
  });
  pi.on("message_update", (event) => {
    if (event.assistantMessageEvent.type === "toolcall_start") loadedRuntime?.tools.onCallBegun(event);
  });
  pi.on("tool_execution_start", (event) => ifLoaded(({ tools }) => tools.onToolStart(event)));
  pi.on("tool_execution_end", (event) =>
    ifLoaded(({ tools, delivery }) => {
      tools.onToolEnd(event);
      delivery.onToolEnd(event);
    }),
  );
  pi.on("message_end", (event) => ifLoaded(({ delivery }) => delivery.onMessageEnd(event)));
  // On a quit, Pi 1.0.3 ends the turn after the session, when the context is stale.
  pi.on("turn_end", (event, ctx) =>
    ifLoaded(({ tools, delivery }) => {
      tools.onTurnEnd();
      return ending.signal.aborted ? undefined : delivery.onTurnEnd(event, ctx);
    }),
  );
  pi.on("agent_before_settle", (event) => ifLoaded(({ delivery }) => delivery.onBeforeSettle(event)));
  pi.on("agent_settled", ({ aborted }) => ifLoaded(({ delivery }) => delivery.onSettled(aborted)));
  pi.on("session_compact", (_event, ctx) => ifLoaded(({ delivery }) => delivery.onCompacted(ctx)));
  pi.on("session_compact_failed", ({ aborted }) =>
    ifLoaded(({ delivery }) => void (aborted && delivery.onCompactionAborted())),
  );
  pi.on("session_tree", (_event, ctx) => ifLoaded(({ delivery }) => delivery.onTreeChanged(ctx)));
}
