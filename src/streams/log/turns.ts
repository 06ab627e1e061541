import { setImmediate } from "node:timers/promises";

const FOLLOWERS_PER_TURN = 4;

let turn: Promise<void> = Promise.resolve();
let waiters = 0;

/**
 * Lets only a few followers read in each turn of the event loop, so that hundreds that wake together cannot stall it.
 * Node also reads file events until none is left, and reading within each one could keep it there for good.
 */
export function waitForTurn(): Promise<void> {
  if (waiters++ % FOLLOWERS_PER_TURN === 0) turn = turn.then(() => setImmediate());
  return turn;
}
