import type { spawn } from "node:child_process";
import type { spawn as spawnPty } from "@lydell/node-pty";
import { messageOf } from "../errors.ts";
import { commandEnvironment } from "./command.ts";
import { type CommandText, isPosixLaunch, namesPowerShell } from "./provider-shells.ts";

export type PtySpawn = typeof spawnPty;

interface ControlOptions {
  readonly abortSignal?: AbortSignal;
}

/** A provider's line to the real command, which outlives the local program that carries it. */
export interface Control {
  readonly supportedSignals?: readonly string[];
  readonly stdinAvailable?: boolean;
  sendSignal?(name: string, options?: ControlOptions): Promise<void>;
  probe?(options?: ControlOptions): Promise<"running" | "finished" | "unknown">;
  onTransportExit?(
    exit: { exitCode: number | null; signal: string | null },
    options?: ControlOptions,
  ): Promise<{ state: "finished" | "stopped" | "disconnected"; error?: string }>;
  dispose?(): unknown;
}

interface ProviderLaunch {
  readonly file: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly initialStdin?: string;
  readonly taskEnvironment?: string;
  readonly control?: Control;
}

interface Provider {
  readonly id: string;
  readonly priority?: number;
  readonly spawn?: typeof spawn;
  readonly ptySpawn?: PtySpawn;
  resolveShell(command: string, interactive: boolean, context: ShellContext): ProviderLaunch | undefined;
  onRegistered?(capabilities: object): void;
}

export interface ShellContext {
  readonly cwd: string;
  readonly projectTrusted: boolean;
}

/** Where a provider sends a command. */
export interface Route extends ProviderLaunch, Pick<Provider, "spawn" | "ptySpawn"> {
  readonly location: string;
}

const MAX_PRIORITY = 1000;
const isText = (value: unknown): value is string => typeof value === "string";
const isOptional = (value: unknown, type: string): boolean => value === undefined || typeof value === type;

function faultInProvider(provider: Provider): string | undefined {
  const { priority = 0 } = provider;
  if (!/^[a-z\d][\w.-]{0,63}$/i.test(provider.id))
    return "id must be 1 to 64 letters, digits, dots, dashes or underscores";
  if (typeof provider.resolveShell !== "function") return "resolveShell must be a function";
  if (!(typeof priority === "number" && Math.abs(priority) <= MAX_PRIORITY)) return "priority must be -1000 to 1000";
  const hook = (["spawn", "ptySpawn", "onRegistered"] as const).find((key) => !isOptional(provider[key], "function"));
  return hook && `${hook} must be a function`;
}

function faultInLaunch(launch: ProviderLaunch | null): string | undefined {
  if (launch instanceof Promise) {
    launch.catch(() => {});
    return "a promise, but it must answer at once";
  }
  if (!isText(launch?.file) || launch.file === "") return "no file to run";
  if (!Array.isArray(launch.args) || !launch.args.every(isText)) return "args that are not a list of strings";
  const types = { env: "object", control: "object", cwd: "string", initialStdin: "string", taskEnvironment: "string" };
  const wrong = Object.entries(types).find(([key, type]) => !isOptional(launch[key as keyof typeof types], type));
  if (wrong) return `${wrong[0]} of the wrong type (${wrong[1]} expected)`;
  const methods = ["sendSignal", "probe", "onTransportExit", "dispose"] as const;
  const method = methods.find((key) => !isOptional(launch.control?.[key], "function"));
  return method && `a control whose ${method} is not a function`;
}

function resolve(provider: Provider, ...request: Parameters<Provider["resolveShell"]>): ProviderLaunch | undefined {
  const launch = provider.resolveShell(...request);
  const fault = launch !== undefined && faultInLaunch(launch);
  if (fault) throw new Error(`resolveShell returned ${fault}`);
  return launch;
}

/** Only its answer shows which shell a provider uses, so one that turns out not to be POSIX is asked again. */
function launchBy(
  provider: Provider,
  text: CommandText,
  interactive: boolean,
  context: ShellContext,
): ProviderLaunch | undefined {
  if (!namesPowerShell(provider.id)) {
    const launch = resolve(provider, text.posix, interactive, context);
    if (!launch || isPosixLaunch(launch)) return launch;
    Promise.resolve(launch.control?.dispose?.()).catch(() => {}); // nothing ran under it
  }
  const launch = resolve(provider, text.plain, interactive, context);
  return launch && { ...launch, env: commandEnvironment(launch.env ?? process.env, interactive) };
}

/** The shell providers that other extensions have registered. */
export class Providers {
  /** Newest first. */
  #providers: Provider[] = [];

  /** Throws if the provider is unnamed. One that is named but malformed is kept, and fails every command. */
  register(data: unknown): void {
    const provider = (data ?? {}) as Provider;
    if (!isText(provider.id) || provider.id.trim() === "") throw new Error("bg:register was rejected: it has no id.");
    this.unregister(provider);
    this.#providers.unshift(provider);
    if (!faultInProvider(provider)) provider.onRegistered?.({ protocolVersion: 2, providers: true, taskControl: true });
  }

  unregister(data: unknown): void {
    this.#providers = this.#providers.filter(({ id }) => id !== (data as Partial<Provider> | undefined)?.id);
  }

  /** The first provider's answer, or `undefined` if all pass and the command is local. Never a silent fallback. */
  route(command: CommandText, interactive: boolean, context: ShellContext): Route | undefined {
    const rank = (provider: Provider): number => (faultInProvider(provider) ? MAX_PRIORITY : (provider.priority ?? 0));
    for (const provider of this.#providers.toSorted((a, b) => rank(b) - rank(a))) {
      try {
        const malformed = faultInProvider(provider);
        if (malformed) throw new Error(malformed);
        const launch = launchBy(provider, command, interactive, context);
        if (launch === undefined) continue;
        const location = launch.taskEnvironment || provider.id;
        return { ...launch, location, spawn: provider.spawn, ptySpawn: provider.ptySpawn };
      } catch (error) {
        throw new Error(
          `Shell provider ${provider.id.slice(0, 80).replace(/\p{Cc}/gu, " ")} failed, so nothing was run: ${messageOf(error)}`,
        );
      }
    }
    return undefined;
  }
}
