// Builds what users run into bundle/. It is npm's `prepare`, so it also runs in an install from git, which has no dev
// dependencies and may have an old Node.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const PROJECT = fileURLToPath(new URL("..", import.meta.url));
const BUNDLE = join(PROJECT, "bundle");

/** Takes Pi's packages from where src/index.ts puts them, since only a file that Pi transpiles can import them. */
const peers = {
  name: "peers",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(@earendil-works\/|typebox)/ }, ({ path }) => ({ path, namespace: "peer" }));
    onLoad({ filter: /./, namespace: "peer" }, ({ path }) => ({
      contents: `module.exports = globalThis[Symbol.for("pi-bg-streams/peers")][${JSON.stringify(path)}];`,
    }));
  },
};

// Nothing is minified, so a stack trace has the source's names. `node --enable-source-maps` gives its lines too.
const common = {
  absWorkingDir: PROJECT,
  outdir: BUNDLE,
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node22",
  sourcemap: true,
  sourcesContent: false,
  metafile: true,
  logLevel: "warning",
  // For Node, rxjs offers CommonJS, from which unused operators cannot be dropped.
  alias: { rxjs: "./node_modules/rxjs/dist/esm/index.js" },
  // These load on first need, which many sessions never have.
  external: ["@lydell/node-pty", "@xterm/headless", "chokidar"],
};
const builds = await Promise.all(
  [
    { entryPoints: ["src/pi/extension.ts"], entryNames: "[name]-[hash]", splitting: true, plugins: [peers] },
    { entryPoints: { "cli/main": "src/cli/main.ts" } },
    { entryPoints: ["src/process/platform/windows/supervisor/start.mjs"], outExtension: { ".js": ".mjs" } },
  ].map((options) => build({ ...common, ...options })),
);

const pathsOf = (side) => builds.flatMap(({ metafile }) => Object.keys(metafile[side]));
const current = new Set(["cli", ...pathsOf("outputs").map((path) => path.replace("bundle/", ""))]);
for (const name of readdirSync(BUNDLE)) if (!current.has(name)) rmSync(join(BUNDLE, name), { recursive: true });

const packages = new Set(pathsOf("inputs").flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []));
const licences = [...packages].sort().map((path) => {
  const folder = resolve(PROJECT, path);
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${path.split("/").at(-1)}\n\n${readFileSync(join(folder, file), "utf8")}`;
});
writeFileSync(join(BUNDLE, "LICENSES.txt"), licences.join(`\n${"-".repeat(80)}\n`));
