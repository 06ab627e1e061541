import type { RollState } from "../../streams/log/log-roller.ts";
import type { Execution, Listener, Outcome } from "../execution.ts";
import type { Route } from "../providers.ts";

export interface LocalPlan {
  /** The shell and its flags. */
  readonly shell: readonly [string, ...string[]];
  /** From Pi's shell configuration. */
  readonly commandTransport?: "argv" | "env" | "stdin" | undefined;
  /** The command with its prefix. */
  readonly script: string;
  readonly env: NodeJS.ProcessEnv;
  /** The person typed the command and is there, so their editor and pager are left as they are. */
  readonly isAttended?: boolean;
}

/** How a command is to be run: by a shell here, or through a provider. */
export type Plan = LocalPlan | { readonly route: Route };

/** The provider's label for where the command would run, or `undefined` for this machine. */
export const locationOf = (plan: Plan): string | undefined => ("route" in plan ? plan.route.location : undefined);

export interface LaunchRequest {
  readonly plan: Plan;
  readonly cwd: string;
  /** "none": empty stdin. */
  readonly input: "none" | "pipe" | "pty";
  /** The model asked for stdin, so a provider with `stdinAvailable: false` is an error (a server only holds it open). */
  readonly needsInput: boolean;
  /** For `ps`. Absent for a foreground command. */
  readonly taskId?: string | undefined;
  readonly isForeground: boolean;
  readonly isService: boolean;
  readonly log: {
    readonly path: string;
    readonly fd: number;
    readonly nonce: string;
    /** The path once the task is listed. A foreground command's log is renamed then. */
    listedPath(): string | undefined;
  };
  /** Another run may follow in the same log, so this one writes no exit marker. */
  readonly mayRunAgain?: boolean | undefined;
  /** Where the run before this one left the log. */
  readonly rollState?: RollState | undefined;
  readonly logLimitBytes: number;
  readonly graceMs: number;
  readonly detach?:
    | {
        /** It exists already, and will hold the end record. */
        readonly folder: string;
        readonly sessionId: string;
        readonly timeoutSeconds: number | undefined;
        /** Called before the command runs. If it throws, nothing runs. */
        record(wrapper: ProcessIdentity): void;
      }
    | undefined;
}

/** A reused pid has another start. */
export interface ProcessIdentity {
  readonly pid: number;
  readonly start: string;
}

export interface DetachedHandle extends ProcessIdentity {
  readonly folder: string;
  readonly nonce: string;
  readonly graceMs: number;
  /** The session that is following the task. */
  readonly sessionId: string;
}

/** How a detached task ended. */
export interface EndRecord {
  readonly outcome: Outcome;
  readonly at: number;
}

/** Any process that listens on a port. */
export interface PortHolder extends Pick<Listener, "pid" | "isOpen"> {
  readonly name: string;
  readonly command: string;
  readonly folder: string | undefined;
  /** Its own pid and its ancestors', nearest first, each with the leaders of its group and session. */
  readonly lineage: readonly number[];
  /** Of the tasks whose tags it carries. */
  readonly nonces: readonly string[];
}

/** What the engine asks of the operating system itself. */
export interface SystemFacts {
  /** `undefined` if no such process lives, or this system cannot tell it from a later one with its pid. */
  identify(pid: number): Promise<ProcessIdentity | undefined>;
  /** The TCP ports that anything listens on. It and `holdersOf` reject where sockets cannot be seen. */
  openPorts(): Promise<number[]>;
  /** It is slow, and may miss other users' processes. */
  holdersOf(port: number): Promise<PortHolder[]>;
  /** A path as the system spells it, from one as its shell may. */
  nativePath(path: string): string;
  /** The most bytes of one line that a terminal in line mode takes. */
  readonly terminalLineBytes: number;
  /** This many foreground commands are about to start together, so their wrappers may be started now. */
  expectCommands?(count: number): void;
  /** Lets go of what it keeps ready (the standby shell). One Platform is made for each session. */
  dispose(): void;
}

/** All that the task engine knows of real processes. */
export interface Platform extends SystemFacts {
  /** If it rejects, no process is left and a provider's control has been released. */
  launch(request: LaunchRequest): Promise<Execution>;
  followDetached(handle: DetachedHandle): Execution;
  /** Whether that very process lives: a reused pid does not count. */
  processExists(process: ProcessIdentity): Promise<boolean>;
  readEndRecord(folder: string, sessionId: string): Promise<EndRecord | undefined>;
}
