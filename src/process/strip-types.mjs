// Lets a program of ours import TypeScript from here on. Node will not run it from under node_modules, and an install
// from git has no build step, so this file is JavaScript and strips the types of the rest. Bun needs no help.
import { readFileSync } from "node:fs";
import module from "node:module";

if (!process.versions.bun) {
  process.removeAllListeners("warning"); // Node calls the stripping experimental
  module.enableCompileCache();
  module.registerHooks({
    load(url, context, next) {
      if (!url.endsWith(".ts")) return next(url, context);
      const source = module.stripTypeScriptTypes(readFileSync(new URL(url), "utf8"));
      return { format: "module", source, shortCircuit: true };
    },
  });
}
