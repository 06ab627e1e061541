import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { background, bash, finish, gate, open } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { CONTROLS } from "../support/pi.ts";
import { piBgIn } from "../support/pi-bg.ts";

/** A home with a copy of the package, which a test can change and build again. */
async function homeWithCopy(options = {}) {
  const home = await useHome(options);
  const copy = join(home.root, "installed");
  mkdirSync(copy);
  for (const name of ["package.json", "src", "scripts/bundle.mjs"])
    cpSync(join(PROJECT, name), join(copy, name), { recursive: true });
  symlinkSync(join(PROJECT, "node_modules"), join(copy, "node_modules"));
  const build = () => execFileSync(process.execPath, [join(copy, "scripts/bundle.mjs")]);
  function change(file, from, to) {
    const text = readFileSync(join(copy, file), "utf8");
    expect(text).toContain(from);
    writeFileSync(join(copy, file), text.replace(from, to));
  }
  const upgrade = () => {
    change("src/tools/starting/start-report.ts", "Started background task", "Began background task");
    build();
  };
  return { home, copy, build, change, upgrade, start: () => usePi({ home, extensions: [copy, CONTROLS] }) };
}

test("with a bundle, Pi and pi-bg need no source but their entries", async () => {
  const { home, copy, build, start } = await homeWithCopy();
  build();
  for (const name of ["engine", "pi", "streams", "cli/main.ts"]) rmSync(join(copy, "src", name), { recursive: true });
  expect((await finish(await start(), "echo one")).notice).toContain("one");
  const piBg = piBgIn(home, { bin: [process.execPath, join(copy, "src/cli/pi-bg.mjs")] });
  expect((await piBg("logs", "bg-1")).stdout).toBe("one\n");
});

test("an install that could not build works from the source", async () => {
  const { home, copy, start } = await homeWithCopy();
  expect((await finish(await start(), "echo one")).notice).toContain("one");
  const piBg = piBgIn(home, { bin: [process.execPath, join(copy, "src/cli/pi-bg.mjs")] });
  expect((await piBg("logs", "bg-1")).stdout).toBe("one\n");
});

test("a running Pi keeps its code through an upgrade, and /reload takes the new code and keeps the tasks", async () => {
  const { home, build, upgrade, start } = await homeWithCopy();
  build();
  const pi = await start();
  await pi.run([background(`${gate()}; echo survived`)]);
  upgrade();
  await pi.command("/bg run sleep 300");
  expect((await pi.run([background("sleep 301")]))[0].text).toContain("Started background task bg-3");
  await pi.reload();
  expect((await pi.run([background("sleep 302")]))[0].text).toContain("Began background task bg-4");
  open(home);
  await pi.notice(/bg-1 exited \(code 0\).*survived/s);
});

test("an upgrade before the first prompt asks for /reload, which mends it", async () => {
  const { build, upgrade, start } = await homeWithCopy();
  build();
  const pi = await start();
  upgrade();
  expect((await pi.run([bash("echo one")]))[0].text).toContain("After an upgrade it needs /reload");
  // The person is told too, which is no fault here.
  const errors = pi.events.filter(({ type }) => type === "extension_error");
  expect(errors[0].error).toContain("it needs /reload");
  for (const error of errors) error.type = "expected_error";
  await pi.reload();
  expect((await pi.run([bash("echo one")]))[0].text).toBe("one\n");
});

test("a stack trace has the source's names, and its lines with --enable-source-maps", async () => {
  const { copy, build, change } = await homeWithCopy();
  change("src/cli/main.ts", "  // A reader such as", '  throw new Error("planted");\n  // A reader such as');
  build();
  const run =
    (...options) =>
    () =>
      execFileSync(process.execPath, [...options, join(copy, "src/cli/pi-bg.mjs")], { stdio: "pipe" });
  expect(run()).toThrow(/at main \(.*bundle\/cli\/main\.js:\d+/);
  expect(run("--enable-source-maps")).toThrow(/at main \(.*src\/cli\/main\.ts:\d+/);
});
