import { concat, defer, filter, firstValueFrom, fromEvent, map, merge, NEVER, type Observable, of } from "rxjs";
import { keepingAlive } from "../../streams/time.ts";
import type { Promoter } from "../starting/calls.ts";
import { isWaitingOrRunning } from "../task/state.ts";
import type { Task } from "../task/task.ts";

/** Why a wait is over. A probe emits one, and completes once the task has ended and it has had a last look. */
interface WaitEnd {
  readonly kind: string;
}

/** What can end any wait. `late`: the time ran out. `aborted`: Esc. `message`: the person sent one. */
type CommonWaitEnd =
  { readonly kind: "ended" | "late" | "aborted" | "message" } | { readonly kind: "promoted"; readonly by: Promoter };

export interface WaitLimits {
  readonly ms?: number | undefined;
  readonly abort?: AbortSignal | undefined;
  readonly messages?: Observable<unknown>;
  readonly promotions?: Observable<Promoter>;
}

export const aborts = (signal: AbortSignal | undefined): Observable<unknown> =>
  defer(() => (signal?.aborted ? of(0) : signal ? fromEvent(signal, "abort") : NEVER));

export const endsAs = <const Kind extends string>(
  kind: Kind,
  source: Observable<unknown>,
): Observable<{ kind: Kind }> => source.pipe(map(() => ({ kind })));

/** Every wait on a task: resolves to the first reason from a probe, the task's end, the clock or the person. */
export function awaitTask<Probes extends readonly Observable<WaitEnd>[]>(
  task: Task,
  probes: readonly [...Probes],
  { ms = Number.POSITIVE_INFINITY, abort, messages = NEVER, promotions = NEVER }: WaitLimits = {},
): Promise<CommonWaitEnd | (Probes[number] extends Observable<infer Found> ? Found : never)> {
  const promoted = promotions.pipe(
    filter(() => isWaitingOrRunning(task.state)),
    map((by) => ({ kind: "promoted", by })),
  );
  const ends = merge(
    endsAs("aborted", aborts(abort)),
    // The probes finish first, so that text in the very last output still counts.
    concat(merge(...probes), endsAs("ended", task.ended)),
    endsAs("late", task.clock.after(ms)),
    endsAs("message", messages),
    promoted,
  );
  return keepingAlive(firstValueFrom(ends)) as never;
}
