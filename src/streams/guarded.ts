import type { Observable, Subscription } from "rxjs";
import type { Absorb } from "./errors.ts";

/**
 * Subscribes to a stream whose effects are in its operators. A throw there becomes an error that is absorbed,
 * whereas rxjs rethrows one from a subscriber's own callback on a timer, which kills Pi.
 */
export const guarded = (work: Observable<unknown>, where: string, absorb: Absorb): Subscription =>
  work.subscribe({ error: (error) => absorb(where, error) });
