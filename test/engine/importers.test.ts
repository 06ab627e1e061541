import { execSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findImporters } from "../../src/engine/changes/importers.ts";
import { readProjectFiles } from "../../src/engine/changes/project-files.ts";
import { useFolder } from "../support/streams.ts";

/** The file among `texts` that is found to import `deleted`. */
async function importerOf(deleted, texts, { within = ".", setUp = "git init -q" } = {}) {
  const folder = useFolder();
  for (const [name, text] of Object.entries(texts)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  execSync(setUp, { cwd: folder });
  const [cwd, path] = [join(folder, within), join(folder, deleted)];
  const importers = await findImporters(cwd, [path], await readProjectFiles(cwd, []));
  return importers.get(path)?.slice(folder.length + 1);
}

test.each([
  ["src/vat.ts", "test/a.test.ts", 'import { rate } from "../src/vat.js";'],
  ["src/vat.ts", "src/a b ü.tsx", "import {\r\n  rate,\r\n} from './vat';\r\n"],
  ["src/vat.js", "src/a.cjs", 'const vat = require("./vat");'],
  ["src/vat.js", "src/a.vue", 'await import("./vat.js");'],
  ["src/vat/index.ts", "src/a.ts", 'export * from "./vat";'],
  ["src/lib/vat.ts", "app/a.ts", 'import "@/lib/vat";'],
  ["app/cost.py", "site/urls.py", "from app.cost import PRICE\r\n"],
  ["app/cost.py", "site/urls.py", "\uFEFFimport os, app.cost as cost"],
  ["app/cost.py", "site/urls.py", "from app import tax, cost"],
  ["app/cost.py", "app/views.py", "from . import cost"],
  ["app/cost.py", "app/api/views.py", "    from ..cost import PRICE"],
  ["app/cost/__init__.py", "manage.py", "import app.cost"],
])("%s is imported by %s: %j", async (deleted, file, text) =>
  expect(await importerOf(deleted, { [file]: text })).toBe(file),
);

test.each([
  ["a name that it exported is imported from elsewhere", "src/vat.ts", { "src/a.ts": 'import { vat } from "./duty";' }],
  ["it has moved", "src/vat.ts", { "src/a.ts": 'import "./tax/vat";', "src/tax/vat.ts": "" }],
  ["it has another extension now", "src/vat.js", { "src/a.ts": 'import "./vat.js";', "src/vat.ts": "" }],
  ["a package has its name", "src/vat.ts", { "src/a.ts": 'import "vat"; import "money/vat";' }],
  ["only a document names it", "src/vat.ts", { "notes.md": 'import "./src/vat";' }],
  ["only an ignored file imports it", "vat.js", { ".gitignore": "out.js", "out.js": 'import "./vat";' }],
  ["a Python name is imported from elsewhere", "app/cost.py", { "urls.py": "from app.amount import cost" }],
  ["it is back", "app/cost.py", { "urls.py": "import app.cost", "app/cost.py": "" }],
])("a deleted file has no importer if %s", async (_why, deleted, texts) =>
  expect(await importerOf(deleted, texts)).toBeUndefined(),
);

test("only the task's folder counts, whatever git is set to print, and nothing is known outside a repository", async () => {
  const texts = { "api/a.ts": "", "web/a.ts": 'import "../vat";' };
  const setUp = "git init -q; for key in lineNumber column fullName; do git config grep.$key true; done";
  expect([
    await importerOf("vat.ts", texts, { within: "web", setUp }),
    await importerOf("vat.ts", texts, { within: "api" }),
    await importerOf("vat.ts", texts, { setUp: "true" }),
  ]).toEqual(["web/a.ts", undefined, undefined]);
});
