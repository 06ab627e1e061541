/**
 * Pi runs the calls of one response at the same time. But a model that writes an edit, a wait for its verdict and a
 * command means them in that order, so our calls wait for the edits before them, and a command for such a wait.
 */
export class EditOrder {
  readonly #edits = new Map<string, PromiseWithResolvers<void>>();
  readonly #editsBefore = new Map<string, Promise<void>[]>();
  readonly #verdictWaits = new Set<Promise<unknown>>();

  /** Pi announces every call of a response, in order, before it runs any. */
  announce(callId: string, isEdit: boolean): void {
    if (isEdit) this.#edits.set(callId, Promise.withResolvers());
    else
      this.#editsBefore.set(
        callId,
        [...this.#edits.values()].map(({ promise }) => promise),
      );
  }

  finish(callId: string): void {
    this.#edits.get(callId)?.resolve();
    this.#edits.delete(callId);
    this.#editsBefore.delete(callId);
  }

  editsBefore(callId: string): readonly Promise<void>[] {
    return this.#editsBefore.get(callId) ?? [];
  }

  /** What a foreground command that comes now must wait for, if anything. */
  commandTurn(): Promise<unknown> | undefined {
    return this.#verdictWaits.size > 0 ? Promise.all(this.#verdictWaits) : undefined;
  }

  addVerdictWait(result: Promise<unknown>): void {
    const settled: Promise<unknown> = Promise.allSettled([result]).then(() => this.#verdictWaits.delete(settled));
    this.#verdictWaits.add(settled);
  }
}
