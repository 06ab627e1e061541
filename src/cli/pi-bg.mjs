#!/usr/bin/env node
import { existsSync } from "node:fs";
import module from "node:module";

module.enableCompileCache?.();
const built = new URL("../../bundle/cli/main.js", import.meta.url);
const { main } = await import(existsSync(built) ? built.href : "./main.ts");
process.exitCode = await main(process.argv.slice(2));
