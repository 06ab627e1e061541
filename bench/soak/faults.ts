import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Round } from "./round.ts";
import { guards } from "./system.ts";

/** Kills Pi's guard, and returns whether there was one. */
export function killGuard({ pi }: Round) {
  const guard = guards().find(({ parent }) => parent === pi.pid);
  return guard !== undefined && process.kill(guard.pid, "SIGKILL");
}

/** Both commands end the run that is under way. */
function interrupt({ ledger, pi }: Round, type: "abort" | "compact") {
  ledger.abort();
  return pi.send({ type });
}

/** What may happen in the middle of a batch. A fault returns `false` if it found no chance to. */
export const FAULTS: Record<string, (round: Round) => unknown> = {
  none: () => false,
  Esc: (round) => interrupt(round, "abort"),
  async "Esc with calls queued"(round) {
    const isWait = ({ type, args }) => type === "tool_execution_start" && args.wait === 300;
    await round.pi.event(isWait, { from: round.batchFrom, what: "the wait that Esc is to end" });
    await sleep(round.random.below(200));
    await interrupt(round, "abort");
  },
  "provider errors": (round) => (round.failingRequests = 1 + round.random.below(4)),
  compaction: (round) => interrupt(round, "compact"),
  async "/reload"(round) {
    // Pi refuses a reload during a run, and a notice may start one at any moment.
    await round.idle();
    await round.pi.command("/do-reload-if-idle");
  },
  "deleted logs"({ ledger, home }) {
    ledger.suffer("deleted logs");
    const root = join(home.state, "pi-bg");
    for (const folder of readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isDirectory())) {
      for (const name of readdirSync(join(root, folder.name)).filter((name) => /^[bf]g-\w+\.log(\.gz)?$/.test(name)))
        rmSync(join(root, folder.name, name), { force: true });
    }
  },
  async "suspended Pi"(round) {
    process.kill(round.pi.pid, "SIGSTOP");
    await Promise.all([sleep(200 + round.random.below(4000)), round.killFromOutside({ isSuspended: true })]).finally(
      () => process.kill(round.pi.pid, "SIGCONT"),
    );
  },
  "killed guard": killGuard,
  async "full disk"({ disk, ledger, random }) {
    if (!disk) return false;
    ledger.suffer("full disk");
    const isFull = disk.fill();
    await sleep(200 + random.below(1000));
    disk.free();
    return isFull;
  },
};
