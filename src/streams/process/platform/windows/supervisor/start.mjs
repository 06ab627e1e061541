// Starts the supervisor. Node will not run TypeScript from under node_modules, where npm installs us, so this file is
// JavaScript and strips the types of the rest. Bun needs no help.
import { readFileSync } from "node:fs";
import module from "node:module";

if (!process.versions.bun) {
  module.registerHooks({
    load(url, context, next) {
      if (!url.endsWith(".ts")) return next(url, context);
      const source = module.stripTypeScriptTypes(readFileSync(new URL(url), "utf8"));
      return { format: "module", source, shortCircuit: true };
    },
  });
}
await import("./main.ts");
