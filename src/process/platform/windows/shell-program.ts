import type { Program } from "../../command.ts";
import type { LaunchRequest, LocalPlan } from "../platform.ts";
import { quote } from "../posix/shell.ts";
import { ANNOUNCE_SESSION } from "./bash-session.ts";

/** Where Pi's arguments for Git Bash expect the command. */
export const COMMAND_VARIABLE = "PI_BASH_COMMAND";

/** How Pi itself would make `shell` run `script`. */
export function shellProgram({ shell, script, env, commandTransport }: LocalPlan, { input }: LaunchRequest): Program {
  if (commandTransport === "env") {
    const [file, ...args] = shell;
    if (input !== "pty") args.push(ANNOUNCE_SESSION + args.pop());
    return { argv: [file, ...args], env: { ...env, [COMMAND_VARIABLE]: script } };
  }
  if (commandTransport !== "stdin") return { argv: [...shell, script], env };
  if (input === "pty") throw new Error(`stdin "pty" does not work through ${shell[0]}. Set shellPath to Git Bash.`);
  // The shell reads no further than this, so what follows is the command's own input.
  return { argv: shell, env, firstInput: `eval -- ${quote(script)}; exit\n` };
}
