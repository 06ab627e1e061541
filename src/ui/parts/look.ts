import type { Theme } from "@earendil-works/pi-coding-agent";
import { hasFailed, type Status } from "../../engine/index.ts";
import type { Tone } from "../../wording/chat-details.ts";
import { MARKS } from "../chat.ts";

/** How a task is marked and coloured. */
export interface Look {
  readonly tone: Tone;
  readonly mark: string;
}

export function lookOfStatus(status: Status): Look {
  const tones: Partial<Record<Status["kind"], Tone>> = { running: "accent", waiting: "muted", exited: "success" };
  const tone = hasFailed(status) ? "error" : (tones[status.kind] ?? "warning");
  return { tone, mark: MARKS[tone] };
}

export const coloured = ({ tone }: Look, text: string, theme: Theme): string => theme.fg(tone, text);

export const markOf = (look: Look, theme: Theme): string => coloured(look, look.mark, theme);
