import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { useHome } from "./fixtures.ts";
import { type HomeOptions, PROJECT } from "./home.ts";

/** A home whose working folder holds `files`, with this project's tools on the path and outside CI's manners. */
export async function useProject(files: Record<string, string>, options: HomeOptions = {}) {
  const PATH = [join(PROJECT, "node_modules/.bin"), dirname(process.execPath), process.env.PATH].join(delimiter);
  const home = await useHome({ ...options, env: { PATH, ...options.env } });
  for (const name of Object.keys(home.env)) if (/^(CI|VITEST.*|NODE_ENV|TEST|MODE)$/.test(name)) delete home.env[name];
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home.cwd, name)), { recursive: true });
    writeFileSync(join(home.cwd, name), content);
  }
  return home;
}
