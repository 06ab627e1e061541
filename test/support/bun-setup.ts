import { existsSync } from "node:fs";
import { beforeEach } from "vitest";
import { BUN_PI } from "./home.ts";
import { needs } from "./needs.ts";

beforeEach((context) => needs(context, existsSync(BUN_PI), "Pi's standalone binary, which `npm run build:bun` builds"));
