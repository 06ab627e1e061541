import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { schema } from "../scripts/write-schema.ts";
import { PROJECT } from "./support/home.ts";
import { useFolder } from "./support/streams.ts";

const script = (name: string, ...args: string[]) =>
  spawnSync(process.execPath, [join(PROJECT, "scripts", name), ...args], { encoding: "utf8" });

test("the shipped schema is the one that settings are checked against", () => {
  expect(JSON.parse(readFileSync(join(PROJECT, "settings.schema.json"), "utf8"))).toEqual(
    JSON.parse(JSON.stringify(schema)),
  );
});

test("the import check catches an import that points the wrong way", () => {
  const source = useFolder();
  mkdirSync(join(source, "streams/log"), { recursive: true });
  writeFileSync(join(source, "streams/log/a.ts"), 'import type {\n  B,\n} from "../../engine/b.ts";\n');
  writeFileSync(join(source, "index.ts"), 'import "rxjs";\n');
  mkdirSync(join(source, "tools"));
  writeFileSync(
    join(source, "tools/a.ts"),
    'import type { B } from "./b.ts";\nimport "../engine/task/fold.ts";\ntask.dispatch();\n',
  );
  writeFileSync(join(source, "tools/b.ts"), 'export type { A } from "./a.ts";\n');
  const { status, stdout } = script("check-imports.ts", source);
  expect(stdout).toContain("import cycle: tools/a.ts → tools/b.ts → tools/a.ts");
  expect(stdout).toContain("tools/a.ts imports ./engine/task/fold.ts");
  expect(stdout).toContain("tools/a.ts uses .dispatch");
  expect(stdout).toContain("streams/log/a.ts imports ./engine/b.ts");
  expect(stdout).toContain("index.ts loads rxjs at start-up");
  expect(status).toBe(1);
});

test("every link in the manual leads to a page and a heading that exist", () => {
  const pages = ["README.md", "CONTRIBUTING.md", ...readdirSync(join(PROJECT, "docs")).map((name) => `docs/${name}`)];
  const read = (page) => readFileSync(join(PROJECT, page), "utf8");
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages
    .filter((page) => page.endsWith(".md"))
    .flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
        const target = path ? join(page, "..", path) : page;
        return existsSync(join(PROJECT, target)) && (!anchor || anchorsOf(target).includes(anchor))
          ? []
          : [`${page} ${link}`];
      }),
    );
  expect(broken).toEqual([]);
});

test("the demo plays every step", () => {
  const { status, stdout, stderr } = script("demo.ts");
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toContain("a fixed script, not an AI");
  expect(stdout).toContain("ok  the server is killed");
  expect(stdout).toContain("ok  the fix turns it green");
});
