// What tasks take of the machine, and what happens to one that takes too much.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { background, bash, ended, isLinux } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { HOSTS } from "../support/hosts.ts";
import { piBgIn } from "../support/pi-bg.ts";

const MB = 2 ** 20;
const holding = (megabytes) =>
  `python3 -c 'import os, time; held = b"x" * (${megabytes} << 20); print("holds", os.getpid(), flush=True); time.sleep(600)'`;

test.for(["this host", "macos"])(
  "%s: the lists have the whole tree's usage, without our wrappers",
  async (host, context) => {
    if (host === "macos" && !isLinux) context.skip();
    const home = await useHome();
    if (host === "macos") HOSTS.macos(home);
    const pi = await usePi({ home });
    const [tree] = await pi.run([
      bash(`${holding(60)} | { read -r _; ${holding(120)}; }`, { waitFor: "holds" }),
      bash("echo up; exec sleep 601", { waitFor: "up", name: "alone" }),
      bash("echo up; while :; do :; done", { waitFor: "up", name: "busy" }),
    ]);
    const pid = Number(/holds (\d+)\n/.exec(tree.data.output)[1]);
    const { text, data } = await pi.call("bash_tasks");
    for (const tasks of [data.tasks, JSON.parse((await piBgIn(home)("ls", "--json")).stdout)]) {
      const [alone, busy, large] = ["alone", "busy", undefined].map((name) => tasks.find((task) => task.name === name));
      expect(large.pid).toBe(pid);
      expect(large.memory_bytes / MB).toSatisfy((size) => size > 180 && size < 230);
      expect(home.processes().find(({ command }) => command === "sleep 601").pid).toBe(alone.pid);
      expect(busy.cpu_percent).toBeGreaterThan(0);
    }
    expect(text).toMatch(new RegExp(`% CPU, \\d+ MB \\(most: python3\\S*, pid ${pid}\\) \\| python3`));
    expect(text).toMatch(/\(alone\) \| running \| \S+, \d+% CPU, \d MB \| echo/);
  },
);

test("a command that passes memoryLimitBytes is killed, in the foreground too", async () => {
  const pi = await usePi({ settings: { backgroundBash: { memoryLimitBytes: 100 * MB } } });
  await pi.run([background("sleep 601"), background(`sleep 602 & ${holding(70)} & ${holding(70)}`, { name: "pair" })]);
  await pi.notice(/\(pair\) killed \(memory limit passed\)/);
  await ended(pi.home, "sleep 602");
  const [result] = await pi.run([bash(holding(140))]);
  expect(result).toMatchObject({ isError: true, text: expect.stringContaining("killed (memory limit passed)") });
  expect((await pi.call("bash_output", { id: "bg-1" })).data.state).toBe("running");
});

test("only a SIGKILL that we did not send is put down to memory", async () => {
  const pi = await usePi();
  await pi.run([background("sleep 601"), background("kill -KILL $$", { name: "victim" })]);
  await pi.notice(/\(victim\) exited \(code 137\).*SIGKILL \(often means out of memory\)/);
  const { text } = await pi.call("bash_send", { id: "bg-1", signal: "KILL" });
  expect(text).toContain("exited (code 137)");
  expect(text).not.toContain("memory");
});

test.runIf(isLinux)("the kernel would kill any command before Pi", async () => {
  const pi = await usePi();
  const ofPi = Number(readFileSync(`/proc/${pi.pid}/oom_score_adj`, "utf8"));
  for (const more of [{}, {}, { stdin: "pty" }, { detach: true, waitFor: "!" }]) {
    const [{ data }] = await pi.run([bash("cat /proc/self/oom_score_adj; echo !", more)]);
    expect(Number.parseInt(data.output, 10)).toBe(Math.min(1000, ofPi + 500));
  }
});

test("Node is named by its program, and not by its first thread", async () => {
  const pi = await usePi();
  const server = `"${process.execPath}" -e 'console.log("up"); setInterval(() => {}, 1000)'`;
  await pi.run([bash(`sleep 601 & ${server}`, { waitFor: "up" })]);
  expect((await pi.call("bash_tasks")).text).toMatch(/\(most: node, pid \d+\)/);
});
