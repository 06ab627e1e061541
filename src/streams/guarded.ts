import type { Observable, Subscription } from "rxjs";
import type { LogError } from "./errors.ts";

/**
 * Subscribes to a stream whose effects are in its operators. A throw there becomes an error that is logged,
 * whereas rxjs rethrows one from a subscriber's own callback on a timer, which kills Pi.
 */
export const guarded = (work: Observable<unknown>, where: string, logError: LogError): Subscription =>
  work.subscribe({ error: (error) => logError(where, error) });
