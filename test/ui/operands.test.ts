import { expect, test } from "vitest";
import { parseRun, splitSignal, splitTasks } from "../../src/ui/command/operands.ts";

test.each([
  ["npm test --name x", { command: "npm test --name x" }],
  ["--name api --server  node 'a  b'", { name: "api", server: true, command: "node 'a  b'" }],
  ['--PTY --name="my repl" python3', { name: "my repl", stdin: "pty", command: "python3" }],
  ["--name 'a b' --detach -- --odd\nline", { name: "a b", detach: true, command: "--odd\nline" }],
  [
    "--after db,seed --after 'my api' --ready http://localhost:$PORT/up --cwd=web --respawn npm start",
    {
      after: ["db", "seed", "my api"],
      ready: "http://localhost:$PORT/up",
      cwd: "web",
      respawn: true,
      command: "npm start",
    },
  ],
  [
    "--service --timeout 1.5 --waitFor 'is up' --stdin pipe work",
    { service: true, timeout: 1.5, waitFor: "is up", stdin: "pipe", command: "work" },
  ],
])("/bg run %j", (line, spec) => expect(parseRun(line)).toEqual(spec));

test.each([
  ["--name api", "Usage"],
  ["--name --pty top", "--name needs a name"],
  ['--name "api top', "--name needs a name"],
  ["--name= top", "--name needs a name"],
  ["--timeout soon top", "--timeout needs a number"],
  ["--stdin npm start", "pipe or pty"],
  ["--ready --server vite", "--ready needs a value"],
  ["--pty=no top", "--pty takes no value"],
  ["--nmae api top", 'Unknown flag "--nmae"'],
  ["--watcher --detach tsc", "--detach and --watcher"],
  ["--detach --pty top", "cannot be combined"],
])("/bg run %j is refused", (line, cause) => expect(() => parseRun(line)).toThrow(cause));

test.each([
  ["api db", ["api", "db"]],
  ["my api db", ["my api", "db"]],
  ["db my api", ["db", "my api"]],
  ["api  nope", ["api", "nope"]],
])("%j names the tasks %j", (line, ids) =>
  expect(splitTasks(line, (id) => ["api", "db", "my", "my api"].includes(id))).toEqual(ids),
);

test.each([
  ["api db", { ids: ["api", "db"] }],
  ["my api db -9", { ids: ["my api", "db"], signal: "KILL" }],
  ["all sigint", { ids: ["all"], signal: "INT" }],
  ["api term", { ids: ["api", "term"] }],
  ["api nope", { ids: ["api", "nope"] }],
])("/bg kill %j", (line, expected) =>
  expect(splitSignal(line, (id) => ["api", "db", "my api", "term"].includes(id))).toEqual(expected),
);
