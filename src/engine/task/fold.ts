import type { Outcome } from "../../process/execution.ts";
import { KEPT_ERRORS } from "../../streams/records/error-starts.ts";
import { afterLook } from "./dating.ts";
import type { Kill, TaskEvent } from "./events.ts";
import { afterRest } from "./freshness.ts";
import { type Common, isAboutLog, isAlive, isLimit, type Phase, stopOf, type TaskState } from "./state.ts";

const RESPAWNS_KEPT = 1000;

type Of<Type extends TaskEvent["type"]> = Extract<TaskEvent, { type: Type }>;

const killed = ({ reason, detail }: Kill): Outcome => ({ kind: "killed", reason, ...(detail && { detail }) });

/** The state in another phase, without the fields of the one that it leaves. */
function enter(state: TaskState, next: Phase): TaskState {
  const { isLaunching, launched, isSuspended, stop, exit, ...facts } = state as Common &
    Partial<Record<PhaseField, unknown>>;
  return { ...facts, ...next };
}
type PhaseField = "isLaunching" | "launched" | "isSuspended" | "stop" | "exit";

/** The first reason to stop wins. A command that has exited keeps its code, unless its log was cut short. */
function withKill(state: TaskState, kill: Kill, at: number): TaskState {
  const stop = { kill };
  switch (state.phase) {
    case "waiting":
      return {
        ...enter(state, { phase: "ended", outcome: killed(kill), endedAt: at, hasLeftovers: false }),
        isLogOpen: false,
      };
    case "running":
      return enter(state, { phase: "stopping", launched: state.launched, stop });
    case "stopping":
      return state;
    case "draining":
      return !state.stop && (isAboutLog(kill.reason) || state.exit.kind === "disconnected")
        ? { ...state, stop }
        : state;
    case "ended":
      return isAboutLog(kill.reason) || kill.reason === "memory limit passed"
        ? { leftoversKilledFor: kill.reason, ...state }
        : state;
  }
}

function afterStop(state: TaskState, { kill, result, failure, at }: Of<"stopFinished">): TaskState {
  if (state.phase === "ended") {
    if (result === "failed" || result === "survived") return state;
    if (state.outcome.kind !== "disconnected") return { ...state, hasLeftovers: false, ports: [] };
    return { ...state, outcome: result === "missed" ? { kind: "unknown" } : killed(kill), endedAt: at };
  }
  const stop = stopOf(state);
  if (!stop || (state.phase !== "stopping" && state.phase !== "draining")) return state;
  // A kill that did nothing is not why the task ends. But a limit that was passed stays passed, and is tried again.
  const didNothing = result === "failed" ? !isLimit(kill.reason) : result === "missed" && !isAboutLog(kill.reason);
  if (stop.kill !== kill || !didNothing) return { ...state, stop: { ...stop, failure } };
  if (state.phase === "draining") return { ...state, stop: undefined };
  return enter(state, { phase: "running", launched: state.launched, isSuspended: false });
}

function afterExit(state: TaskState, { outcome: exit, at: endedAt }: Of<"exit">): TaskState {
  if (state.phase === "waiting" || state.phase === "ended") return state;
  return enter(state, { phase: "draining", launched: state.launched, stop: stopOf(state), exit, endedAt });
}

function afterDraining(state: TaskState, hasLeftovers: boolean): TaskState {
  if (state.phase !== "draining") return state;
  const { launched, stop, exit, endedAt } = state;
  // A kill outranks the code that it causes. It outranks neither a detached task's own record, nor a lost link that
  // kept it from arriving.
  const exitStands = !stop || exit.kind === "killed" || (exit.kind === "disconnected" && stop.failure !== undefined);
  const outcome = exitStands ? exit : killed(stop.kill);
  const ended = enter(state, { phase: "ended", launched, outcome, endedAt, hasLeftovers });
  return hasLeftovers ? ended : { ...ended, ports: [] };
}

function afterInspection(state: TaskState, { ports = state.ports, isSuspended }: Of<"inspected">): TaskState {
  const next = isAlive(state) && !state.crash && ports.join() !== state.ports.join() ? { ...state, ports } : state;
  const isNews = next.phase === "running" && isSuspended !== undefined && isSuspended !== next.isSuspended;
  return isNews ? { ...next, isSuspended } : next;
}

/** Rounds are numbered here, so that chatter leaves no gaps. */
function afterRound(state: TaskState, { event, at }: Of<"round">): TaskState {
  if (event.kind === "began") return { ...state, openRound: { start: event.start, firstOutputAt: at } };
  if (event.kind === "troubled")
    return { ...state, openRound: state.openRound && { ...state.openRound, isTroubled: true } };
  if (event.kind === "working")
    return { ...state, openRound: state.openRound && { ...state.openRound, isAtWork: true } };
  const { kind: _kind, round: cut, errorStarts: _errorStarts, ...times } = event;
  const { openRound, freshness, hasPassed } = state;
  const round = {
    ...cut,
    ...times,
    number: (state.round?.number ?? state.earlierRounds ?? 0) + 1,
    firstOutputAt: openRound?.firstOutputAt ?? at,
    endedAt: at,
  };
  if (round.chatter) return { ...state, openRound: undefined, chatter: round };
  const next = { round, chatter: undefined, openRound: undefined, hasPassed: hasPassed || round.verdict === "passed" };
  return { ...state, ...next, freshness: { ...freshness, looksOwed: freshness.looksOwed + 1 } };
}

