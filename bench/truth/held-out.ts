// Tools that show how the rules do on output they were not tuned on. Do not read this file while you write rules.
import { bundled, PYTHON, pythonServer, SLOW_BUILD, tested } from "./parts.ts";
import type { Tool } from "./tool.ts";

export const HELD_OUT: Tool[] = [
  {
    name: "rollup",
    command: "rollup --config --watch",
    programs: ["rollup"],
    npm: ["rollup@5.2.1"],
    parts: [bundled("src/index.js")],
    files: {
      "rollup.config.mjs": `function transform(source) {\n  ${SLOW_BUILD}\n}
export default { input: "src/index.js", output: { dir: "dist" }, plugins: [{ name: "slow", transform }] };`,
    },
  },
  {
    name: "ava",
    command: "ava --watch",
    programs: ["ava"],
    npm: ["ava@8.6.0"],
    parts: [tested("a.js", "export { work };")],
    files: {
      "package.json": { type: "module" },
      "a.test.js": `import test from "ava";\nimport { work } from "./a.js";\ntest("adds up", (t) => t.notThrowsAsync(work));`,
    },
    linksModules: true,
  },
  {
    name: "flask",
    command: "flask run --reload --host 127.0.0.1 --port %PORT%",
    programs: ["flask"],
    conda: [PYTHON, "flask=3.1.3"],
    parts: [pythonServer("app.py", 'from flask import Flask\napp = Flask(__name__)\napp.get("/")(lambda: answer)')],
  },
];
