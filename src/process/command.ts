export const MAX_COMMAND_BYTES = 4 * 2 ** 20;

export interface Program {
  readonly argv: readonly [string, ...string[]];
  readonly env: NodeJS.ProcessEnv;
  /** Written to its stdin before anything else. */
  readonly firstInput?: string | undefined;
  /** Where it leaves the codes of its last pipeline. */
  readonly pipeStatusPath?: string | undefined;
}

/** With no terminal there is nobody to answer an editor, a pager or a password prompt. */
export const UNATTENDED: Readonly<Record<string, string>> = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_EDITOR: "true",
  EDITOR: "true",
  VISUAL: "true",
  PAGER: "cat",
  GIT_PAGER: "cat",
};

/** The terminal of whichever process opens it, if it has one. */
export const OWN_TERMINAL = "/dev/tty";

/** GPG_TTY and its like name Pi's terminal, and a password prompt would be drawn there. */
export function withoutPiTerminal(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const names = Object.keys(env).filter(
    (name) => /TTY$/.test(name) && /^\/dev\/(pts\/|ttys?)\d+$/.test(env[name] ?? ""),
  );
  return { ...env, ...Object.fromEntries(names.map((name) => [name, OWN_TERMINAL])) };
}

export function commandEnvironment(inherited: NodeJS.ProcessEnv, terminal: boolean): NodeJS.ProcessEnv {
  const env = withoutPiTerminal(inherited);
  // Python's newer REPL redraws the line at every key, which reads as noise in a log.
  if (terminal) return { PYTHONUNBUFFERED: "1", PYTHON_BASIC_REPL: "1", ...env };
  // Git prefers this one to GIT_EDITOR when it rebases.
  const sequenceEditor = env.GIT_SEQUENCE_EDITOR && { GIT_SEQUENCE_EDITOR: "true" };
  return { PYTHONUNBUFFERED: "1", ...env, ...UNATTENDED, ...sequenceEditor };
}
