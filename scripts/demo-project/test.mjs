// A test run whose one failure is buried in passes.
import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";

const discounted = (cents, percent) => cents - Math.ceil((cents * percent) / 100);
const prices = Array.from({ length: 400 }, (_, index) => (index === 137 ? 1944 : 100 * (index + 1)));

await sleep(500);
let failed = 0;
for (const cents of prices) {
  try {
    const [actual, expected] = [discounted(cents, 10), Math.round(cents * 0.9)];
    assert.ok(actual === expected, `expected ${actual} to be ${expected}`);
    console.log(`\x1b[32m  ok\x1b[0m  discount of ${cents} cents`);
  } catch (error) {
    failed++;
    console.log(
      `\x1b[31mFAIL\x1b[0m  discount of ${cents} cents\n      \x1b[31m${error.name}: ${error.message}\x1b[0m`,
    );
  }
}
console.log(`${prices.length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
