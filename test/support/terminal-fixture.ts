import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { useHome } from "./fixtures.ts";
import type { Home, HomeOptions } from "./home.ts";
import { startInTerminal, type TerminalOptions } from "./terminal.ts";

/** A real Pi in a real terminal. The test fails if Pi has died by its end. */
export async function useTerminal(options: HomeOptions & TerminalOptions & { home?: Home } = {}) {
  const pi = await startInTerminal(options.home ?? (await useHome(options)), options);
  onTestFinished(async () => {
    expect(pi.hasExited(), pi.text()).toBe(false);
    await pi.stop();
  });
  return { ...pi, open: (gate: string) => writeFileSync(join(pi.home.cwd, gate), "") };
}

/** A command that waits until the test opens `gate`. */
export const waitAt = (gate: string) => `until [ -e ${gate} ]; do sleep 0.02; done`;
export const inBackground = (command: string, more = {}) => ["bash", { command, background: true, ...more }];
