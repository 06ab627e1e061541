import { realpathSync, statSync } from "node:fs";
import { Subscription, tap } from "rxjs";
import { guarded } from "../../../guarded.ts";
import { identityOf } from "../../../log/open-file.ts";
import { after } from "../../../time.ts";
import { quote } from "../posix/shell.ts";
import { tagOf } from "../posix/tags.ts";
import { type IdleShell, spawnShell } from "../posix/wrapper.ts";
import type { Launch } from "../system.ts";

/** By then a short command's result is with the model, and a long command is still running. */
const REFILL_MS = 25;

interface Waiting {
  /** The folder and environment that it was started with. */
  readonly setting: string;
  /** Where it finds Pi's descriptors. */
  readonly descriptors: string;
  readonly shell: Promise<IdleShell | undefined>;
}

const settingOf = ({ cwd, env }: Launch): string => JSON.stringify([cwd, identityOf(statSync(cwd)), env]);

/**
 * An idle `sh` that becomes the next foreground command's wrapper. Forking Node takes longer than a short command
 * runs, so it is done ahead, while nobody waits for it. The shell exits when its input ends, as it does with Pi.
 */
export class Standby {
  #waiting: Waiting | undefined;
  #refill = Subscription.EMPTY;

  /** Resolves to `undefined` if no shell is ready for this folder and environment. `setup` is its first line. */
  async take(launch: Launch): Promise<{ shell: IdleShell; setup: string } | undefined> {
    const { nonce, fd } = launch.log;
    const { [tagOf(nonce)]: _tag, PI_BG_COMMAND: command, ...env } = launch.env;
    const shared = { ...launch, env };
    const taken = this.#waiting?.setting === settingOf(shared) ? this.#waiting : undefined;
    if (taken) this.#waiting = undefined;
    this.dismiss();
    this.#refill = guarded(after(REFILL_MS).pipe(tap(() => this.#prepare(shared))), "standby", launch.logError);

    const shell = await taken?.shell;
    if (!taken || !shell) return undefined;
    shell.child.kill("SIGCONT"); // if someone had stopped it, the call would hang
    const variables = `${tagOf(nonce)}=1 ${command === undefined ? "" : `PI_BG_COMMAND=${quote(command)}`}`;
    return { shell, setup: `exec >>${taken.descriptors}/${fd} || exit; export ${variables}` };
  }

  dismiss(): void {
    this.#refill.unsubscribe();
    void this.#waiting?.shell.then((shell) => shell?.child.stdin?.end());
    this.#waiting = undefined;
  }

  #prepare(launch: Launch): void {
    const [setting, descriptors] = [settingOf(launch), realpathSync("/proc/self/fd")];
    const shell = spawnShell(launch, "ignore").catch((error) => void launch.logError("standby", error));
    this.#waiting = { setting, descriptors, shell };
  }
}
