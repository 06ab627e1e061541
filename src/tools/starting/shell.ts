import { statSync } from "node:fs";
import {
  type BashOperations,
  createBashToolDefinition,
  createLocalBashOperations,
  type ExtensionAPI,
  type ExtensionContext,
  type ExtensionToolContext,
  getShellConfig,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { merge } from "rxjs";
import {
  aborts,
  type Engine,
  LOG_FOLDER_ERROR,
  type Plan,
  type Providers,
  routeOf,
  runUnlogged,
  type TaskSpec,
  withPrelude,
} from "../../engine/index.ts";
import { codeOf } from "../../streams/errors.ts";

const CHECK_MS = 10_000;

/**
 * Whether a shell provider can really run commands. pi-ssh-remote's always starts OpenSSH, which fails on a host that
 * wants a password, while its delegate works there. Running `true` tells which it is without risking a real command.
 * `undefined`: the check had no log, or Esc ended it, which says nothing about the provider.
 */
async function providerWorks(engine: Engine, plan: Plan, cwd: string, esc?: AbortSignal): Promise<boolean | undefined> {
  const abort = merge(aborts(esc), engine.clock.after(CHECK_MS));
  try {
    const { status } = (await engine.run({ command: "true", cwd }, plan, { abort, isCheck: true })).task;
    return esc?.aborted ? undefined : status.kind === "exited" && status.code === 0;
  } catch (error) {
    return codeOf(error) === LOG_FOLDER_ERROR ? undefined : false;
  }
}

import { withoutAgentVariables } from "./agent-variables.ts";

/** The extensions that have offered to run commands somewhere else. */
interface Delegates {
  operations(): BashOperations | undefined;
}

/** How Pi would run a command: its shell, prefix and environment, or the provider that takes the command over. */
export class Shell {
  readonly #path: string | undefined;
  readonly #prefix: string | undefined;
  readonly #providers: Providers;
  readonly #delegates: Delegates;
  /** By location, whether the provider can run commands there. */
  readonly #works = new Map<string, Promise<boolean | undefined>>();

  constructor(pi: ExtensionAPI, providers: Providers, delegates: Delegates) {
    this.#delegates = delegates;
    const settings = SettingsManager.inMemory(pi.getSettings()); // which expands `~`
    this.#path = settings.getShellPath();
    this.#prefix = settings.getShellCommandPrefix();
    this.#providers = providers;
  }

  /** Pi's own bash tool, over another way to run the command. */
  toolOver(cwd: string, exec: BashOperations["exec"]): ReturnType<typeof createBashToolDefinition> {
    return createBashToolDefinition(cwd, { commandPrefix: this.#prefix, operations: { exec } });
  }

  /** Pi's own way to run a command. */
  get plainExec(): BashOperations["exec"] {
    return createLocalBashOperations({ shellPath: this.#path }).exec;
  }

  /** For a command whose log cannot be written. */
  get unloggedExec(): BashOperations["exec"] {
    if (process.platform === "win32") return this.plainExec;
    return async (script, cwd, options) => {
      const { shell, args } = getShellConfig(this.#path);
      const env = options.env ?? (await this.#givenToExec({ command: script, cwd })).env;
      return runUnlogged([shell, ...args, script], cwd, { ...options, env });
    };
  }

  /**
   * The delegate that has to run a foreground command, if one has. A provider that works is preferred, since its
   * commands can be promoted.
   */
  async delegateFor(
    engine: Engine,
    { cwd }: TaskSpec,
    ctx: ExtensionContext,
    abort?: AbortSignal,
  ): Promise<BashOperations | undefined> {
    const operations = this.#delegates.operations();
    if (!operations) return undefined;
    let plan: Plan;
    try {
      plan = this.planFor({ command: "true", cwd }, "true", process.env, ctx);
    } catch {
      return operations; // which fails by itself if the link is down
    }
    const location = "route" in plan ? plan.route.location : "";
    if (this.#works.has(location)) engine.dropPlan(plan);
    else this.#works.set(location, providerWorks(engine, plan, cwd, abort));
    const works = await this.#works.get(location);
    if (works) return undefined;
    if (works === undefined) this.#works.delete(location);
    // If the delegate fails too, it was the link that failed, and the provider deserves another try.
    const forget = (error: unknown): never => {
      this.#works.delete(location);
      throw error;
    };
    return { exec: (...given) => operations.exec(...given).catch(forget) };
  }

  /** `script` and `env` are what Pi's tool hands to its `exec`. */
  planFor(spec: TaskSpec, script: string, env: NodeJS.ProcessEnv, ctx: ExtensionContext): Plan {
    const terminal = spec.stdin === "pty";
    const context = { cwd: spec.cwd, projectTrusted: ctx.isProjectTrusted() };
    const route = routeOf(
      this.#providers,
      { posix: withPrelude(script, terminal), plain: spec.command },
      terminal,
      context,
    );
    if (route) return { route };
    if (this.#delegates.operations()) {
      throw new Error("Another extension runs commands elsewhere, and only plain foreground ones. Nothing was run.");
    }
    if (!statSync(spec.cwd, { throwIfNoEntry: false })?.isDirectory()) {
      const remedy = "Cannot execute bash commands. Give cwd a folder that exists.";
      throw new Error(`Working directory does not exist: ${spec.cwd}\n${remedy}`);
    }
    return this.#localPlan(script, env);
  }

  /** A `!command` runs as under Pi alone: on this machine, and without the variables that describe the session. */
  async planForUserBash(script: string, cwd: string): Promise<Plan> {
    const { env } = await this.#givenToExec({ command: script, cwd });
    return { ...this.#localPlan(script, env), isAttended: true };
  }

  async plan(spec: TaskSpec, ctx: ExtensionContext): Promise<Plan> {
    const { script, env } = await this.#givenToExec(spec, ctx);
    return this.planFor(spec, script, spec.isForUser ? withoutAgentVariables(env) : env, ctx);
  }

  #localPlan(script: string, env: NodeJS.ProcessEnv): Exclude<Plan, { route: unknown }> {
    const { shell, args, commandTransport } = getShellConfig(this.#path);
    return { shell: [shell, ...args], commandTransport, script, env };
  }

  /** Pi exports no way to get its environment, so its tool is run with an `exec` that only records what it is given. */
  async #givenToExec(spec: TaskSpec, ctx?: ExtensionContext): Promise<{ script: string; env: NodeJS.ProcessEnv }> {
    let given = { script: spec.command, env: process.env };
    const tool = this.toolOver(spec.cwd, async (script, _cwd, { env = process.env }) => {
      given = { script, env };
      return { exitCode: 0 };
    });
    await tool.execute("plan", { command: spec.command }, undefined, undefined, ctx as ExtensionToolContext);
    return given;
  }
}
