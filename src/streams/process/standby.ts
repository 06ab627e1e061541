import { realpathSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { firstValueFrom, Subscription, tap } from "rxjs";
import { guarded } from "../guarded.ts";
import { identityOf } from "../log/open-file.ts";
import { after } from "../time.ts";
import type { Launch } from "./execution.ts";
import { spawnWrapper, type Wrapper } from "./spawning.ts";
import { HAS_PROCFS } from "./table.ts";
import { tagOf } from "./tags.ts";
import { quote, withoutTerminals } from "./wrapper.ts";

/** By then a short command's result is with the model, and a long command is still running. */
const REFILL_MS = 25;

interface Waiting {
  /** The folder and environment that it was started with. */
  readonly setting: string;
  readonly guardPipe: Socket | undefined;
  /** Where it finds Pi's descriptors. */
  readonly descriptors: string;
  readonly wrapper: Promise<Wrapper | undefined>;
}

const settingOf = ({ cwd, env }: Launch): string => JSON.stringify([cwd, identityOf(statSync(cwd)), env]);

async function spawnIdle(launch: Launch, guardPipe: Socket | undefined): Promise<Wrapper> {
  const argv = withoutTerminals(["/bin/sh", "-s", "pi-bg-task"]);
  const wrapper = await spawnWrapper({ ...launch, argv }, ["pipe", "ignore", "ignore", "pipe", guardPipe ?? "ignore"]);
  wrapper.child.stdin?.on("error", () => {}); // someone killed it, so it reports no start
  return wrapper;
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

  /** Resolves to the wrapper once its command has started, or to `undefined` if nothing was run. */
  async run(script: string, launch: Launch, guardPipe: Socket | undefined): Promise<Wrapper | undefined> {
    if (!HAS_PROCFS) return undefined; // a running shell can reach the log's descriptor only through procfs
    const { [tagOf(launch.nonce)]: _tag, PI_BG_COMMAND: command, ...env } = launch.env;
    const shared = { ...launch, env };
    const taken = this.#take(settingOf(shared), guardPipe);
    const refill = after(REFILL_MS).pipe(tap(() => this.#prepare(shared, guardPipe)));
    this.#refill = guarded(refill, "standby", launch.absorb);

    const wrapper = await taken?.wrapper;
    if (!taken || !wrapper) return undefined;
    wrapper.child.kill("SIGCONT"); // if someone had stopped it, the call would hang
    wrapper.child.stdin?.end(handOver(script, `${taken.descriptors}/${launch.logFd}`, launch.nonce, command));
    return (await firstValueFrom(wrapper.reports, { defaultValue: undefined })) ? wrapper : undefined;
  }

  dismiss(): void {
    this.#refill.unsubscribe();
    void this.#waiting?.wrapper.then((wrapper) => wrapper?.child.stdin?.destroy());
    this.#waiting = undefined;
  }

  #take(setting: string, guardPipe: Socket | undefined): Waiting | undefined {
    const waiting = this.#waiting;
    const fits = waiting?.setting === setting && waiting.guardPipe === guardPipe;
    if (fits) this.#waiting = undefined;
    this.dismiss();
    return fits ? waiting : undefined;
  }

  #prepare(launch: Launch, guardPipe: Socket | undefined): void {
    const [setting, descriptors] = [settingOf(launch), realpathSync("/proc/self/fd")];
    const wrapper = spawnIdle(launch, guardPipe).catch((error) => void launch.absorb("standby", error));
    this.#waiting = { setting, guardPipe, descriptors, wrapper };
  }
}
