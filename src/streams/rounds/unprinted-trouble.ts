import type { Shown } from "../digest/excerpt.ts";
import { digestLine } from "../digest/trouble.ts";
import type { Result } from "./watchers.ts";

const MOST_NAMED = 5;

export const stillFailingIn = ({ outcomes, doubtful }: Result): string[] => [
  ...outcomes.flatMap(({ stillFailing }) => stillFailing),
  ...doubtful,
];

/** What keeps a round from passing, though it was not printed in it. */
export function unprintedTrouble(result: Result): Shown {
  const { outcomes, standing } = result;
  const names = stillFailingIn(result);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  const inherited = outcomes.flatMap(({ inherits }) => inherits ?? []);
  const lines = [...standing.flatMap(({ run, inherits }) => inherits ?? run.troubleLines), ...inherited];
  const findings = [...outcomes, ...standing].flatMap(({ run }) => run.finding ?? []);
  const texts = [
    ...(findings.length > 0 ? ["[Loading its page shows:]", ...findings] : []),
    ...(lines.length > 0 ? ["[Still failing from an earlier round:]", ...lines.map(({ text }) => text)] : []),
    ...(names.length > 0
      ? [`[Failed earlier, and not seen to pass since: ${names.slice(0, MOST_NAMED).join(", ")}${more}]`]
      : []),
  ];
  return { text: texts.join("\n"), lines: lines.map(({ number, text }) => digestLine(number, text)) };
}
