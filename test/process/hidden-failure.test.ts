import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { firstValueFrom, of } from "rxjs";
import { expect, onTestFinished, test } from "vitest";
import { exitOf } from "../../src/process/execution.ts";
import { withHiddenFailure } from "../../src/process/executions/hidden-failure.ts";
import { shellProgram } from "../../src/process/platform/posix/shell-program.ts";

const FAILS = "sh -c 'echo out; exit 3'";

function programOf(script, folder, { shell = ["bash", "-c"], detach = undefined } = {}) {
  const log = { path: join(folder, "bg-1.log"), nonce: "n" };
  return shellProgram({ shell, script, env: { PATH: process.env.PATH } }, { log, detach } as never, false);
}

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "it's a pipe "));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

function run({ argv: [file, ...args], env }, cwd) {
  const { stdout, stderr, status } = spawnSync(file, args, {
    env,
    cwd,
    encoding: "utf8",
    stdio: ["ignore"],
    detached: true,
  });
  return { stdout, stderr, status };
}

test.each([
  [`${FAILS} | tail -15`, 3],
  [`cd . && ${FAILS} 2>&1 | grep out | tail -15`, 3],
  [`${FAILS} |& tail # a comment`, 3],
  [`${FAILS} |\n  tail \\\n`, 3],
  [`sh <<EOF | tail\necho 'a | b'; exit 3\nEOF`, 3],
  [`set -eu; ${FAILS} | tail`, 3],
  [`set -xC; IFS=1; ${FAILS} 2>&1 | (set +x; cat) 2>/dev/null | { :; cat; } 2>/dev/null`, 3],
  [`${FAILS} | tail; exit`, 3],
  [`${FAILS} | tail; exit $?`, 3],
  [`trap 'echo bye $?' EXIT; trap -p; ${FAILS} | tail`, 3],
  [`if true; then ${FAILS} | tail; fi`, 3],
  ["shopt -s extglob\nls @(none) | cat", 2],
  ["\n\nno-such-program | cat", 127],
  ["false | grep -c x | cat", 1],
  ["grep x no-such-file | cat", 2],
  ["if true; then false | cat; else grep x /dev/null | cat; fi", 1],
  // No failure.
  ["yes | head -1"],
  ["echo a | cat"],
  ["echo 'a | b' 2>&1 | grep x | sort # c | d"],
  ["cd . && LC_ALL=C /usr/bin/grep -r 'x|y' /dev/null |\n head"],
  ["grep x <<EOF | cat\nit's | a\nEOF"],
  [`${FAILS} | tail; echo "$? \${PIPESTATUS[*]}"`],
  ["if false | false; then :; fi"],
  // The code is not hidden.
  [`set -o pipefail; ${FAILS} | tail`],
  [`set -e; echo | ${FAILS}; echo never`],
  ["set -e; trap 'echo trapped' ERR; echo | cat; false && true"],
  [`trap 'echo trapped' ERR; echo | ${FAILS}`],
  [`${FAILS} | tail; exit 4`],
  // Scripts that an added line would change.
  ["cat <<EOF | cat\nnever closed"],
  ["true | echo a \\"],
  ["echo first\necho a |"],
  ["echo a | cat &&"],
  ["echo a | cat\necho 'open"],
  ["echo a | cat; }; echo stray; {"],
  ["set -v\necho a | cat"],
  ["trap 'echo step >>/dev/stdout' DEBUG; true | true"],
  // What the command sees.
  ['echo "$? $_ $0 $# $- $LINENO" | cat; env | grep -c PI_BG_[CP]; ls /dev/fd/; declare -F; trap -p'],
])("%j runs as it would unwatched, and hides %s", async (script, hidden = undefined) => {
  const folder = scratch();
  const program = programOf(script, folder);
  const result = run(program, folder);
  const events = of(exitOf(result.status, null));
  const execution = withHiddenFailure({ events } as never, program.pipeStatusPath ?? "", script);
  for (const _subscriber of [1, 2]) expect((await firstValueFrom(execution.events)).outcome.hiddenCode).toBe(hidden);
  expect(readdirSync(folder)).toEqual([]);
  // The commands of a pipeline are traced in any order.
  const sorted = ({ stderr, ...rest }) => ({ ...rest, stderr: stderr.split("\n").sort() });
  expect(sorted(result)).toEqual(sorted(run(programOf(script, folder, { detach: {} }), folder)));
});

test("a script runs once, also in a shell that is interactive", () => {
  const folder = scratch();
  run(programOf("mkdir once | cat; mkdir second || mkdir twice", folder, { shell: ["bash", "--norc", "-ic"] }), folder);
  expect(["once", "twice"].map((name) => existsSync(join(folder, name)))).toEqual([true, false]);
});

test("nothing is added to a script with no pipe, or for another shell", () => {
  for (const program of [programOf("a || b", "/"), programOf("a | b", "/", { shell: ["zsh", "-c"] })]) {
    expect([program.pipeStatusPath, program.env.PI_BG_PIPE]).toEqual([undefined, undefined]);
  }
});
