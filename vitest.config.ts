import { defineConfig } from "vitest/config";
import { BUN_PI } from "./test/support/home.ts";
import { skipReport } from "./test/support/skip-report.ts";
import { isWindows } from "./test/support/windows-home.ts";

/** The rest drive Unix programs. `npm run test:windows` drives Pi on Windows. */
const ON_WINDOWS = [
  "test/{engine,tools,ui}/*.test.ts",
  "test/streams/{digest,rounds,text}*.test.ts",
  "test/process/windows.test.ts",
];
const IN_BUN = ["main-job", "lifetime", "services", "interactive", "wrappers"];

export default defineConfig({
  test: {
    globalSetup: ["test/support/bundle.ts"],
    setupFiles: ["test/support/seed.ts"],
    reporters: ["default", skipReport()],
    // Most tests start a real Pi, and spend their time waiting for it.
    testTimeout: 90_000,
    hookTimeout: 240_000,
    maxWorkers: 3,
    projects: [
      { extends: true, test: { name: "node", include: isWindows ? ON_WINDOWS : ["test/**/*.test.ts"] } },
      {
        extends: true,
        test: {
          name: "bun",
          include: isWindows ? [] : IN_BUN.map((name) => `test/e2e/${name}.test.ts`),
          setupFiles: ["test/support/bun-setup.ts"],
          env: { PI_BIN: BUN_PI },
        },
      },
    ],
  },
});
