import { redis } from "./redis.mjs";

console.log("Waiting for orders");
for (let order = 1; ; ) {
  // Redis may still be starting.
  const [, cents] = (await redis("blpop", "orders", "0").catch(() => "")).split("\n");
  if (cents) console.log(`Charged order ${order++}: ${cents} cents`);
}
