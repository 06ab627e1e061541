// Tells the turns that a notice had reason to start from those that it had not.
import { type Request, textOf } from "../../test/support/model.ts";
import { isNotice } from "../../test/support/pi.ts";

export const noticesIn = ({ news }: Request) =>
  news.flatMap((message) => (message.role === "user" && isNotice(textOf(message)) ? textOf(message) : []));

/** With no prompt and no tool result in it, only a notice can have caused the request. */
export const isWake = (request: Request) =>
  request.news.length > 0 && noticesIn(request).length === request.news.length;

/** Each change that leaves the code broken may wake the model once, if the model has a change it knows no verdict on. */
export class WakeReasons {
  #isModelWaiting = false;
  #count = 0;

  changed(byModel: boolean, isBroken: boolean) {
    this.#isModelWaiting ||= byModel;
    if (this.#isModelWaiting && isBroken) this.#count++;
  }

  verdictGiven() {
    this.#isModelWaiting = false;
    this.#count = 0;
  }

  /** Whether there was a reason left. */
  take() {
    if (this.#count === 0) return false;
    this.#count--;
    return true;
  }
}
