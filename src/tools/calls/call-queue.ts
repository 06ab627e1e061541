import type { Task } from "../../engine/index.ts";

interface QueuedCall {
  /** The ids and names of the task that it is about. */
  readonly keys: readonly string[];
  /** If the call just before it has the same, both get that call's result. */
  readonly twinKey?: string | undefined;
  /** It starts a task, or a foreground command. */
  readonly starts: boolean;
  /** It is a foreground command. */
  readonly isCommand: boolean;
  /** It is about every task, so it comes after all earlier calls but foreground commands. */
  readonly isAboutAll: boolean;
  /** It goes by a verdict, which a command that has yet to begin may outdate. So it lets the earlier ones begin. */
  readonly usesVerdict: boolean;
}

/** What a running call can ask of the queue. */
export interface QueuePlace {
  /** Says which task the call has started, so that later calls on its id wait for this one. */
  claim(task: Task): void;
  /** What an earlier call has started under this id or name, unless the list can tell. It is none if that call fails. */
  startedEarlier(key: string): Promise<Task | undefined> | undefined;
}

interface Entry extends Omit<QueuedCall, "keys"> {
  readonly keys: Set<string>;
  readonly task: Promise<Task | undefined>;
  readonly result: Promise<unknown>;
}

const MOST_NAMES = 200;

const normal = (key: string): string => key.trim().toLowerCase();

/** Runs calls on one task in source order, while calls on other tasks overlap. */
export class CallQueue {
  readonly #entries = new Set<Entry>();
  /** The newest task of each name. A foreground command is never listed, so only this remembers how it ended. */
  readonly #named = new Map<string, Task>();

  /** Runs `work` after the earlier calls that share a key, and at once if there are none. */
  run<T>(call: QueuedCall, work: (place: QueuePlace) => Promise<T>): Promise<T> {
    const keys = new Set(call.keys.map(normal));
    const inFlight = [...this.#entries];
    const earlier: Entry[] = [];
    for (const entry of inFlight) {
      if (call.isAboutAll && !entry.isCommand) earlier.push(entry);
      if (![...keys].some((key) => entry.keys.has(key))) continue;
      earlier.push(entry);
      for (const alias of entry.keys) keys.add(alias);
    }
    const previous = earlier.at(-1);
    if (call.twinKey !== undefined && previous?.twinKey === call.twinKey) return previous.result as Promise<T>;

    const started = Promise.withResolvers<Task | undefined>();
    const place: QueuePlace = {
      claim: (task) => {
        keys.add(task.id);
        this.#remember(task);
        started.resolve(task);
      },
      startedEarlier: (key) =>
        inFlight.findLast((entry) => entry.starts && entry.keys.has(normal(key)))?.task ?? this.#finishedCommand(key),
    };
    const start = async (): Promise<T> => work(place);
    const commands = call.usesVerdict ? inFlight.filter(({ isCommand }) => isCommand) : [];
    const awaited = [...earlier.map(({ result }) => result), ...commands.map(({ task }) => task)];
    const result = awaited.length > 0 ? Promise.allSettled(awaited).then(start) : start();
    const entry = { ...call, keys, task: started.promise, result };
    this.#entries.add(entry);
    return result.finally(() => {
      started.resolve(undefined);
      this.#entries.delete(entry);
    });
  }

  #remember(task: Task): void {
    if (!task.spec.name) return;
    this.#named.delete(normal(task.spec.name));
    this.#named.set(normal(task.spec.name), task);
    const [oldest = ""] = this.#named.keys();
    if (this.#named.size > MOST_NAMES) this.#named.delete(oldest);
  }

  #finishedCommand(key: string): Promise<Task> | undefined {
    const task = this.#named.get(normal(key));
    return task && !task.isListed ? Promise.resolve(task) : undefined;
  }
}
