import { spawnSync } from "node:child_process";

/** The path of a program, if it is installed. */
export const which = (name: string) =>
  spawnSync("/bin/sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).stdout.trim() || undefined;

/** Skips a test that lacks something. CI installs everything, so there it fails instead. */
export function needs({ skip }, isThere: unknown, what: string) {
  if (!isThere && process.env.REQUIRE_ALL) throw new Error(`This test needs ${what}.`);
  skip(!isThere, `needs ${what}`);
}
