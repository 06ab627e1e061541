// How far each follower has read each log. `/reload` and `/new` load a follower afresh, so this sits on `globalThis`.

interface Place {
  offset: number;
  isTaken: boolean;
}

const KEY = Symbol.for("pi-bg-streams/follower-places/1");

/** The first place that nobody holds. Several subscriptions from one file so have one each, by their order. */
export function takePlace(follower: string, nonce: string): Place {
  const shared = globalThis as { [KEY]?: Map<string, Place[]> };
  const all = shared[KEY] ?? new Map<string, Place[]>();
  shared[KEY] = all;
  const key = `${nonce} ${follower}`;
  const places = all.get(key) ?? [];
  const place = places.find(({ isTaken }) => !isTaken) ?? { offset: 0, isTaken: false };
  if (!places.includes(place)) all.set(key, [...places, place]);
  place.isTaken = true;
  return place;
}

/** The file that called `callee`. Pi gives an extension no other name that lasts from one load to the next. */
export function callerOf(callee: (...given: never[]) => unknown): string {
  const trace: { stack?: string } = {};
  (Error as { captureStackTrace?(target: object, above: unknown): void }).captureStackTrace?.(trace, callee);
  const frame = trace.stack?.split("\n")[1] ?? "";
  return frame.replace(/^\s*at (?:[^/\\]*? \()?/, "").replace(/(?:\?.*)?:\d+:\d+\)?$/, "");
}
