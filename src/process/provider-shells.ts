import { UNATTENDED } from "./command.ts";

/** A command in the two forms that a provider may get. */
export interface CommandText {
  /** After our settings and the user's `shellCommandPrefix`. */
  readonly posix: string;
  /** Just as it was given, for any other kind of shell. */
  readonly plain: string;
}

const UNBUFFERED = "PYTHONUNBUFFERED";
const OTHER_SHELL = "(pwsh|powershell|cmd|fish|nu|t?csh|elvish|xonsh)(\\.exe)?";
const AS_PROGRAM = new RegExp(`(^|[\\\\/])${OTHER_SHELL}$`, "i");
/** As in `ssh host pwsh -NoLogo`. Without the option it could be a host's name. */
const AS_ARGUMENT = new RegExp(`(^|[\\\\/ "'])${OTHER_SHELL}["']? +(-|/[a-z] )`, "i");

/** The environment does not travel to another host, so it goes in the command's text. */
export function withPrelude(script: string, terminal: boolean): string {
  const unbuffered = `export ${UNBUFFERED}=\${${UNBUFFERED}-1}`;
  const unattended = Object.entries(UNATTENDED).map((pair) => pair.join("="));
  return terminal ? `${unbuffered}; ${script}` : `${unbuffered} ${unattended.join(" ")}; exec 2>&1; ${script}`;
}

export const namesPowerShell = (providerId: string): boolean => /pwsh|powershell/i.test(providerId);

/** For the launch of a text from `withPrelude`. What follows the prelude is the command, which may name any shell. */
export function isPosixLaunch({ file, args }: { file: string; args: readonly string[] }): boolean {
  const [beforeCommand = ""] = args.join(" ").split(UNBUFFERED, 1);
  return !AS_PROGRAM.test(file) && !AS_ARGUMENT.test(beforeCommand);
}
