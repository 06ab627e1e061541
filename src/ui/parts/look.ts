// How a task's facts are drawn, in every view.

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Status, Task, TaskFacts } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { withoutAdvice } from "../../wording/advice.ts";
import type { Tone } from "../../wording/chat-details.ts";
import { duration, knownEndOf, label, plural, stateWords } from "../../wording/task.ts";
import { minuteWords } from "../../wording/time.ts";
import { MARKS } from "../chat.ts";
import { type Look, troubleOf } from "./trouble.ts";

export function lookOf(facts: TaskFacts): Look {
  const tones: Partial<Record<Status["kind"], Tone>> = { running: "accent", waiting: "muted", exited: "success" };
  const tone = facts.hasFailed || facts.standing.crash ? "error" : (tones[facts.status.kind] ?? "warning");
  return troubleOf(facts) ?? { tone, mark: MARKS[tone] };
}

export const coloured = ({ tone }: Look, text: string, theme: Theme): string => theme.fg(tone, text);

export const markOf = (look: Look, theme: Theme): string => coloured(look, look.mark, theme);

export const titleOf = ({ id, name }: Task): string => label({ id, name });

export const rowWords = (facts: TaskFacts): string =>
  [withoutAdvice(stateWords(facts)), troubleOf(facts)?.words].filter(Boolean).join(", ");

/** Runtime and limit, place, ports, what it waits for, a watcher's pass, and matches. */
export function briefDetailsOf(facts: TaskFacts, theme: Theme): string[] {
  const {
    spec,
    status,
    runtimeMs,
    location,
    limitSeconds,
    ports,
    matches,
    standing: { round },
  } = facts;
  const limit = limitSeconds && status.kind === "running" ? `/${duration(limitSeconds * 1000)}` : "";
  const runtime = duration(status.kind === "running" ? Math.floor(runtimeMs / 1000) * 1000 : runtimeMs);
  return [
    theme.fg("muted", runtime + limit),
    ...(location ? [theme.fg("warning", `[${oneLine(location, 40)}]`)] : []),
    ...(ports.length > 0 ? [theme.fg("success", ports.map((port) => `:${port}`).join(" "))] : []),
    ...(status.kind === "waiting" && spec.after
      ? [theme.fg("muted", `after ${oneLine(spec.after.join(", "), 60)}`)]
      : []),
    ...(status.kind === "running" && round?.verdict === "passed" ? [theme.fg("success", "passed")] : []),
    ...(matches > 0 ? [theme.fg("warning", plural(matches, "match", "matches"))] : []),
  ];
}

function endWords(facts: TaskFacts, theme: Theme): string[] {
  const endedAt = knownEndOf(facts);
  return endedAt === undefined ? [] : [theme.fg("muted", `ended ${minuteWords(endedAt)}`)];
}

export const detailsOf = (facts: TaskFacts, theme: Theme): string[] => [
  ...(facts.isFile ? [] : briefDetailsOf(facts, theme)),
  ...endWords(facts, theme),
  ...(facts.poolId && !facts.stored ? [theme.fg("muted", "detached")] : []),
  ...(facts.spec.isPrivate ? [theme.fg("muted", "private")] : []),
];
