// Runs commands with a Node that Pi accepts and the dependencies installed, fetching either if need be:
//
//   node scripts/with-node.mjs COMMAND [ARGUMENTS] [--then COMMAND [ARGUMENTS]]...
//
// It is plain JavaScript and uses no shell, so that it starts on an old Node and from a Windows prompt.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const PROJECT = fileURLToPath(new URL("..", import.meta.url));
const [CONDA, NPM] = ["conda", "npm"].map((name) => join(PROJECT, ".node", name));
const LOCAL_NODES = [join(CONDA, "bin/node"), join(CONDA, "node"), join(NPM, "node_modules/node/bin/node")];
/** The package behind each tool. On Windows, `node_modules/.bin` holds only scripts that need a shell. */
const TOOLS = { biome: "@biomejs/biome", tsc: "typescript", vitest: "vitest" };
const TO_STDERR = { stdio: ["ignore", 2, 2] };

function isNewEnough(version) {
  const [major, minor] = version.replace("v", "").split(".").map(Number);
  return major * 1000 + minor >= 22_019;
}

const localNode = () => LOCAL_NODES.find((node) => isNewEnough(`${spawnSync(node, ["--version"]).stdout}`));

function npm(node, args) {
  const cli = process.env.npm_execpath;
  const [file, ...start] = cli?.endsWith("npm-cli.js") ? [node, cli] : ["npm"];
  return spawnSync(file, [...start, ...args, "--no-audit", "--no-fund"], TO_STDERR).status === 0;
}

function nodeFromConda() {
  if (spawnSync("micromamba", ["--version"]).error) return undefined;
  console.error("Installing Node 24 from conda-forge into .node/");
  const channel = ["--override-channels", "-c", "conda-forge"];
  spawnSync("micromamba", ["create", "--yes", "--quiet", "--prefix", CONDA, ...channel, "nodejs=24"], TO_STDERR);
  return localNode();
}

function nodeFromNpm() {
  console.error("Installing npm's node@24 package into .node/");
  mkdirSync(NPM, { recursive: true });
  writeFileSync(join(NPM, "package.json"), JSON.stringify({ private: true, allowScripts: { node: true } }));
  npm(process.execPath, ["install", "--prefix", NPM, "node@24"]);
  return localNode();
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

function installDependencies(node) {
  const [lock, installed] = ["package-lock.json", "node_modules/.installed-lock"];
  // A linked node_modules belongs to another checkout, which keeps it up to date.
  if (lstatSync("node_modules", { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(lock))) return;
  console.error("Installing dependencies with npm ci");
  // `npm pack --dry-run` hands its flag down through the environment.
  if (!npm(node, ["ci", "--include=dev", "--dry-run=false"])) fail("npm ci failed.");
  copyFileSync(lock, installed);
}

function programOf(name, node) {
  if (name === "node") return [node];
  if (!Object.hasOwn(TOOLS, name)) return [name];
  const folder = join(PROJECT, "node_modules", TOOLS[name]);
  return [node, join(folder, JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).bin[name])];
}

async function run([file, ...args]) {
  const child = spawn(file, args, { stdio: "inherit" });
  for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"]) {
    // A terminal sends ctrl+c to the child itself.
    process.on(signal, () => (signal === "SIGINT" && process.stdin.isTTY) || child.kill(signal));
  }
  const [code, signal] = await once(child, "exit").catch((error) => fail(`Cannot run ${file}: ${error.message}`));
  return code ?? 128 + constants.signals[signal];
}

process.chdir(PROJECT);
const node = isNewEnough(process.version) ? process.execPath : (localNode() ?? nodeFromConda() ?? nodeFromNpm());
if (!node) fail("Pi needs Node 22.19 or later, and none could be installed. Get one from https://nodejs.org.");
if (node !== process.execPath) process.env.PATH = dirname(node) + delimiter + process.env.PATH;
installDependencies(node);
process.env.PATH = join(PROJECT, "node_modules/.bin") + delimiter + process.env.PATH;

const commands = [[]];
for (const word of process.argv.slice(2)) {
  if (word === "--then") commands.push([]);
  else commands.at(-1).push(word);
}
for (const [name, ...args] of commands) {
  if (!name) fail("Usage: node scripts/with-node.mjs COMMAND [ARGUMENTS] [--then COMMAND [ARGUMENTS]]...");
  const code = await run([...programOf(name, node), ...args]);
  if (code !== 0) process.exit(code);
}
