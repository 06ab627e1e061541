import type { Task } from "../streams/task/index.ts";

export interface QueuedCall {
  /** The ids and names of the task that it is about. */
  readonly keys: readonly string[];
  /** If the call just before it has the same, both get that call's result. */
  readonly twinKey?: string | undefined;
  /** It starts a task, or a foreground command. */
  readonly starts: boolean;
}

/** What a running call can ask of the queue. */
export interface QueuePlace {
  /** Says which task the call has started, so that later calls on its id wait for this one. */
  claim(task: Task): void;
  /** The task that an earlier call, still in flight, starts under this id or name. It resolves to none if that fails. */
  startedEarlier(key: string): Promise<Task | undefined> | undefined;
}

interface Entry extends Omit<QueuedCall, "keys"> {
  readonly keys: Set<string>;
  readonly task: Promise<Task | undefined>;
  readonly result: Promise<unknown>;
}

const normal = (key: string): string => key.trim().toLowerCase();

/** Runs calls on one task in source order, while calls on other tasks overlap. */
export class CallQueue {
  readonly #entries = new Set<Entry>();

  /** Runs `work` after the earlier calls that share a key, and at once if there are none. */
  run<T>(call: QueuedCall, work: (place: QueuePlace) => Promise<T>): Promise<T> {
    const keys = new Set(call.keys.map(normal));
    const inFlight = [...this.#entries];
    const earlier: Entry[] = [];
    for (const entry of inFlight) {
      if (![...keys].some((key) => entry.keys.has(key))) continue;
      earlier.push(entry);
      for (const alias of entry.keys) keys.add(alias);
    }
    const previous = earlier.at(-1);
    if (call.twinKey !== undefined && previous?.twinKey === call.twinKey) return previous.result as Promise<T>;

    const started = Promise.withResolvers<Task | undefined>();
    const place: QueuePlace = {
      claim(task) {
        keys.add(task.id);
        started.resolve(task);
      },
      startedEarlier: (key) => inFlight.findLast((entry) => entry.starts && entry.keys.has(normal(key)))?.task,
    };
    const start = async (): Promise<T> => work(place);
    const result = previous ? Promise.allSettled(earlier.map((entry) => entry.result)).then(start) : start();
    const entry = { ...call, keys, task: started.promise, result };
    this.#entries.add(entry);
    return result.finally(() => {
      started.resolve(undefined);
      this.#entries.delete(entry);
    });
  }
}
