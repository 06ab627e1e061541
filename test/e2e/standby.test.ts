import { mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, isLinux, nothingLeft, standbys, writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import type { Pi } from "../support/pi.ts";
import { until } from "../support/until.ts";

async function warm(pi: Pi) {
  await pi.run([bash("true")]);
  return (await until(() => standbys(pi.home)[0], "a standby")).pid;
}

describe.runIf(isLinux)("the standby shell", () => {
  test("runs the next command, which cannot tell it from a fresh wrapper", async () => {
    const pi = await usePi();
    // Bash blocks signals while it forks, so it reads its own status without a child.
    const survey = `env | sed 's/^PI_BG_TASK_[0-9a-f]*/TAG/' | sort; pwd; umask
      mapfile status </proc/$$/status; printf %s "\${status[@]}" | grep ^Sig[IB]
      readlink /proc/$$/fd/0; ls /proc/$$/fd; echo "it's \\$0: $0 é"; exit 3`;
    const [fresh] = await pi.run([bash(survey)]);
    const standby = await warm(pi);
    expect(Number((await pi.run([bash("ps -o sid= -p $$")]))[0].text)).toBe(standby);
    await warm(pi);
    const [reused] = await pi.run([bash(survey)]);
    expect(fresh.text).toMatch(/TAG=1.*SigBlk:.*SigIgn:/s);
    expect(reused.text).toBe(fresh.text);
  });

  test("a command runs once, though it kills its wrapper or the standby was stopped or killed", async () => {
    const pi = await usePi();
    process.kill(await warm(pi), "SIGSTOP");
    process.kill(await warm(pi), "SIGKILL");
    for (let run = 0; run < 20; run++) {
      await pi.run([bash("printf x >>runs; kill -9 0")]);
      await until(() => standbys(pi.home)[0], "a standby");
    }
    expect(readFileSync(join(pi.home.cwd, "runs"), "utf8")).toBe("x".repeat(20));
  });

  test("is replaced when the folder or the environment has changed", async () => {
    const home = await useHome();
    const setter = writeExtension(
      home,
      "set",
      `pi.registerCommand("set", { handler: () => { process.env.LATE = "yes"; } });`,
    );
    const pi = await usePi({ home, extensions: [PROJECT, setter] });
    await warm(pi);
    await pi.command("/set");
    expect((await pi.run([bash("echo $LATE")]))[0].text).toBe("yes\n");
    await warm(pi);
    renameSync(home.cwd, `${home.cwd}.old`);
    mkdirSync(home.cwd);
    expect((await pi.run([bash("pwd -P")]))[0].text).toBe(`${home.cwd}\n`);
    await nothingLeft(pi);
  });

  test("each call of a response finds a shell that was started while the model wrote it", async () => {
    const home = await useHome();
    const survey = `require("node:child_process").execSync("pgrep -P " + process.pid + " -f '[s]h -s pi-bg-task' >ready || :")`;
    const early = writeExtension(
      home,
      "early",
      `pi.on("message_end", ({ message }) => { if (message.stopReason === "toolUse") ${survey}; });`,
    );
    const pi = await usePi({ home, extensions: [PROJECT, early] });
    await warm(pi);
    const results = await pi.run([Array.from({ length: 4 }, () => bash("ps -o sid= -p $$"))]);
    const ready = readFileSync(join(home.cwd, "ready"), "utf8").trim().split("\n");
    expect(ready).toEqual(expect.arrayContaining(results.map(({ text }) => text.trim())));
  });

  test("parallel calls leave one, and a new session or Pi's death leaves none", async () => {
    const pi = await usePi();
    const results = await pi.run([Array.from({ length: 8 }, (_, index) => bash(`echo ${index}`))]);
    expect(results.map(({ text }) => Number(text))).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    await nothingLeft(pi);
    await pi.send({ type: "new_session" });
    await until(() => standbys(pi.home).length === 0, "the standby to end");
    await warm(pi);
    await pi.stop("SIGKILL");
    await nothingLeft(pi);
  });
});
