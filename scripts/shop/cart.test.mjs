import { expect, test } from "vitest";
import { discounted } from "./cart.mjs";

test("takes 10% off", () => expect(discounted(2000, 10)).toBe(1800));
test("keeps the price with no discount", () => expect(discounted(1945, 0)).toBe(1945));
test("gives the customer the half cent", () => expect(discounted(1945, 10)).toBe(1750));
