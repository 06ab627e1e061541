// Holds the times that `since` gives against those that a task printed itself.

/** A time is shown in whole seconds, and stands alone if its bounds are no further apart than this. */
const SLACK_MS = 1000;
const DAY_MS = 86_400_000;

/** The moment with this local clock time that is nearest to `near`. */
function momentOf(clock: string, near: number) {
  const [hours, minutes, seconds] = clock.split(":").map(Number);
  const sameDay = new Date(near).setHours(hours, minutes, seconds, 0);
  return sameDay + DAY_MS * Math.round((near - sameDay) / DAY_MS);
}

/** The lines `at SECONDS` of a read with `since`, each with the bounds that are shown above it. */
export function stampsIn(output: string) {
  let clocks: string[] = [];
  return output.split("\n").flatMap((line) => {
    if (/^\[\d/.test(line)) clocks = line.match(/\d\d:\d\d:\d\d/g) ?? [];
    const stamp = Math.floor(Number(/^at (\d+[.,]\d+)/.exec(line)?.[1].replace(",", ".")) * 1000);
    if (!stamp) return [];
    const [from, to] = [clocks[0], clocks.at(-1)].map((clock) => (clock ? momentOf(clock, stamp) : Number.NaN));
    return { stamp, from, to };
  });
}

/** A line is printed after its own stamp, and before the next line's. However busy Pi is, its bounds must allow that. */
export const areTrue = (stamps: ReturnType<typeof stampsIn>) =>
  stamps.every(
    ({ stamp, from, to }, at) => to + SLACK_MS >= stamp && from - SLACK_MS <= (stamps[at + 1]?.stamp ?? Infinity),
  );
