import { BehaviorSubject, distinctUntilChanged, type Observable, share, switchMap } from "rxjs";
import { quietScheduler } from "../quiet-scheduler.ts";
import { every, FOLLOW_MS, LIVENESS_MS, SIZE_MS, sizeTicks } from "../time.ts";
import type { FileEvent } from "./file-changes.ts";

/** Without file events, a file counts as busy for this long after it last grew. */
const BUSY_MS = 5000;
/** macOS and Windows may report no write until the writer closes the file. */
const IDLE_MS = process.platform === "linux" ? LIVENESS_MS : SIZE_MS;

/** All followers share these timers. */
const TICKS = {
  [FOLLOW_MS]: every(FOLLOW_MS).pipe(share()),
  [SIZE_MS]: sizeTicks,
  [LIVENESS_MS]: every(LIVENESS_MS).pipe(share()),
};

/** The timer behind one follower's file events. It slows down while the file is quiet, and most if events work. */
export class Polling {
  readonly #periodMs = new BehaviorSubject<keyof typeof TICKS>(FOLLOW_MS);
  readonly ticks: Observable<unknown> = this.#periodMs.pipe(
    distinctUntilChanged(),
    switchMap((ms) => TICKS[ms]),
  );
  #isWatched = false;
  /** An event has come since the last look began. */
  #isAnnounced = false;
  /** The file has grown with no event, as on a network file system, and none has come since. */
  #missesEvents = false;
  #needsPolling = false;
  #grewAt = quietScheduler.now();

  heard(event: FileEvent): void {
    if (event !== "changed") this.#isWatched = event === "watching";
    this.#isAnnounced = true;
    this.#missesEvents = false;
  }

  /** Call it as a look at the file begins, and the function that it returns as the look ends. */
  looking(): (result: { grew: boolean; needsPolling: boolean }) => void {
    const wasAnnounced = this.#isAnnounced;
    this.#isAnnounced = false;
    return ({ grew, needsPolling }) => {
      if (grew) this.#grewAt = quietScheduler.now();
      this.#missesEvents ||= grew && !wasAnnounced && !this.#isAnnounced;
      this.#needsPolling = needsPolling;
      this.adjust();
    };
  }

  /** Takes the slowest pace that is safe now. */
  adjust(): void {
    if (this.#isWatched && !this.#missesEvents && !this.#needsPolling) this.#periodMs.next(IDLE_MS);
    else this.#periodMs.next(quietScheduler.now() - this.#grewAt < BUSY_MS ? FOLLOW_MS : SIZE_MS);
  }
}
