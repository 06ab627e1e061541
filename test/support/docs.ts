import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "./home.ts";

/** A page's code blocks in one language, each with the `text` block that follows it, if any. */
export function examplesIn(page: string, language: string) {
  const blocks = [...readFileSync(join(PROJECT, page), "utf8").matchAll(/^```(\w*)\n(.*?)^```$/gms)];
  return blocks.flatMap(([, name, code], index) => {
    const [, nextName, output] = blocks[index + 1] ?? [];
    return name === language ? { code, output: nextName === "text" ? output : undefined } : [];
  });
}
