import { isService, mayReload, readyWith, type TaskSpec } from "./spec.ts";
import { standingOf } from "./standing.ts";
import {
  hasEnded,
  hasFailed,
  hasLeftovers,
  isAlive,
  isSuspended,
  killReasonOf,
  launchedOf,
  runOf,
  statusOf,
  type TaskState,
} from "./state.ts";

const USAGE_HOLDS_MS = 5000;

/** All that is known of a task at one moment. Every tool, view, event and command shows this, and nothing else. */
export type TaskFacts = ReturnType<typeof factsOf>;

export function factsOf(spec: TaskSpec, state: TaskState, now: number) {
  const { listing } = state;
  const [launched, status] = [launchedOf(state), statusOf(state)];
  const { input, screen } = launched?.execution ?? {};
  const end = hasEnded(state) ? state : undefined;
  return {
    /** `bg-N`. A foreground command goes by the name of its log until it is promoted. */
    id: state.id,
    name: listing?.name,
    spec,
    isService: isService(spec),
    isListed: listing !== undefined,
    isUsers: listing?.startedBy === "user",
    sessionId: listing?.sessionId ?? "",
    project: listing?.project ?? spec.cwd,
    stored: listing?.stored,
    /** It is only someone else's log file, with no command behind it. */
    isFile: listing?.stored?.isFile === true,
    /** Any Pi can take over a detached task, but no other. */
    isUnderOtherPi: listing?.stored !== undefined && !launched?.poolId,
    location: launched?.location,
    poolId: launched?.poolId,
    assignedPort: launched?.assignedPort,
    /** Where a server is to answer: `spec.ready`, with the assigned port in place of `$PORT`. */
    ready: readyWith(spec.ready, launched?.assignedPort),
    status,
    startedAt: state.startedAt,
    endedAt: end?.endedAt,
    runtimeMs: Math.max(0, (end?.endedAt ?? now) - state.startedAt),
    limitSeconds: state.limitSeconds,
    /** Its command was started. */
    hasRun: launched !== undefined,
    hasEnded: end !== undefined,
    hasFailed: hasFailed(status),
    isAlive: isAlive(state),
    isSuspended: isSuspended(state),
    hasLeftovers: hasLeftovers(state),
    leftoversKilledFor: end?.leftoversKilledFor,
    killReason: killReasonOf(state),
    isLogOpen: state.isLogOpen,
    isUnlogged: state.isUnlogged === true,
    /** Absent if it takes no input. */
    input: input && { isOpen: input.open, backlog: input.backlog, isTerminal: screen !== undefined },
    /** The named services that it started after, directly or through jobs. */
    needs: state.needs ?? [],
    /** What the verdicts that let it start may not have covered. */
    doubts: state.doubts ?? [],
    waitsFor: (status.kind === "waiting" && state.waitsFor) || [],
    /** Why a command that was expected to end looks as if it never will. */
    idling: status.kind === "running" && !mayReload(spec) ? state.idling : undefined,
    restarts: state.rerun?.restarts ?? 0,
    /** Where in the log its newest run begins. */
    runOffset: runOf(state).logOffset,
    /** The latest restarts, oldest first, as far as their times are known. */
    respawns: state.respawns ?? [],
    hasGivenUp: state.hasGivenUp === true,
    ports: state.ports,
    /** Only for a moment after someone has had it measured. */
    usage: isAlive(state) && state.usage && now - state.usage.at < USAGE_HOLDS_MS ? state.usage : undefined,
    wasSentSigkill: state.wasSentSigkill === true,
    /** How many lines its watches have matched. */
    matches: state.matched?.count ?? 0,
    errorStarts: state.errorStarts ?? [],
    standing: standingOf(spec, state),
  } as const;
}
