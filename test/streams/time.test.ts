import { interval, VirtualTimeScheduler } from "rxjs";
import { expect, test } from "vitest";
import { pollUntil } from "../../src/streams/time.ts";

test("pollUntil looks once at a time, and stops at the first answer, even a zero", async () => {
  const scheduler = new VirtualTimeScheduler();
  const looks = [];
  const seen = [];
  interval(10, scheduler)
    .pipe(pollUntil(() => looks[looks.push(Promise.withResolvers()) - 1].promise))
    .subscribe({ next: (found) => seen.push(found), complete: () => seen.push("complete") });
  for (const [index, answer] of [undefined, false, 0].entries()) {
    scheduler.maxFrames = 50 * (index + 1);
    scheduler.flush();
    expect([looks.length, seen]).toEqual([index + 1, []]);
    looks[index].resolve(answer);
    await looks[index].promise;
  }
  expect([seen, scheduler.actions]).toEqual([[0, "complete"], []]);
});
