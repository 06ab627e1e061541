// What a task with `respawn` needs of the policies, since it has several runs.

import {
  concat,
  concatMap,
  defer,
  distinctUntilChanged,
  distinctUntilKeyChanged,
  EMPTY,
  map,
  mergeMap,
  of,
  race,
  switchMap,
  takeUntil,
} from "rxjs";
import { STABLE_MS } from "../starting/crash-loop.ts";
import { hasExited, runOf } from "../task/state.ts";
import { type Policy, tell } from "./policy.ts";

const CAUSE = { bytes: 1000, lines: 5 };

/** Applies a policy afresh to each run, and not between two. */
export const eachRun =
  (policy: Policy): Policy =>
  (task, context) =>
    task.spec.respawn
      ? task.states.pipe(
          map(({ crash }) => crash !== undefined),
          distinctUntilChanged(),
          switchMap((isDown) => (isDown ? EMPTY : policy(task, context))),
        )
      : policy(task, context);

/** Tells of a crash once the next run is up. If none ever is, the notice of the task's end has the cause. */
export const recoveries: Policy = (task, { clock, settings }) =>
  task.states.pipe(
    distinctUntilKeyChanged("crash"),
    mergeMap((state) =>
      state.crash ? of({ ...state.crash, ...runOf(state), wasSentSigkill: state.wasSentSigkill }) : EMPTY,
    ),
    switchMap(({ logOffset, code, wasSentSigkill }) => {
      const limits = { maxBytes: Math.min(CAUSE.bytes, settings.noticeBytes), tailLines: CAUSE.lines };
      const isUp = defer(() =>
        race(
          task.when(({ ready }) => ready !== undefined),
          clock.after(STABLE_MS),
        ),
      );
      const recovered = task
        .when(({ crash }) => !crash)
        .pipe(
          concatMap(() => task.output.brief(limits, logOffset).catch(() => ({ text: "" }))),
          concatMap(({ text }) =>
            isUp.pipe(map(() => ({ kind: "respawned", code, wasSentSigkill, output: text }) as const)),
          ),
          map((news) => tell({ type: "noticed", task, news, held: true })),
        );
      return concat(of(tell({ type: "crashed", task })), recovered);
    }),
    takeUntil(task.when(hasExited)),
  );
