import { asyncScheduler, type SchedulerAction, type SchedulerLike, type Subscription } from "rxjs";

function unreference(action: Subscription): Subscription {
  (action as { id?: { unref?(): void } }).id?.unref?.();
  return action;
}

/** `asyncScheduler`, except that its timers do not keep Node alive. Marble tests drive it like the original. */
export const quietScheduler: SchedulerLike = {
  now: () => asyncScheduler.now(),
  schedule<T>(work: (this: SchedulerAction<T>, state: T) => void, delay?: number, state?: T): Subscription {
    function workQuietly(this: SchedulerAction<T>, current?: T): void {
      work.call(this, current as T);
      unreference(this); // work that reschedules itself may have made a new timer
    }
    return unreference(asyncScheduler.schedule(workQuietly, delay, state));
  },
};
