import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { lastValueFrom, toArray } from "rxjs";
import { expect, onTestFinished } from "vitest";
import { lines, sanitize, type TailOptions, tailFile } from "../../src/streams/index.ts";
import { useFolder } from "./streams.ts";
import { until } from "./until.ts";

export function follow(path: string, options?: TailOptions) {
  const seen: string[] = [];
  const subscription = tailFile(path, options)
    .pipe(sanitize(), lines({ partialAfterMs: Number.POSITIVE_INFINITY }))
    .subscribe({ next: ({ text }) => seen.push(text), error: (error) => seen.push(`error: ${error.message}`) });
  onTestFinished(() => subscription.unsubscribe());
  async function sees(...expected: string[]) {
    await until(
      () => seen.length >= expected.length,
      () => `${expected}, having ${seen}`,
    );
    expect(seen).toEqual(expected);
  }
  return { seen, sees, subscription };
}

export function useLog(content?: string, name = "app.log") {
  const path = join(useFolder(), name);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}
export const textsOf = async (chunks) =>
  (await lastValueFrom(chunks.pipe(sanitize(), lines(), toArray()))).map(({ text }) => text);
