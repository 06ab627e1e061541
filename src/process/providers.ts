// Loaded at start-up, when providers register. `routing.ts` asks them about a command.
import type { spawn } from "node:child_process";
import type { spawn as spawnPty } from "@lydell/node-pty";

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

export interface ProviderLaunch {
  readonly file: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly initialStdin?: string;
  readonly taskEnvironment?: string;
  readonly control?: Control;
}

export interface Provider {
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

export const MAX_PRIORITY = 1000;
export const isText = (value: unknown): value is string => typeof value === "string";
export const isOptional = (value: unknown, type: string): boolean => value === undefined || typeof value === type;

export function faultInProvider(provider: Provider): string | undefined {
  const { priority = 0 } = provider;
  if (!/^[a-z\d][\w.-]{0,63}$/i.test(provider.id))
    return "id must be 1 to 64 letters, digits, dots, dashes or underscores";
  if (typeof provider.resolveShell !== "function") return "resolveShell must be a function";
  if (!(typeof priority === "number" && Math.abs(priority) <= MAX_PRIORITY)) return "priority must be -1000 to 1000";
  const hook = (["spawn", "ptySpawn", "onRegistered"] as const).find((key) => !isOptional(provider[key], "function"));
  return hook && `${hook} must be a function`;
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

  get all(): readonly Provider[] {
    return this.#providers;
  }
}
