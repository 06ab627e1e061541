import { catchError, EMPTY, map, type Observable } from "rxjs";
import type { Passage } from "../../shapes.ts";
import { waitFor } from "../../text/wait-for.ts";

export interface Matched {
  readonly kind: "matched";
}

/** `text` appears in `output`. If the log cannot be read, the read that follows the wait says so. */
export const textAppears = (output: Observable<Passage>, text: string): Observable<Matched> =>
  output.pipe(
    catchError(() => EMPTY),
    waitFor(text),
    map(() => ({ kind: "matched" })),
  );
