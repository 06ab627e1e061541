import { existsSync, realpathSync, statSync } from "node:fs";
import { delayWhen, race, Subscription, tap } from "rxjs";
import { guarded } from "../../../streams/guarded.ts";
import { identityOf } from "../../../streams/log/open-file.ts";
import { after } from "../../../streams/time.ts";
import { quote, tagOf } from "../posix/shell.ts";
import { type IdleShell, spawnShell } from "../posix/wrapper.ts";
import type { Launch } from "../system.ts";

/** A fork must not hold up a result, so it comes a little after the last command's end, or well into a long one. */
const REFILL_MS = 25;
const LONG_COMMAND_MS = 1000;
const MOST_WAITING = 16;

interface Waiting {
  /** The folder and environment that it was started with. */
  readonly setting: string;
  /** Where it finds Pi's descriptors. */
  readonly descriptors: string;
  readonly shell: Promise<IdleShell | undefined>;
}

const settingOf = ({ cwd, env }: Launch): string => JSON.stringify([cwd, identityOf(statSync(cwd)), env]);

/**
 * Idle `sh` processes that become the next foreground commands' wrappers. Forking Node takes longer than a short
 * command runs, so it is done ahead, while nobody waits for it. A shell exits when its input ends, as it does with Pi.
 */
export class Standby {
  readonly #waiting: Waiting[] = [];
  /** The next commands are taken to have the folder and environment of this one. */
  #last: Launch | undefined;
  #refill = Subscription.EMPTY;

  /** Resolves to `undefined` if no shell is ready for this folder and environment. `setup` is its first line. */
  async take(launch: Launch): Promise<{ shell: IdleShell; setup: string } | undefined> {
    const { nonce, fd } = launch.log;
    const { [tagOf(nonce)]: _tag, PI_BG_COMMAND: command, ...env } = launch.env;
    this.#last = { ...launch, env };
    if (this.#waiting.at(-1)?.setting !== settingOf(this.#last)) this.#keepAtMost(0);
    const taken = this.#waiting.pop();
    this.#refill.unsubscribe();
    const refill = race(Promise.resolve(taken?.shell.then((idle) => idle?.closed)), after(LONG_COMMAND_MS)).pipe(
      delayWhen(() => after(REFILL_MS)),
      tap(() => this.#fillTo(1)),
    );
    this.#refill = guarded(refill, "standby", launch.logError);

    const shell = await taken?.shell;
    if (!taken || !shell) return undefined;
    shell.child.kill("SIGCONT"); // if someone had stopped it, the call would hang
    const variables = `${tagOf(nonce)}=1 ${command === undefined ? "" : `PI_BG_COMMAND=${quote(command)}`}`;
    return { shell, setup: `exec >>${taken.descriptors}/${fd} || exit; export ${variables}` };
  }

  expect(count: number): void {
    this.#keepAtMost(Math.max(1, count));
    this.#fillTo(Math.min(count, MOST_WAITING));
  }

  dismiss(): void {
    this.#refill.unsubscribe();
    this.#last = undefined;
    this.#keepAtMost(0);
  }

  #keepAtMost(count: number): void {
    for (const { shell } of this.#waiting.splice(count)) void shell.then((idle) => idle?.child.stdin?.end());
  }

  #fillTo(count: number): void {
    const launch = this.#last;
    while (launch && this.#waiting.length < count && existsSync(launch.cwd)) {
      const [setting, descriptors] = [settingOf(launch), realpathSync("/proc/self/fd")];
      const shell = spawnShell(launch, "ignore").catch((error) => void launch.logError("standby", error));
      this.#waiting.push({ setting, descriptors, shell });
    }
  }
}