/** Nothing that a run has shown of itself holds for the next. */
function withoutRun(state: TaskState): TaskState {
  const { ready, notReady, isBlocked, isPortClosed, outage, outageRound, round, chatter, openRound, usage, ...rest } =
    state;
  const freshness = { ...state.freshness, dated: undefined, changes: [] };
  return { ...rest, ports: [], freshness, earlierRounds: round?.number ?? state.earlierRounds };
}

function withErrors(state: TaskState, { event }: Of<"round">): TaskState {
  if (event.kind !== "ended" || !event.errorStarts) return state;
  return { ...state, errorStarts: [...(state.errorStarts ?? []), ...event.errorStarts].slice(-KEPT_ERRORS) };
}

/** A task's next state. docs/architecture.md draws it. */
export function fold(state: TaskState, event: TaskEvent): TaskState {
  switch (event.type) {
    case "dependenciesMet":
      return { ...state, needs: event.needs, doubts: event.doubts };
    case "dependenciesUnmet":
      return { ...state, waitsFor: event.unmet };
    case "launching":
      return state.phase === "waiting" ? { ...state, isLaunching: true } : state;
    case "launchFailed":
      return withKill(state, { reason: "start failed", detail: event.detail }, event.at);
    case "launched":
      if (state.phase !== "waiting") return state;
      return {
        ...enter(state, { phase: "running", launched: event.launched, isSuspended: false }),
        startedAt: event.at,
      };
    case "ready":
      return { ...state, ready: { port: event.port }, isPortClosed: false, outage: undefined };
    case "readyUnknown":
      return { ...state, readyUnknown: event.cause };
    case "round":
      return afterRound(withErrors(state, event), event);
    case "mayHaveChanged":
      return { ...state, freshness: { ...state.freshness, looksOwed: state.freshness.looksOwed + 1 } };
    case "looked": {
      const { changes, looksOwed, isBlind, importers } = event;
      return { ...state, freshness: afterLook({ ...state.freshness, isBlind, importers }, changes, looksOwed, state) };
    }
    case "rested":
      return { ...state, freshness: afterRest(state.freshness, event.upTo) };
    case "recovered":
      return { ...state, outage: undefined };
    case "idling":
      return { ...state, idling: event.why };
    case "portsInUse":
      return { ...state, portsInUse: event.ports };
    case "notReady":
      return state.isBlocked && !event.isBlocked
        ? state
        : { ...state, notReady: event.cause, isBlocked: event.isBlocked };
    case "causeGone":
      return state.notReady === event.cause ? { ...state, notReady: undefined, isBlocked: false } : state;
    case "portClosed":
      return { ...state, isPortClosed: true };
    case "outage":
      return {
        ...state,
        outage: event.outage,
        outageRound: state.round,
        ports: state.ports.filter((port) => port !== event.outage.port),
      };
    case "listed":
      return { ...state, id: event.id, listing: event.listing, limitSeconds: event.limitSeconds };
    case "inspected":
      return afterInspection(state, event);
    case "measured":
      return { ...state, usage: event.usage };
    case "crashed":
      return { ...withoutRun(state), crash: { code: event.code } };
    case "respawned": {
      const { type: _type, ...rerun } = event;
      // A replay of stored restarts follows no crash, and knows neither their places nor their times.
      const respawns = state.crash
        ? [...(state.respawns ?? []), { ...rerun, ...state.crash }].slice(-RESPAWNS_KEPT)
        : [];
      return { ...withoutRun(state), crash: undefined, wasSentSigkill: false, rerun, respawns };
    }
    case "gaveUp":
      return { ...state, hasGivenUp: true };
    case "sentSigkill":
      return { ...state, wasSentSigkill: true };
    case "matched":
      return { ...state, matched: { count: (state.matched?.count ?? 0) + event.matches.count, newest: event.matches } };
    case "limit":
      return withKill(state, { reason: event.reason, detail: event.detail }, event.at);
    case "stopRequested":
      return { ...withKill(state, event.kill, event.at), stopsUnderWay: state.stopsUnderWay + 1 };
    case "stopFinished":
      return { ...afterStop(state, event), stopsUnderWay: state.stopsUnderWay - 1 };
    case "exit":
      return afterExit(state, event);
    case "stoppedFromOutside":
      if (state.phase !== "draining") return withKill(state, event.kill, event.at);
      return { ...state, stop: state.stop ?? { kill: event.kill } };
    case "drained":
      return afterDraining(state, event.hasLeftovers);
    case "leftoversGone":
      return state.phase === "ended" ? { ...state, hasLeftovers: false, ports: [] } : state;
    case "closed":
      return { ...state, isLogOpen: false };
    case "abandoned":
      return { ...state, isAbandoned: true };
    case "unlogged":
      return state.isUnlogged ? state : { ...state, isUnlogged: true };
  }
}
