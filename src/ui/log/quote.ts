import type { Task } from "../../engine/index.ts";
import { stripControls } from "../../streams/text/clean.ts";
import { fenceFor } from "../../wording/fence.ts";
import { titleOf } from "../parts/look.ts";
import type { ScreenRow } from "./viewport.ts";

const MAX_LINE_CHARACTERS = 2000;

const shortened = (text: string): string =>
  text.length > MAX_LINE_CHARACTERS ? `${text.slice(0, MAX_LINE_CHARACTERS).toWellFormed()}…` : text;

/** The lines that are on screen, as text for a message to the model: whole, without colours, and fenced. */
export function quote(items: readonly Task[], rows: readonly ScreenRow[]): string {
  const output = [...new Set(rows.map(({ line }) => line))]
    .map(({ text }) => shortened(stripControls(text)))
    .join("\n");
  const fence = fenceFor(output);
  return `From the output of ${items.map(titleOf).join(", ")}:\n${fence}\n${output}\n${fence}\n`;
}
