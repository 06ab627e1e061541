import assert from "node:assert";
import { test } from "node:test";
import { price } from "./price.mjs";

test("a price has two decimals", () => assert.strictEqual(price(1950), "$19.50"));
