import { expect, test } from "vitest";
import { parseRun, splitTasks } from "../../src/ui/command/operands.ts";

test.each([
  ["npm test --name x", { command: "npm test --name x" }],
  ["--name api --server  node 'a  b'", { name: "api", server: true, command: "node 'a  b'" }],
  ['--PTY --name="my repl" python3', { name: "my repl", stdin: "pty", command: "python3" }],
  ["--name 'a b' --detach -- --odd\nline", { name: "a b", detach: true, command: "--odd\nline" }],
])("/bg run %j", (line, spec) => expect(parseRun(line)).toEqual(spec));

test.each([
  ["--name api", "Usage"],
  ["--name --pty top", "--name needs a name"],
  ['--name "api top', "--name needs a name"],
  ["--name= top", "--name needs a name"],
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
