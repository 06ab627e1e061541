// The manual's examples, run as they are printed. Those of the library are in library.test.ts.
import { cpSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/core-helpers.ts";
import { examplesIn } from "../support/docs.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";

const recipes = examplesIn("docs/model.md", "json").map(({ code }) => JSON.parse(code));

async function cook(name: string, files: Record<string, string> = {}) {
  const home = await useHome({ env: { PATH: join(PROJECT, "node_modules/.bin") + delimiter + process.env.PATH } });
  cpSync(join(PROJECT, "scripts/demo-project"), home.cwd, { recursive: true });
  for (const [file, content] of Object.entries(files)) writeFileSync(join(home.cwd, file), content);
  const pi = await usePi({ home });
  const results = await pi.run([recipes.find(([[, args]]) => args.name === name)]);
  expect(results.filter(({ isError }) => isError)).toEqual([]);
  return { pi, results };
}

test("every recipe has a test", () => {
  expect(recipes.map(([[, { name }]]) => name)).toEqual(["tests", "build", "types", undefined, "web", "db", "py"]);
});

test("recipe: build while working", async () => {
  const { pi } = await cook("tests");
  expect((await pi.notice(/tests\) exited \(code 1\)/)).text).toContain("expected 1749 to be 1750");
});

test("recipe: start, wait and read in one turn", async () => {
  const { results } = await cook("build");
  expect(results[1].data).toMatchObject({ exit_code: 0, output: expect.stringContaining("Build finished") });
});

test("recipe: start a server and restart it", async () => {
  const { results } = await cook("web");
  expect(results.map(({ data }) => [data.task_id, data.ports.length])).toEqual([
    ["bg-1", 1],
    ["bg-2", 1],
  ]);
});

test("recipe: check an edit", async () => {
  const files = { "tsconfig.json": '{ "compilerOptions": { "noEmit": true, "types": [] } }', "a.ts": "export {};" };
  const { pi } = await cook("types", files);
  const [, verdict] = await pi.run([recipes.find(([[tool]]) => tool === "write")]);
  expect(verdict.text).toMatch(/round \d+ failed.*error TS2322/s);
});

test("recipe: bring up a stack", async () => {
  const { results } = await cook("db");
  expect(results[2].data).toMatchObject({ ports: [expect.any(Number)], round: { verdict: "passed" } });
});

test("recipe: drive a REPL", async () => {
  const { results } = await cook("py");
  expect(results[1].data.output).toMatch(/^42$/m);
});

test("the settings example is accepted and applies", async () => {
  const [{ code }] = examplesIn("docs/settings.md", "json");
  const pi = await usePi({ settings: JSON.parse(code) });
  await pi.run([bash("cat", { stdin: "pipe" })]);
  const finish = await pi.begin([["bash_send", { id: "bg-1", input: "x" }]]);
  const { id } = await pi.event(({ method }) => method === "confirm");
  pi.write({ type: "extension_ui_response", id, confirmed: false });
  expect((await finish())[0].isError).toBe(true);
  expect(pi.notifications()).toEqual([]);
});

test("the provider example routes commands", async () => {
  const home = await useHome();
  const provider = join(home.root, "nice.ts");
  writeFileSync(provider, examplesIn("docs/providers.md", "ts")[0].code);
  const pi = await usePi({ home, extensions: [PROJECT, provider] });
  const [own, started] = await pi.run([bash("nice"), bash("sleep 300", { background: true })]);
  expect(Number(own.data.output)).toBeGreaterThanOrEqual(10);
  expect(started.text).toContain("low priority");
});
