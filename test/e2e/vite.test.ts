// A real Vite dev server in real Pi, with no browser: nobody but the extension asks for its page.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { quote } from "../../src/process/platform/posix/shell.ts";
import { bash } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { useProject } from "../support/programs.ts";

const VITE = "vite --host 127.0.0.1 --port 0";
const APP = {
  "index.html": '<link rel="stylesheet" href="/gone.css"><script type="module" src="./src/main.ts"></script>',
  "src/main.ts": 'import { add } from "./add";\nimport("./lazy");\nconsole.log(add);\nimport.meta.hot?.accept();\n',
  "src/add.ts": "export const add = 1;\n",
  "src/lazy.ts": 'import "./deep";\n',
  "src/deep.ts": "console.log(1);\n",
};
const WAIT = ["bash_output", { id: "dev", wait: 60 }];
/** Saves in one step. Vite can wake as a file is emptied and then drop the rest, which rightly gives no fresh verdict. */
const write = (path, content = APP[path]) => bash(`printf %s ${quote(content)} >../saved && mv ../saved ${path}`);
const withPlugin = (body) => `export default { plugins: [{ name: "own", ${body} }] };`;

async function useVite(files = {}, command = VITE) {
  const home = await useProject({ ...APP, ...files });
  const pi = await usePi({ home });
  async function ask(...calls) {
    const { data, text } = (await pi.run([[...calls, WAIT]], 120_000)).at(-1);
    return `${data.round?.fresh ? data.round.verdict : "stale"}: ${text}`;
  }
  return { pi, home, ask, first: await ask(bash(command, { server: true, name: "dev" })) };
}

test("each change gets a verdict on the whole page, and a failure stands until it is mended", async () => {
  const { ask, first } = await useVite();
  expect(first).toMatch(/^passed/);
  expect(await ask(write("src/add.ts", "export const add = 2;\n"))).toMatch(/^passed.*run-time errors unchecked/);
  expect(await ask(write("src/deep.ts", "console.log(1;\n"))).toMatch(/^failed.*deep\.ts/s);
  expect(await ask(write("src/add.ts"))).toMatch(/^failed/);
  expect(await ask(write("src/deep.ts"))).toMatch(/^passed/);
}, 240_000);

test("an export or a file that has gone fails the round, though Vite says nothing of it", async () => {
  const { ask } = await useVite();
  expect(await ask(write("src/add.ts", "export const sum = 1;\n"))).toMatch(
    /^failed.*src\/main\.ts imports add, which src\/add\.ts does not export/s,
  );
  expect(await ask(write("src/add.ts"))).toMatch(/^passed/);
  expect(await ask(bash("rm src/deep.ts"))).toMatch(/^failed.*deep/s);
  expect(await ask(write("src/lazy.ts", "export {};\n"))).toMatch(/^passed/);
}, 240_000);

test("a command after the server does not run on code that does not compile", async () => {
  const { pi, home } = await useVite({ "vite.config.js": 'export default { base: "/app/" };' });
  const deploy = bash("touch deployed", { after: ["dev"] });
  const [, refused] = await pi.run([[write("src/deep.ts", "console.log(1;\n"), deploy]], 120_000);
  expect(refused.text).toContain("dependency failed");
  expect(existsSync(join(home.cwd, "deployed"))).toBe(false);
  await pi.run([[write("src/deep.ts"), deploy]], 120_000);
  expect(existsSync(join(home.cwd, "deployed"))).toBe(true);
}, 240_000);

test("a start on code that does not compile fails, and holds back a command that came with it", async () => {
  const slow = 'transform: (_, id) => (id.includes("lazy") ? new Promise((done) => setTimeout(done, 1500)) : null)';
  const files = { ...APP, "src/deep.ts": 'import "./nope";\n', "vite.config.js": withPlugin(slow) };
  const pi = await usePi({ home: await useProject(files) });
  const start = bash(VITE, { server: true, waitFor: "Local:", name: "dev" });
  const [, deploy, verdict] = await pi.run([[start, bash("true", { after: ["dev"] }), WAIT]], 120_000);
  expect(deploy.text).toContain("dependency failed");
  expect(verdict.text).toMatch(/round 1 failed.*nope/s);
}, 240_000);

