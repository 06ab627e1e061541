import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

/**
 * Has Node load rxjs from the one-file build in its own package. The usual build is over 200 files, which take ten
 * times as long to load and about 9 MiB more. It does nothing if this copy of rxjs is in use already, or under Bun.
 */
export function preferBundledRxjs(): void {
  if (process.versions.bun) return;
  const require = createRequire(import.meta.url);
  const main = require.resolve("rxjs");
  const bundle = join(main, "../../bundles/rxjs.umd.min.js");
  if (require.cache[main] || !existsSync(bundle)) return;
  require(bundle);
  require.cache[main] = require.cache[bundle];
}
