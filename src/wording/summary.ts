// What a session is told of tasks that come from outside its present run: one line, however many they are.
import type { SummaryKind, TaskFacts } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import type { Tone } from "./chat-details.ts";
import { andPorts, label, stateWords } from "./task.ts";

const MOST_NAMED = 20;
const COMMAND_CHARACTERS = 60;

function endsOf(tasks: readonly TaskFacts[]): string {
  const byState = Map.groupBy(tasks, (facts) => stateWords(facts));
  return [...byState].map(([words, same]) => `${same.map(label).join(", ")} ${words}`).join("; ");
}

const withCommand = (facts: TaskFacts): string =>
  `${label(facts)}${andPorts(facts)}: ${oneLine(facts.spec.command, COMMAND_CHARACTERS)}`;

export function summaryWords(kind: SummaryKind, all: readonly TaskFacts[]): { tone: Tone; event: string } {
  const tasks = all.slice(-MOST_NAMED);
  const more = all.length > tasks.length ? `; and ${all.length - tasks.length} more` : "";
  const running = tasks.map(withCommand).join("; ") + more;
  switch (kind) {
    case "ended-earlier": {
      const tone = tasks.some(({ hasFailed }) => hasFailed) ? "error" : "warning";
      return { tone, event: `From before this session was opened: ${endsOf(tasks)}${more}` };
    }
    case "kept":
      return { tone: "muted", event: `Kept running from the previous session: ${running}` };
    case "detached-here":
      return { tone: "muted", event: `Other sessions' detached tasks run here (a name works as an id): ${running}` };
  }
}
