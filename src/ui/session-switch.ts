import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Engine, isKeepable, type Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { label, plural } from "../wording/task.ts";

const MOST_SHOWN = 8;
const ANSWERS = { keep: "Yes, keep running", stop: "No, stop" } as const;

const taskLines = (tasks: readonly Task[]): string[] => [
  ...tasks.slice(0, MOST_SHOWN).map((task) => `${label(task)}: ${oneLine(task.spec.command, 50)}`),
  ...(tasks.length > MOST_SHOWN ? [`+${tasks.length - MOST_SHOWN} more`] : []),
];

/** Asks whether the running services go on in the next session. Esc calls the switch off. */
export async function askToKeep(
  { tasks }: Engine,
  { mode, ui }: ExtensionContext,
): Promise<"keep" | "stop" | "cancel"> {
  const services = tasks.running.filter(isKeepable);
  if (mode !== "tui" || services.length === 0) return "stop";
  const others = tasks.running.filter((task) => !isKeepable(task) && !task.poolId).length;
  const lines = [
    `Keep ${plural(services.length, "service")} running in the next session?`,
    ...taskLines(services),
    others > 0 && `${plural(others, "other task")} will be stopped either way.`,
  ];
  const answer = await ui.select(lines.filter(Boolean).join("\n"), Object.values(ANSWERS));
  if (answer === undefined) return "cancel";
  return answer === ANSWERS.keep ? "keep" : "stop";
}

/** Gives a function that says what a quit has stopped. The context may be stale by then, and the terminal UI is gone. */
export function stoppedReporter({ mode, ui }: ExtensionContext): (closed: readonly Task[]) => void {
  return (closed) => {
    const stopped = closed.filter(({ facts }) => !facts.isAlive);
    if (stopped.length === 0) return;
    const text = [`Stopped ${plural(stopped.length, "background task")}:`, ...taskLines(stopped)].join("\n  ");
    if (mode === "tui") console.log(text);
    else if (mode === "rpc") ui.notify(text, "info");
  };
}
