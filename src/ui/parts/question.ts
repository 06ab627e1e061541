import type { Theme } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../../streams/text/clean.ts";
import { rule, wrapped } from "./fit.ts";
import { CONFIRM, handleKey, hintsLine, type KeyHints } from "./keys.ts";

const COMMAND_ROWS = 4;
const ANSWERS: KeyHints = [
  ["y", "yes"],
  ["n", "no"],
];

/** A yes-or-no question about a command, asked at the foot of a view. */
export interface Question {
  readonly text: string;
  readonly command: string;
  onYes(): void;
}

export const questionLines = ({ text, command }: Question, theme: Theme, width: number): string[] => [
  rule(theme.bold(theme.fg("warning", text)), theme, width),
  ...wrapped(oneLine(command, 2000), width, COMMAND_ROWS),
  hintsLine(ANSWERS, theme, width),
];

/** Any other key is a no, so that text meant for the editor cannot run on to a `y` or Enter. */
export function answerQuestion({ onYes }: Question, data: string, close: () => void): void {
  close();
  handleKey(data, [[["y", "Y", CONFIRM], onYes]]);
}
