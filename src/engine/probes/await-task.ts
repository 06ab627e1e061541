import { concat, defer, filter, firstValueFrom, fromEvent, map, merge, NEVER, type Observable, of } from "rxjs";
import { keepingAlive } from "../../streams/time.ts";
import type { Promoter } from "../starting/calls.ts";
import { goesOn } from "../task/state.ts";
import type { Task } from "../task/task.ts";

/** A sign that a wait is over. A probe emits one, and completes once the task has ended and it has had a last look. */
export interface Sign {
  readonly kind: string;
}

/** The signs that can end any wait. `late`: the time ran out. `aborted`: Esc. `message`: the person sent one. */
export type CommonSign =
  { readonly kind: "ended" | "late" | "aborted" | "message" } | { readonly kind: "promoted"; readonly by: Promoter };

export interface WaitLimits {
  readonly ms?: number | undefined;
  readonly abort?: AbortSignal | undefined;
  readonly messages?: Observable<unknown>;
  readonly promotions?: Observable<Promoter>;
}

export const aborts = (signal: AbortSignal | undefined): Observable<unknown> =>
  defer(() => (signal?.aborted ? of(0) : signal ? fromEvent(signal, "abort") : NEVER));

export const sign = <const Kind extends string>(kind: Kind, source: Observable<unknown>): Observable<{ kind: Kind }> =>
  source.pipe(map(() => ({ kind })));

/** Every wait on a task: resolves to the first sign from a probe, the task's end, the clock or the person. */
export function awaitTask<Probes extends readonly Observable<Sign>[]>(
  task: Task,
  probes: readonly [...Probes],
  { ms = Number.POSITIVE_INFINITY, abort, messages = NEVER, promotions = NEVER }: WaitLimits = {},
): Promise<CommonSign | (Probes[number] extends Observable<infer Found> ? Found : never)> {
  const promoted = promotions.pipe(
    filter(() => goesOn(task.state)),
    map((by) => ({ kind: "promoted", by })),
  );
  const signs = merge(
    sign("aborted", aborts(abort)),
    // The probes finish first, so that text in the very last output still counts.
    concat(merge(...probes), sign("ended", task.ended)),
    sign("late", task.clock.after(ms)),
    sign("message", messages),
    promoted,
  );
  return keepingAlive(firstValueFrom(signs)) as never;
}
