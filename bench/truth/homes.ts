// Scratch homes for the tools, which leave no process behind however the run ends.
import { constants } from "node:os";
import { delimiter } from "node:path";
import { type Home, makeHome } from "../../test/support/home.ts";
import { HOSTS } from "../../test/support/hosts.ts";
import { BINS } from "./install.ts";
import type { Tool } from "./tool.ts";

/** How long any answer is waited for. */
export const WAIT_SECONDS = 20;

const homes = new Set<Home>();

export async function openHome(tool: Tool, host?: string) {
  // Tools behave differently in CI and under `npm run`.
  const unset = Object.keys(process.env).filter((name) => /^(CI|GITHUB_ACTIONS|npm_.*)$/.test(name));
  const home = await makeHome({
    // Promotion ends a call whose `after` is never decided.
    settings: { backgroundBash: { promoteAfterSeconds: WAIT_SECONDS } },
    env: {
      ...Object.fromEntries(unset.map((name) => [name, undefined])),
      PATH: [...BINS, process.env.PATH].join(delimiter),
      DO_NOT_TRACK: "1",
      npm_config_update_notifier: "false",
      // Python takes a cached file for current if the source has the same size and second.
      PYTHONDONTWRITEBYTECODE: "1",
      GIT_CONFIG_NOSYSTEM: "1",
      ...tool.env,
    },
  });
  homes.add(home);
  if (host) HOSTS[host](home);
  return home;
}

export function closeHome(home: Home) {
  // A reloader may start a process between the look and the kill.
  do home.remove();
  while (home.processes().length > 0);
  homes.delete(home);
}

process.on("exit", () => homes.forEach(closeHome));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}
