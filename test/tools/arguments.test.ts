import { expect, test } from "vitest";
import { parseEndpoint } from "../../src/engine/index.ts";
import { prepareArguments } from "../../src/tools/calls/arguments.ts";
import { TOOLS } from "../../src/tools/definitions.ts";

test.each([
  ["bash", { cmd: "ls", run_in_background: true, workdir: "web" }, { command: "ls", background: true, cwd: "web" }],
  [
    "bash",
    { command: "", cmd: "ls", is_background: true, timeout_ms: 1500 },
    { command: "ls", background: true, timeout: 1.5 },
  ],
  ["bash", { command: "vi", tty: true, pty: true, stdin: "none" }, { command: "vi", stdin: "pty" }],
  [
    "bash",
    { command: "x", tty: false, wait_for: "up", ready: 80, after: "db" },
    { command: "x", waitFor: "up", ready: "80", after: ["db"] },
  ],
  ["bash", { command: "x", description: "Say so", risk: "low" }, { command: "x" }],
  ["bash_output", { task_id: "a", from_line: 3, wait_for_regex: "x" }, { id: "a", fromLine: 3, waitForRegex: "x" }],
  ["bash_kill", { shell_id: "a", signal: "sigint" }, { id: "a", signal: "INT" }],
  ["bash_watch", { bash_id: "a", kill_on_match: true }, { id: "a", killOnMatch: true }],
  ["bash_send", { name: "a", id: "", input: "x" }, { id: "a", input: "x" }],
])("%s takes %j", (tool, given, prepared) => expect(prepareArguments(tool, given)).toEqual(prepared));

test.each([
  ["bash", { command: "a", cmd: "b" }, /command and cmd cannot be combined/],
  ["bash", { command: "a", stdin: "pipe", tty: true }, /stdin and tty cannot be combined/],
  ["bash", { command: "a", timeout: 5, timeout_ms: 9000 }, /timeout and timeout_ms/],
  ["bash", { command: "a", env: { A: 1 } }, /"env".*export NAME=value/],
  ["bash", { command: "a", yield_time_ms: 100 }, /Use background/],
  ["bash", { command: "a", in_background: true }, /"in_background".*background/],
  ["bash_watch", { file: "app.log", text: "x" }, /tail -F/],
  ["bash_output", { id: "a", block: true }, /Use wait/],
  ["bash_send", { id: "a", chars: "x" }, /Use input/],
  ["bash_tasks", { id: "a" }, /Use bash_output/],
  ["bash_kill", {}, /id is required/],
])("%s refuses %j, and says what to use", (tool, given, message) =>
  expect(() => prepareArguments(tool, given)).toThrow(message),
);

test.each(Object.keys(TOOLS))(
  "every optional parameter of %s has a value that means unset, first in any enum",
  (tool) => {
    const { properties, required = [] } = TOOLS[tool].parameters;
    const least = Object.fromEntries(required.map((name) => [name, "x"]));
    const unset = { string: "", number: 0, boolean: false, array: [] };
    for (const [name, schema] of Object.entries(properties).filter(([name]) => !required.includes(name))) {
      expect(schema, name).not.toHaveProperty("minimum");
      expect(unset, name).toHaveProperty(schema.type);
      for (const value of [schema.enum?.[0] ?? unset[schema.type], null]) {
        expect(prepareArguments(tool, { ...least, [name]: value }), name).toEqual(least);
      }
    }
  },
);

test("ready takes a port or a loopback URL, and no other host", () => {
  const good = [
    "80",
    ":80",
    "localhost:80",
    "http://localhost/x",
    "https://127.0.0.2:80",
    "HTTP://[::1]",
    "http://app.localhost",
  ];
  const bad = [
    "0",
    "65536",
    "up",
    "http://example.test",
    "http://localhost.example.test",
    "http://localhost@example.test",
    "ftp://localhost",
    "http://127.0.0.1.example.test",
  ];
  expect(good.map((text) => parseEndpoint(text)?.port)).toEqual(good.map(() => 80));
  expect(bad.filter(parseEndpoint)).toEqual([]);
});
