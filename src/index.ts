// The entry that Pi loads. Pi transpiles any file that imports its packages, which is slow for a large one. So only
// this file imports them, and the bundle (scripts/bundle.mjs) takes them from here and loads as plain JavaScript.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as agent from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";
import * as typebox from "typebox";
import * as typeboxValue from "typebox/value";

const BUNDLE = fileURLToPath(new URL("../bundle", import.meta.url));

export default async function backgroundBash(pi: agent.ExtensionAPI): Promise<void> {
  Reflect.set(globalThis, Symbol.for("pi-bg-streams/peers"), {
    "@earendil-works/pi-coding-agent": agent,
    "@earendil-works/pi-tui": tui,
    typebox,
    "typebox/value": typeboxValue,
  });
  // Node never loads one path twice. The name holds a hash, so /reload finds the new code after an upgrade.
  const built = existsSync(BUNDLE) && readdirSync(BUNDLE).find((name) => /^extension-\w+\.js$/.test(name));
  // An install that was not allowed to run scripts has only the source, which is slower to load.
  const extension: typeof import("./pi/extension.ts") = await import(built ? join(BUNDLE, built) : "./pi/extension.ts");
  extension.default(pi);
}
