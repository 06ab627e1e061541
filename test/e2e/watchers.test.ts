// Real watchers, in real Pi, through green, red and green again. Each edit is in the same response as its wait.
import { describe, expect, test } from "vitest";
import { bash } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { needs, which } from "../support/needs.ts";
import { useProject } from "../support/programs.ts";

const WATCHERS = [
  {
    command: "tsc --watch",
    files: { "tsconfig.json": '{ "compilerOptions": { "noEmit": true, "types": [], "lib": ["es5"] } }' },
    path: "a.ts",
    good: "export const a: number = 1;\n",
    bad: "export const a: string = 1;\n",
    reason: "TS2322",
  },
  {
    command: "vitest --watch --globals",
    files: { "a.test.js": 'import { a } from "./a.js";\ntest("handles the error case", () => expect(a).toBe(1));\n' },
    path: "a.js",
    good: "export const a = 1;\n",
    bad: "export const a = 2;\n",
    reason: "expected 2 to be 1",
  },
  {
    command: "webpack --watch --mode development",
    files: {},
    path: "src/index.js",
    good: "console.log(1);\n",
    bad: 'import "./gone.js";\n',
    reason: "Can't resolve './gone.js'",
  },
  {
    command: "vite build --watch",
    files: { "index.html": '<script type="module" src="./a.js"></script>' },
    path: "a.js",
    good: "console.log(1);\n",
    bad: "console.log(1;\n",
    reason: "a.js:1",
  },
  {
    command: "nodemon a.js",
    files: {},
    path: "a.js",
    good: 'require("http").createServer().listen(0, "127.0.0.1", function () { console.log("listening on port", this.address().port) });\n',
    bad: "missing();\n",
    reason: "missing is not defined",
  },
  {
    command: "ls a.py | entr -n python3 -B -m unittest -q",
    programs: ["entr", "python3"],
    files: {
      "test_a.py": "import unittest, a\nclass A(unittest.TestCase):\n    def test_a(self): self.assertEqual(a.a, 1)\n",
    },
    path: "a.py",
    good: "a = 1\n",
    bad: "a = 22\n",
    reason: "22 != 1",
  },
];

describe.each(["none", "pty"])("with stdin %s", (stdin) => {
  test.for(WATCHERS)(
    "$command",
    { timeout: 240_000 },
    async ({ command, programs = [], files, path, good, bad, reason }, context) => {
      needs(context, programs.every(which), programs.join(" and "));
      const pi = await usePi({ home: await useProject({ ...files, [path]: good }) });
      const wait = ["bash_output", { id: "w", wait: 60 }];
      const change = (content) => [["write", { path, content }], wait];
      const [, first, , red, , green] = await pi.run(
        [[bash(command, { watcher: true, stdin, name: "w" }), wait], change(bad), change(good)],
        200_000,
      );
      expect([first, red, green].map(({ data, text }) => [data.round?.verdict, data.round?.fresh, text])).toEqual([
        ["passed", true, expect.any(String)],
        ["failed", true, expect.stringContaining(reason)],
        ["passed", true, expect.stringMatching(/^.{1,200}$/)],
      ]);
      await pi.call("bash_tasks");
      expect(pi.notices().filter(({ text }) => text.includes("failed"))).toEqual([]);
    },
  );
});

test("a wait comes after a command before it, also when that command waits for another watcher's verdict", async () => {
  const watching = (file, pause) =>
    `while :; do read -r now <${file}; if [ -n "$now" ] && [ "$now" != "$built" ]; then built=$now
      echo "File change detected. Starting compilation..."; ${pause}
      echo "Found 0 errors in version $built. Watching for file changes."; fi; read -t 0.05; done`;
  const pi = await usePi({ home: await useProject({ slow: "1\n", quick: "1\n" }) });
  await pi.run([
    [
      bash(watching("slow", "[ $built = 1 ] || { end=$((SECONDS + 6)); while ((SECONDS < end)); do :; done; }"), {
        watcher: true,
        name: "slow",
      }),
      bash(watching("quick", ":"), { watcher: true, name: "quick" }),
    ],
  ]);
  const results = await pi.run([
    [
      ["write", { path: "slow", content: "2\n" }],
      ["write", { path: "quick", content: "2\n" }],
      ["bash_output", { id: "slow", wait: 60 }],
      bash("echo 3 >quick"),
      ["bash_output", { id: "quick", wait: 60 }],
    ],
  ]);
  expect(results[4].text).toContain("version 3");
  expect(results[4].data.round.fresh).toBe(true);
});
