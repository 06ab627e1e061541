// Builds Pi's standalone binary, as Pi's own release does, for the tests to run in: npm run build:bun [-- BUN_VERSION]
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { BUN_PI, PROJECT } from "../test/support/home.ts";

const version = process.argv[2] ?? "1.3.14";
const pi = join(PROJECT, "node_modules/@earendil-works/pi-coding-agent");
const folder = dirname(BUN_PI);
const tools = join(folder, "tools");
const bun = `@oven/bun-${process.platform}-${process.arch === "arm64" ? "aarch64" : process.arch}`;
const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd: tools, stdio: "inherit" });

mkdirSync(tools, { recursive: true });
writeFileSync(join(tools, "package.json"), '{ "private": true }\n');
run("npm", "install", "--prefix", tools, "--no-audit", "--no-fund", "--ignore-scripts", `${bun}@${version}`);
const flags = ["--no-compile-autoload-bunfig", "--no-compile-autoload-dotenv", "--compile-autoload-package-json"];
run(
  join(tools, "node_modules", bun, "bin/bun"),
  "build",
  "--compile",
  ...flags,
  join(pi, "dist/bun/cli.js"),
  "--outfile",
  BUN_PI,
);
cpSync(join(pi, "package.json"), join(folder, "package.json"));
cpSync(join(pi, "dist/modes/interactive/theme"), join(folder, "theme"), { recursive: true });
