// A pretend build: node build.mjs [MILLISECONDS PER MODULE]
import { setTimeout as sleep } from "node:timers/promises";

const modules = "cart catalog checkout coupon discount invoice ledger mail order price search tax".split(" ");
for (const [index, name] of modules.entries()) {
  console.log(`[${index + 1}/${modules.length}] compiling src/${name}.ts`);
  await sleep(Number(process.argv[2] ?? 150));
}
console.log("\x1b[32mBuild finished\x1b[0m");
