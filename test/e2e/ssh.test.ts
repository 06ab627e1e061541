import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { background, bash, gate, running, runs } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { needs } from "../support/needs.ts";
import { CONTROLS } from "../support/pi.ts";
import { sshdLacks, useSshd } from "../support/sshd.ts";
import { until } from "../support/until.ts";

const SSH_REMOTE = join(PROJECT, "node_modules/@99percentpeople/pi-ssh-remote");
const WHERE = `echo "via $SSH_CONNECTION" | cut -d " " -f 1,2`;
const REMOTE = "via 127.0.0.1";

async function connect(context, prepare = (_home, _sshd) => []) {
  needs(context, !sshdLacks, sshdLacks);
  const home = await useHome({ env: { SSH_CONNECTION: undefined } });
  const sshd = await useSshd(home);
  const pi = await usePi({
    home,
    extensions: [PROJECT, CONTROLS, SSH_REMOTE],
    args: [...sshd.args, ...prepare(home, sshd)],
  });
  return { pi, sshd };
}
const ends = (pi, command) => until(() => !runs(pi.home, command), `${command} to end`);

test("foreground commands and jobs run remotely, with their true codes and their label", async (context) => {
  const { pi, sshd } = await connect(context);
  const [plain, failed, detached, start, listed] = await pi.run([
    bash(`${WHERE}; pwd; echo "$PAGER" >&2`),
    bash("exit 255"),
    bash("sleep 300", { detach: true }),
    background(`${gate()}; ${WHERE}; exit 3`),
    ["bash_tasks", {}],
  ]);
  expect(plain.data.output).toBe(`${REMOTE}\n${sshd.folder}\ncat\n`);
  expect(failed.data.exit_code).toBe(255);
  expect(detached.text).toContain("detach works only for local commands");
  for (const { text } of [plain, start, listed]) expect(text).toContain("[SSH testbox:");

  writeFileSync(join(sshd.folder, "go"), "");
  expect((await pi.notice(/bg-1 \[SSH testbox:.*\] exited \(code 3\)/)).text).toContain(`\n${REMOTE}\n`);
});

test("a remote PTY takes input and ctrl+c, and a remote pipe takes eof", async (context) => {
  const { pi } = await connect(context);
  const [start, answer] = await pi.run([
    bash(`${WHERE}; test -t 0 && printf 'tty? '; read -r a; echo "got:$a"; sleep 300`, {
      stdin: "pty",
      waitFor: "tty?",
    }),
    ["bash_send", { id: "bg-1", input: "yes<Enter>" }],
  ]);
  expect(start.data.output).toContain(REMOTE);
  expect(answer.data.output).toContain("got:yes");
  await running(pi.home, "sleep 300");
  const [, interrupted, , ...piped] = await pi.run([
    ["bash_send", { id: "bg-1", input: "<C-c>" }],
    ["bash_output", { id: "bg-1", wait: 60 }],
    bash("echo up; tr a-z A-Z", { stdin: "pipe", waitFor: "up" }),
    ["bash_send", { id: "bg-2", input: "loud<Enter>", eof: true }],
    ["bash_output", { id: "bg-2", wait: 60 }],
  ]);
  expect(interrupted.data.state).toBe("exited");
  expect(runs(pi.home, "sleep 300")).toBe(false);
  expect(piped.map(({ data }) => data.output).join("")).toBe("LOUD\n");
});

test("a kill, a timeout and quitting each reach the remote command, also after /reload", async (context) => {
  const { pi } = await connect(context);
  await pi.run([background("trap '' TERM; sleep 300"), background("sleep 301")]);
  await running(pi.home, "sleep 300", "sleep 301");
  await pi.reload();
  const [killed, overdue] = await pi.run([["bash_kill", { id: "bg-1" }], bash(`${WHERE}; sleep 302`, { timeout: 3 })]);
  expect(killed.data).toMatchObject({ reason: "killed by agent", location: expect.stringContaining("SSH testbox") });
  expect(overdue.text).toMatch(/via 127\.0\.0\.1.*timed out/s);
  await ends(pi, "sleep 300");
  await ends(pi, "sleep 302");
  expect(runs(pi.home, "sleep 301")).toBe(true);
  await pi.stop();
  await ends(pi, "sleep 301");
});

test("a kill straight after the start stops the remote command", async (context) => {
  const { pi } = await connect(context);
  const [, killed] = await pi.run([
    [background("sleep 300", { name: "job" }), ["bash_kill", { id: "job" }]],
    bash("sleep 1"),
  ]);
  expect(killed.data).toMatchObject({ state: "killed", reason: "killed by agent" });
  expect(runs(pi.home, "sleep 300")).toBe(false);
});

test("a dropped link reads disconnected, nothing runs locally, and a kill succeeds once it is back", async (context) => {
  const { pi, sshd } = await connect(context);
  await pi.run([background("sleep 300")]);
  await running(pi.home, "sleep 300");
  await sshd.drop();
  await pi.notice(/bg-1 \[SSH .*\] disconnected/);

  const [refused, elsewhere] = await pi.run([["bash_kill", { id: "bg-1" }], bash("echo $((6 * 7))")]);
  expect(refused).toMatchObject({ isError: true, data: { state: "disconnected" } });
  expect(elsewhere.isError).toBe(true);
  expect(elsewhere.text).not.toMatch(/^42$/m);
  expect(runs(pi.home, "sleep 300")).toBe(true);

  await sshd.start();
  const killed = await pi.call("bash_kill", { id: "bg-1" });
  expect(killed.data).toMatchObject({ state: "killed", reason: "killed by agent" });
  await ends(pi, "sleep 300");
  expect(pi.notices()).toHaveLength(1);
});

test("a task stays where it started after /ssh-exit", async (context) => {
  const { pi } = await connect(context);
  await pi.run([background("sleep 300")]);
  await running(pi.home, "sleep 300");
  await pi.command("/ssh-exit");
  const [local, restart, killed] = await pi.run([
    bash(WHERE),
    ["bash_kill", { id: "bg-1", restart: true }],
    ["bash_kill", { id: "bg-1" }],
  ]);
  expect(local.text).toBe("via \n");
  expect(restart.text).toContain("commands now go to this machine");
  expect(killed.data.state).toBe("killed");
  await ends(pi, "sleep 300");
});

test("where OpenSSH cannot log in, as on a password host, foreground commands still run there", async (context) => {
  const { pi, sshd } = await connect(context, (home, { args }) => {
    execFileSync("ssh", ["-F", args.at(-1), "testbox", "true"]); // which records the host's key
    mkdirSync(join(home.root, "bin"));
    const ssh = `#!/bin/sh\ncase " $* " in *" -G "*) exec /usr/bin/ssh "$@" ;; esac\necho "Permission denied (password)." >&2; exit 255`;
    writeFileSync(join(home.root, "bin/ssh"), ssh, { mode: 0o755 });
    home.env.PATH = `${join(home.root, "bin")}:${home.env.PATH}`;
    return ["--ssh-transport", "ssh2"];
  });
  const [first, failed] = await pi.run([bash(`${WHERE}; pwd`), bash("exit 3")]);
  expect([first.text, failed.data.exit_code, pi.notifications().join()]).toEqual([
    `${REMOTE}\n${sshd.folder}\n`,
    3,
    expect.not.stringContaining("pi-bg-streams"),
  ]);
});
