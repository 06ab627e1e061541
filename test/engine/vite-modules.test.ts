// Whether a browser could put a page's modules together.
import { expect, test } from "vitest";
import { faultsIn, pageAt, scriptAt } from "../../src/engine/probes/vite/modules.ts";

const BASE = "http://localhost:5173/";

async function faults(files: Record<string, string>) {
  const read = async ([name, code]) => [BASE + name, await scriptAt(BASE + name, code)] as const;
  return faultsIn(new Map(await Promise.all(Object.entries(files).map(read))), BASE);
}

test.each([
  ['import { a as b, c } from "/b.js?t=1700000000000"', "export const a = 1, c = f(1, 2)"],
  ['import d, * as all from "./b.js"', "export default 1"],
  ['import {\r\n  a, // the first, or b\r\n  /* c, */ d,\r\n} from "/b.js"', "export const { a, x: d } = y"],
  ['import { z } from "/b.js"', 'export * from "/node_modules/.vite/deps/z.js"'],
  ['import { c } from "/b.js"', 'export * from "/c.js"'],
  ['export { default as a } from "/b.js"; import("/b.js").then(({ x }) => x)', "export { a as default }"],
  ['import { größe } from "/b.js"; import "/b.js"', "export function größe() {}"],
  ['// import { x } from "/b.js"\nconst s = \'import y from "/b.js"\'', ""],
])("%j finds what it needs in %j", async (a, b) =>
  expect(await faults({ "a.js": a, "b.js": b, "c.js": "export let c" })).toBe(""),
);

test.each([
  ['import { a, x, y as z } from "/b.js?t=1700000000000"', "export const a = 1; const x = 2", "x, y"],
  ['import a from "/b.js"', "export const a = 1", "default"],
  ['import a,{c}from"/b.js"', 'export * from "/c.js"', "default"],
  ['export { x } from "/b.js"', 'export * from "/c.js"; export * from "/b.js"', "x"],
  ['import { c } from "/b.js"', 'export * as all from "/c.js"', "c"],
])("%j does not find it in %j", async (a, b, names) =>
  expect(await faults({ "a.js": a, "b.js": b, "c.js": "export let c; export default 1" })).toBe(
    `a.js imports ${names}, which b.js does not export`,
  ),
);

test("a page needs its module scripts, and not its style sheets, comments or other scripts", () => {
  const page = pageAt(
    `${BASE}index.html`,
    `<!-- <script type="module" src="/old.js"></script> --><script src="/classic.js"></script>
    <SCRIPT data-src="/x.js" SRC='a b.js' TYPE=module></SCRIPT><link rel="icon" href="/i.svg">
    <link href="/a.css" rel="stylesheet"><script type="module" src="/index.html?html-proxy&amp;index=0.js"></script>`,
  );
  expect(page.imports.map(({ url, isOptional }) => [url.replace(BASE, ""), isOptional])).toEqual([
    ["a%20b.js", false],
    ["a.css", true],
    ["index.html?html-proxy&index=0.js", false],
  ]);
});
