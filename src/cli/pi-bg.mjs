#!/usr/bin/env node
import "../process/strip-types.mjs";

const { main } = await import("./main.ts");
process.exitCode = await main(process.argv.slice(2));
