// Advice that only the model can follow. Loaded at start-up, so it imports nothing.

export const HOW_TO_RESUME = " (signal CONT resumes it)";

const NAMES_A_TOOL = /\bbash(_(output|tasks|kill|watch|send)| background)\b/;

/**
 * Our own words as the person should see them. Most advice is kept apart from the start, but an error is one string.
 * A task's line in a list is left whole, since its command may say anything.
 */
export function withoutAdvice(text: string): string {
  const kept = (line: string): string =>
    line
      .split(/(?<=\.) (?=[A-Z])/)
      .filter((sentence) => line.includes(" | ") || !NAMES_A_TOOL.test(sentence))
      .join(" ");
  const lines = text.replaceAll(HOW_TO_RESUME, "").split("\n");
  return lines.flatMap((line) => (line === "" ? line : kept(line) || [])).join("\n") || text;
}
