// Where the tools are, and how they get there. They are never our dependencies.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { PROJECT } from "../../test/support/home.ts";
import type { Tool } from "./tool.ts";

const FOLDER = resolve(process.env.TRUTH_TOOLS || join(PROJECT, ".truth"));
const [NPM, CONDA] = ["npm", "conda"].map((name) => join(FOLDER, name));
export const MODULES = join(NPM, "node_modules");
export const BINS = [join(MODULES, ".bin"), join(PROJECT, "node_modules/.bin"), join(CONDA, "bin")];

export const isInstalled = ({ programs }: Tool) =>
  programs.every((program) => BINS.some((bin) => existsSync(join(bin, program))));

export function install(tools: Tool[]) {
  const [npm, conda] = ["npm", "conda"].map((from) => [...new Set<string>(tools.flatMap((tool) => tool[from] ?? []))]);
  const run = (program: string, args: string[]) => execFileSync(program, args, { stdio: ["ignore", 2, 2] });
  if (npm.length > 0) {
    if (mkdirSync(NPM, { recursive: true })) writeFileSync(join(NPM, "package.json"), '{ "private": true }\n');
    run("npm", ["install", "--prefix", NPM, "--save-exact", "--no-audit", "--no-fund", ...npm]);
  }
  if (conda.length === 0) return;
  const channel = ["--override-channels", "-c", "conda-forge"];
  try {
    run("micromamba", [
      existsSync(CONDA) ? "install" : "create",
      "--yes",
      "--quiet",
      "--prefix",
      CONDA,
      ...channel,
      ...conda,
    ]);
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
    console.error(`Without micromamba, these cannot be installed: ${conda.join(", ")}.`);
  }
}
