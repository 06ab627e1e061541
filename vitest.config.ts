import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/seed.ts"],
    // Most tests start a real Pi, and spend their time waiting for it.
    testTimeout: 90_000,
    hookTimeout: 240_000,
    maxWorkers: 3,
  },
});
