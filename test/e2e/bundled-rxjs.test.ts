import { expect, test } from "vitest";
import { bash, writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";

test("Pi runs us on the one-file build of rxjs", async () => {
  const home = await useHome();
  const loaded = `Object.keys(process.getBuiltinModule("node:module")._cache).filter((path) => path.includes("rxjs"))`;
  const probe = writeExtension(
    home,
    "probe",
    `pi.on("agent_end", () => console.error("rxjs files:", ${loaded}.length));`,
  );
  const pi = await usePi({ home, extensions: [PROJECT, probe] });
  expect((await pi.run([bash("echo hi")]))[0].text).toBe("hi\n");
  const [, count] = await until(() => /rxjs files: (\d+)/.exec(pi.stderr()), "the count");
  expect(Number(count)).toBe(2);
});
