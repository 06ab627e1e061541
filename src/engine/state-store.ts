import { BehaviorSubject, type Observable, observeOn, queueScheduler, Subject, scan } from "rxjs";

/** A state that is a fold over events, and can be changed in no other way. */
export class Store<State, Event> {
  /** The state now, and each later one. */
  readonly states: Observable<State>;
  readonly #events = new Subject<Event>();
  readonly #states: BehaviorSubject<State>;

  constructor(fold: (state: State, event: Event) => State, initial: State) {
    this.#states = new BehaviorSubject(initial);
    this.states = this.#states.asObservable();
    // An event that a subscriber dispatches waits its turn, so every subscriber sees the states in the same order.
    this.#events.pipe(observeOn(queueScheduler), scan(fold, initial)).subscribe(this.#states);
  }

  get state(): State {
    return this.#states.value;
  }

  dispatch(event: Event): void {
    this.#events.next(event);
  }
}
