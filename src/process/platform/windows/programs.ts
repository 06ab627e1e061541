import { execFile } from "node:child_process";
import { join } from "node:path";

const PATIENCE_MS = 20_000;

/** Helpers run here: Windows cannot delete or rename a folder in which a process runs. */
export const systemFolder = (): string => join(process.env.SystemRoot ?? "C:\\Windows", "System32");

/** By its full path, since Windows would look in the project's folder first. */
export const systemProgram = (name: string): string => join(systemFolder(), name);

/** What a program prints, whatever its exit code. Rejects if it cannot be started or does not finish. */
export function outputOf(file: string, args: readonly string[], env?: NodeJS.ProcessEnv): Promise<string> {
  const options = { env, cwd: systemFolder(), windowsHide: true, timeout: PATIENCE_MS, maxBuffer: 64 * 2 ** 20 };
  return new Promise((resolve, reject) => {
    const child = execFile(file, args, options, (error, stdout) =>
      error && typeof error.code !== "number" ? reject(error) : resolve(stdout),
    );
    child.stdin?.end(); // PowerShell waits for the end of its input
  });
}

/** Reads what one of Windows's slow programs lists. Callers share a run that is under way, and a failure lists nothing. */
export function listingOf<Item>(
  name: string,
  args: readonly string[],
  parse: (text: string) => Item[],
): () => Promise<Item[]> {
  let running: Promise<Item[]> | undefined;
  return () =>
    (running ??= outputOf(systemProgram(name), args)
      .then(parse, () => [])
      .finally(() => {
        running = undefined;
      }));
}