test("a change that Vite does not name gets a verdict if it breaks or mends the page", async () => {
  const { ask, pi } = await useVite({ "vite.config.js": withPlugin("handleHotUpdate: () => []") });
  expect(await ask(write("src/deep.ts", "console.log(1;\n"))).toMatch(/^failed.*deep\.ts/s);
  expect(await ask(write("src/deep.ts"))).toMatch(/^passed/);
  expect(await ask(write("src/add.ts", "export {};\n"))).toMatch(/^failed.*does not export/s);
  const [, deploy] = await pi.run([[write("notes.md", "# Notes\n"), bash("true", { after: ["dev"] })]], 120_000);
  expect(deploy.text).toContain("dependency failed");
  expect(await ask(write("src/add.ts"))).toMatch(/^passed/);
  expect(await ask(write("src/add.ts", "export const add = 2;\n"))).toMatch(/^stale.*no rebuild/);
}, 240_000);

test("a file that has never compiled passes once it is mended", async () => {
  const { ask, first } = await useVite({ "src/deep.ts": "const = " });
  expect(first).toMatch(/^failed/);
  expect(await ask(write("src/deep.ts"))).toMatch(/^passed/);
}, 240_000);

test("a second page that the config names is loaded too", async () => {
  const { ask } = await useVite({
    "vite.config.js": 'export default { build: { rollupOptions: { input: ["index.html", "./admin/index.html"] } } };',
    "admin/index.html": '<script type="module">import { more } from "../src/add.ts";</script>',
    "src/add.ts": "export const add = 1, more = 2;",
  });
  expect(await ask(write("src/add.ts"))).toMatch(/^failed.*admin\/index\.html imports more/s);
}, 240_000);

test("a broken config stands until Vite has restarted", async () => {
  const { ask } = await useVite({ "vite.config.js": "export default {};" });
  expect(await ask(write("vite.config.js", "export default {"))).toMatch(/^failed/);
  expect(await ask(write("src/add.ts", "export const add = 2;\n"))).toMatch(/^failed.*old config/s);
  expect(await ask(write("vite.config.js", "export default {};"))).toMatch(/^passed/);
  expect(await ask(write("src/add.ts"))).toMatch(/^passed/);
}, 240_000);

test("a page in another root, and its workers, are loaded", async () => {
  const files = {
    "site/vite.config.js": 'export default { root: "web", base: "/app/" };',
    "site/web/index.html": '<script type="module" src="/main.js"></script>',
    "site/web/main.js": 'new Worker(new URL("./work.js", import.meta.url), { type: "module" });',
    "site/web/work.js": 'import { a } from "./a.js";',
    "site/web/a.js": "export const a = 1;",
  };
  const { ask } = await useVite(files, `cd site && ${VITE}`);
  expect(await ask(write("site/web/a.js", "export const b = 1;"))).toMatch(/^failed.*\nwork\.js imports a,/s);
}, 240_000);

test("a page that Vite serves as one bundle gives no pass", async () => {
  const { ask } = await useVite({ "vite.config.js": "export default { experimental: { bundledDev: true } };" });
  expect(await ask(write("src/add.ts", "export const sum = 1;\n"))).not.toMatch(/^passed/);
}, 240_000);

test("a server with no index.html in its folder is sent no request", async () => {
  const logs = `configureServer(server) {
    const { appendFileSync } = process.getBuiltinModule("fs");
    appendFileSync("../asked", "");
    server.middlewares.use((request, _, next) => (appendFileSync("../asked", request.url), next()));
  }`;
  const { home, first } = await useVite({ "site/vite.config.js": withPlugin(logs) }, `cd site && ${VITE}`);
  expect(first).toMatch(/^passed/);
  expect(readFileSync(join(home.cwd, "asked"), "utf8")).toBe("");
}, 240_000);

test("a server that logs each request is asked once for a change", async () => {
  const logs = `configureServer(server) {
    server.middlewares.use((request, _, next) => (console.log("GET", request.url, 200), next()));
  }`;
  const { home, ask } = await useVite({ "vite.config.js": withPlugin(logs) }, `${VITE} | tee ../vite.log`);
  expect(await ask(write("src/add.ts", "export const add = 2;\n"))).toMatch(/^passed/);
  expect(readFileSync(join(home.cwd, "../vite.log"), "utf8").match(/GET \/index\.html/g)).toHaveLength(2);
}, 240_000);
