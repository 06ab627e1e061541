import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type HomeOptions, makeHome, PROJECT } from "../test/support/home.ts";
import type { Call } from "../test/support/model.ts";
import { type Pi, startPi } from "../test/support/pi.ts";
import { progress } from "./measure.ts";

const PEERS = join(PROJECT, ".peers");

/** Without `foreground` it leaves Pi's bash alone; without `ready` it cannot wait for a line. */
export interface System {
  name: string;
  package?: string;
  /** It sends no notice when a task ends. */
  silent?: boolean;
  foreground?: (command: string) => Call;
  background?: (command: string) => Call;
  ready?: (command: string, text: string) => Call;
}

let names = 0;
export const bash = (command: string): Call => ["bash", { command }];
const inBackground = (command: string): Call => ["bash", { command, background: true }];

export const BARE: System = { name: "Pi", foreground: bash };
export const OURS: System = {
  name: "ours",
  foreground: bash,
  background: inBackground,
  ready: (command, waitFor) => ["bash", { command, waitFor }],
};
const PEER_SYSTEMS: System[] = [
  { name: "pify", package: "@pify/shell-background", foreground: bash, background: inBackground },
  {
    name: "99percent",
    package: "@99percentpeople/pi-background-tasks",
    silent: true,
    background: (command) => ["bg_start", { name: `t${++names}`, command }],
  },
  {
    name: "processes",
    package: "@aliou/pi-processes",
    background: (command) => ["process", { action: "start", name: `t${++names}`, command }],
    ready: (command, pattern) => [
      "process",
      { action: "start", name: `t${++names}`, command, notify: { logMatches: [{ pattern }] } },
    ],
  },
  {
    name: "unified-exec",
    package: "pi-unified-exec",
    foreground: (cmd) => ["exec_command", { cmd }],
    background: (cmd) => ["exec_command", { cmd, yield_time_ms: 250, on_exit: "wake" }],
  },
];

const pathOf = (system: System) => (system.package ? join(PEERS, "node_modules", system.package) : PROJECT);

export function installPeers() {
  const missing = PEER_SYSTEMS.filter((system) => !existsSync(pathOf(system))).map((system) => system.package);
  if (missing.length > 0) {
    progress(`installing ${missing.join(", ")} into .peers/`);
    mkdirSync(PEERS, { recursive: true });
    if (!existsSync(join(PEERS, "package.json"))) writeFileSync(join(PEERS, "package.json"), "{}");
    execFileSync("npm", ["install", "--prefix", PEERS, "--legacy-peer-deps", "--no-audit", ...missing], {
      stdio: ["ignore", 2, 2],
    });
  }
  return PEER_SYSTEMS;
}

export const extensionsOf = (system: System) => (system === BARE ? [] : [pathOf(system)]);

export async function withPi<T>(
  system: System,
  measure: (pi: Pi) => T | Promise<T>,
  options: HomeOptions & { extensions?: string[] } = {},
) {
  const home = await makeHome(options);
  try {
    const pi = await startPi(home, { extensions: options.extensions ?? extensionsOf(system) });
    const result = await measure(pi);
    await pi.stop();
    return result;
  } finally {
    home.remove();
  }
}
