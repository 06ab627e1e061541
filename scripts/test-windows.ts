// Drives real Windows Pi: natively on Windows, and elsewhere under Wine. Arguments go to `node --test`, as in
// npm run test:windows -- --test-name-pattern=detached
import { spawnSync } from "node:child_process";
import { isWindows } from "../test/support/windows-home.ts";

// Vitest needs native packages of its own system, which a checkout on Linux lacks, so these tests use Node's runner.
// One file at a time: Wine's taskkill takes an orphan for the child of whoever has its dead parent's pid now.
const OPTIONS = [
  "--test",
  "--test-reporter=spec",
  "--test-concurrency=1",
  "--test-timeout=1200000",
  "--test-force-exit",
];
const given = process.argv.slice(2);
const files = given.some((word) => word.endsWith(".ts")) ? [] : ["test/windows/*.win.ts"];
const [program, ...start] = isWindows ? [process.execPath] : ["bash", "scripts/wine.sh"];
process.exitCode = spawnSync(program, [...start, ...OPTIONS, ...given, ...files], { stdio: "inherit" }).status ?? 1;
