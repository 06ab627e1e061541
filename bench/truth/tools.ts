// The tools that the rules may be tuned on. Those with no `npm` or `conda` are among our own dev dependencies.
import { bundled, nodeServer, PYTHON, pythonServer, SLOW_BUILD, script, TSCONFIG, tested, typed } from "./parts.ts";
import type { Tool } from "./tool.ts";

const TSX = "tsx@4.23.16";
const testOf = (name: string) => `it("adds up ${name}", () => require("./${name}.js").work());`;
const moduleTestOf = (name: string) => `import { work } from "./${name}.js";\nit("adds up ${name}", work);`;
const packagesWith = (dev: string, files: Record<string, object> = {}, folder = "packages/") =>
  Object.fromEntries(
    ["a", "b"].flatMap((name) =>
      Object.entries({ "package.json": { name, version: "1.0.0", scripts: { dev } }, ...files }).map(([path, text]) => [
        `${folder}${name}/${path}`,
        text,
      ]),
    ),
  );

export const TOOLS: Tool[] = [
  {
    name: "tsc",
    command: "tsc --watch",
    programs: ["tsc"],
    parts: [typed("")],
    files: { "tsconfig.json": TSCONFIG },
  },
  {
    name: "vitest",
    command: "vitest --watch --globals",
    programs: ["vitest"],
    parts: [tested("a.js", "export { work };"), tested("b.js", "export { work };")],
    files: { "package.json": { type: "module" }, "a.test.js": moduleTestOf("a"), "b.test.js": moduleTestOf("b") },
  },
  {
    name: "jest",
    command: "jest --watchAll",
    programs: ["jest"],
    npm: ["jest@30.5.2"],
    parts: [tested("a.js")],
    files: { "package.json": { jest: { watchman: false } }, "a.test.js": testOf("a") },
  },
  {
    name: "mocha",
    command: "mocha --watch --timeout 20000 a.test.js",
    programs: ["mocha"],
    npm: ["mocha@12.0.3"],
    parts: [tested("a.js")],
    files: { "a.test.js": testOf("a") },
  },
  {
    name: "webpack",
    command: "webpack --watch",
    programs: ["webpack"],
    parts: [bundled("src/index.js")],
    files: {
      "webpack.config.js": `module.exports = { mode: "development", module: { rules: [{ test: /\\.js$/, loader: "./slow.js" }] } };`,
      "slow.js": `module.exports = (source) => {\n  ${SLOW_BUILD}\n  return source;\n};`,
    },
  },
  {
    name: "vite",
    command: "vite --host 127.0.0.1 --port %PORT%",
    programs: ["vite"],
    npm: ["vite@8.4.6"],
    parts: [bundled("code.ts", { page: "/code.ts" })],
    files: {
      "index.html": '<script type="module" src="/code.ts"></script>',
      "vite.config.mjs": "export default { server: { headers: { instance: String(process.pid) } } };",
    },
    onRequest: true,
    share: 0.5,
  },
  {
    name: "vite-unvisited",
    command: "vite --host 127.0.0.1 --port %PORT%",
    programs: ["vite"],
    npm: ["vite@8.4.6"],
    parts: [bundled("a.ts", { page: "/a.ts" }), bundled("b.ts")],
    files: {
      "index.html": '<script type="module" src="/main.ts"></script>',
      "main.ts": 'import "./a.ts";\nimport("./b.ts");\nimport.meta.hot.accept();',
      "vite.config.mjs": `const transform = (source, id) => {\n  if (!/[ab]\\.ts$/.test(id)) return;\n  ${SLOW_BUILD}\n};
export default { plugins: [{ name: "slow", enforce: "pre", transform }], server: { headers: { instance: String(process.pid) } } };`,
    },
    onRequest: true,
    isUnvisited: true,
    share: 0.5,
  },
  {
    name: "next",
    command: "next dev --hostname 127.0.0.1 --port %PORT%",
    programs: ["next"],
    npm: ["next@16.5.3", "react@19.3.1", "react-dom@19.3.1"],
    env: { NEXT_TELEMETRY_DISABLED: "1" },
    parts: [
      script(
        "pages/index.js",
        `export function getServerSideProps() {
  if (!works) throw new Error("no total in " + version);
  return { props: { answer: version + " instance " + process.pid } };
}
export default function Page({ answer }) {
  return <p>{answer}</p>;
}`,
        { page: "/" },
      ),
    ],
    // Turbopack follows the link to node_modules only inside its root. `agentUpgrade` is an update check.
    files: {
      "next.config.js":
        'module.exports = { turbopack: { root: "/" }, agentRules: false, experimental: { agentUpgrade: false } };',
    },
    onRequest: true,
    linksModules: true,
    share: 0.3,
  },
  {
    name: "nodemon",
    command: "nodemon --no-update-notifier server.js",
    programs: ["nodemon"],
    parts: [nodeServer("server.js")],
  },
  {
    name: "nodemon-exec",
    command: `nodemon --no-update-notifier --exec 'echo "Build succeeded" && node check.js'`,
    programs: ["nodemon"],
    parts: [tested("a.js")],
    files: { "check.js": 'require("./a.js").work().then(() => console.log("1 passed"));' },
    share: 0.5,
  },
  { name: "tsx", command: "tsx watch server.ts", programs: ["tsx"], npm: [TSX], parts: [nodeServer("server.ts")] },
  { name: "node", command: "node --watch server.js", programs: [], parts: [nodeServer("server.js")] },
  {
    name: "pnpm",
    command: "pnpm -r --parallel dev",
    programs: ["pnpm", "tsc"],
    npm: ["pnpm@12.31.0"],
    parts: [typed("packages/a/"), typed("packages/b/")],
    files: {
      "pnpm-workspace.yaml": "packages: [packages/*]\nupdateNotifier: false\nverifyDepsBeforeRun: false",
      ...packagesWith("tsc --watch", { "tsconfig.json": TSCONFIG }),
    },
  },
  {
    name: "pnpm-servers",
    command: "pnpm -r --parallel dev",
    programs: ["pnpm", "tsx"],
    npm: ["pnpm@12.31.0", TSX],
    parts: [nodeServer("a/server.ts"), nodeServer("b/server.ts")],
    files: {
      "pnpm-workspace.yaml": "packages: [a, b]\nupdateNotifier: false\nverifyDepsBeforeRun: false",
      ...packagesWith("tsx watch server.ts", {}, ""),
    },
    share: 0.7,
  },
  {
    name: "turbo",
    command: "turbo run dev --env-mode=loose",
    programs: ["turbo", "tsx"],
    npm: ["turbo@2.11.14", TSX],
    env: { TURBO_TELEMETRY_DISABLED: "1", TURBO_NO_UPDATE_NOTIFIER: "1" },
    parts: [nodeServer("packages/a/server.ts"), nodeServer("packages/b/server.ts")],
    files: {
      "package.json": { name: "root", private: true, packageManager: "npm@11.0.0", workspaces: ["packages/*"] },
      "package-lock.json": { lockfileVersion: 3, packages: {} },
      "turbo.json": { tasks: { dev: { cache: false, persistent: true } } },
      ...packagesWith("tsx watch server.ts"),
    },
    share: 0.7,
  },
  {
    name: "concurrently",
    command: 'concurrently -n types,tests "tsc --watch" "mocha --watch --timeout 20000 a.test.js"',
    programs: ["concurrently", "tsc", "mocha"],
    npm: ["concurrently@10.1.0", "mocha@12.0.3"],
    parts: [typed(""), tested("a.js")],
    files: { "tsconfig.json": TSCONFIG, "a.test.js": testOf("a") },
  },
  {
    name: "uvicorn",
    command: "uvicorn app:app --reload --host 127.0.0.1 --port %PORT%",
    programs: ["uvicorn"],
    conda: [PYTHON, "uvicorn=0.54.0", "watchfiles=1.1.1"],
    parts: [
      pythonServer(
        "app.py",
        `async def app(scope, receive, send):
    if scope["type"] == "lifespan":
        for step in ("startup", "shutdown"):
            await receive()
            await send({"type": f"lifespan.{step}.complete"})
        return
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": answer.encode()})`,
      ),
    ],
  },
  {
    name: "django",
    command: "django-admin runserver 127.0.0.1:%PORT% --settings settings --pythonpath .",
    programs: ["django-admin"],
    conda: [PYTHON, "django=6.0.3"],
    parts: [
      pythonServer(
        "urls.py",
        `from django.http import HttpResponse
from django.urls import path
urlpatterns = [path("", lambda request: HttpResponse(answer))]`,
      ),
    ],
    files: { "settings.py": 'DEBUG = True\nSECRET_KEY = "scratch"\nROOT_URLCONF = "urls"' },
    share: 0.7,
  },
  {
    name: "tsc-watch",
    command: 'tsc-watch --noClear --onSuccess "node --test a.test.js"',
    programs: ["tsc-watch"],
    npm: ["tsc-watch@7.2.1", "typescript@7.1.2"],
    parts: [{ ...tested("src/a.js"), built: "dist/a.js" }],
    files: {
      "tsconfig.json": {
        ...TSCONFIG,
        compilerOptions: { ...TSCONFIG.compilerOptions, allowJs: true, lib: ["es2020"] },
      },
      "a.test.js": `const { it } = require("node:test");\n${testOf("dist/a")}`,
    },
    linksModules: true,
    share: 0.7,
  },
  {
    name: "watchfiles",
    command: "watchfiles 'node --test a.test.js' .",
    programs: ["watchfiles"],
    conda: [PYTHON, "watchfiles=1.1.1"],
    parts: [tested("a.js")],
    files: { "a.test.js": `const { it } = require("node:test");\n${testOf("a")}` },
    share: 0.7,
  },
  {
    name: "watchexec",
    command: "watchexec -- node --test a.test.js",
    programs: ["watchexec"],
    conda: ["watchexec=2.5.1"],
    parts: [tested("a.js")],
    files: { "a.test.js": `const { it } = require("node:test");\n${testOf("a")}` },
  },
];
