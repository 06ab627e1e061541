import { realpathSync, statSync } from "node:fs";
import { Subscription, tap } from "rxjs";
import { guarded } from "../../../guarded.ts";
import { identityOf } from "../../../log/open-file.ts";
import { after } from "../../../time.ts";
import { quote, TASK_NAME, withoutTerminals } from "../posix/scripts.ts";
import { tagOf } from "../posix/tags.ts";
import { asWrapper, type Shell, spawnShell } from "../posix/wrapper.ts";
import type { Launch, Wrapper } from "../system.ts";
import { readProcess } from "./table.ts";

/** By then a short command's result is with the model, and a long command is still running. */
const REFILL_MS = 25;

interface Waiting {
  /** The folder and environment that it was started with. */
  readonly setting: string;
  /** Where it finds Pi's descriptors. */
  readonly descriptors: string;
  readonly shell: Promise<Shell | undefined>;
}

const settingOf = ({ cwd, env }: Launch): string => JSON.stringify([cwd, identityOf(statSync(cwd)), env]);

async function spawnIdle(launch: Launch): Promise<Shell> {
  const argv = withoutTerminals(["/bin/sh", "-s", TASK_NAME]);
  const shell = await spawnShell({ argv, env: launch.env }, launch, ["pipe", "ignore", "ignore", "pipe"]);
  shell.child.stdin?.on("error", () => {}); // someone killed it, so it reports no start
  return shell;
}

/** In braces, none of it runs unless all of it arrives. */
const handOver = (script: string, log: string, nonce: string, command: string | undefined): string => `{
exec </dev/null >>${log} || exit
export ${tagOf(nonce)}=1 ${command === undefined ? "" : `PI_BG_COMMAND=${quote(command)}`}
${script}
exit
}\n`;

/**
 * An idle `sh` that becomes the next foreground command's wrapper. Forking Node takes longer than a short command
 * runs, so it is done ahead, while nobody waits for it. The shell exits when its input ends, as it does with Pi.
 */
export class Standby {
  #waiting: Waiting | undefined;
  #refill = Subscription.EMPTY;

  /** Resolves to `undefined` if no shell is ready for this folder and environment. */
  async take(script: string, launch: Launch): Promise<Wrapper | undefined> {
    const { nonce, fd } = launch.log;
    const { [tagOf(nonce)]: _tag, PI_BG_COMMAND: command, ...env } = launch.env;
    const shared = { ...launch, env };
    const taken = this.#waiting?.setting === settingOf(shared) ? this.#waiting : undefined;
    if (taken) this.#waiting = undefined;
    this.dismiss();
    this.#refill = guarded(after(REFILL_MS).pipe(tap(() => this.#prepare(shared))), "standby", launch.logError);

    const shell = await taken?.shell;
    if (!taken || !shell || !readProcess(shell.pid)) return undefined;
    shell.child.kill("SIGCONT"); // if someone had stopped it, the call would hang
    shell.child.stdin?.end(handOver(script, `${taken.descriptors}/${fd}`, nonce, command));
    return asWrapper(shell);
  }

  dismiss(): void {
    this.#refill.unsubscribe();
    void this.#waiting?.shell.then((shell) => shell?.child.stdin?.destroy());
    this.#waiting = undefined;
  }

  #prepare(launch: Launch): void {
    const [setting, descriptors] = [settingOf(launch), realpathSync("/proc/self/fd")];
    const shell = spawnIdle(launch).catch((error) => void launch.logError("standby", error));
    this.#waiting = { setting, descriptors, shell };
  }
}
