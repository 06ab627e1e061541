import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { background, bash } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { freePort } from "../support/free-port.ts";
import { needs, which } from "../support/needs.ts";
import { useProject } from "../support/programs.ts";
import { until } from "../support/until.ts";

test("a working day: the stack comes up, types break, the API crashes, and a fix is confirmed", {
  timeout: 300_000,
}, async (context) => {
  needs(context, which("redis-server") && which("redis-cli"), "Redis");
  const [db, api, web] = [await freePort(), await freePort(), await freePort()];
  const server = `import { execSync } from "node:child_process";
import { createServer } from "node:http";
import { price } from "./price.ts";
const schema = execSync("redis-cli -p ${db} get schema").toString().trim();
if (schema !== "v1") throw new Error("the migration has not run");
createServer((_, response) => response.end(String(price))).listen(${api}, "127.0.0.1", () => console.log("API listening on ${api}"));
`;
  const home = await useProject({
    "package.json": '{ "type": "module" }',
    "tsconfig.json": '{ "compilerOptions": { "noEmit": true, "types": [], "lib": ["es5"] }, "files": ["price.ts"] }',
    "price.ts": "export const price: number = 1;\n",
    "api.mjs": server,
    // Vite keeps its cache beside the nearest package.json, and a new node_modules in its folder makes tsc build again.
    "web/package.json": "{}",
    "web/index.html": "<p>shop</p>",
  });
  const pi = await usePi({ home });
  const run = (...calls) => pi.run([calls], 120_000);
  const edit = (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }];
  const verdictOf = (id) => ["bash_output", { id, wait: 60 }];

  const stack = await run(
    bash(`redis-server --port ${db} --bind 127.0.0.1 --save ""`, { name: "db", ready: db }),
    bash(`redis-cli -p ${db} set schema v1`, { name: "migrate", after: ["db"] }),
    bash("node --watch api.mjs", { name: "api", watcher: true, ready: `http://localhost:${api}/`, after: ["migrate"] }),
    background(`vite --host 127.0.0.1 --port ${web}`, { name: "web", cwd: "web", server: true, after: ["api"] }),
    bash("tsc --watch", { name: "types", watcher: true }),
    bash(`node -e 'fetch("http://127.0.0.1:${web}").then((r) => r.text()).then(console.log)'`, { after: ["web"] }),
  );
  expect(stack.map(({ text }) => text.split("\n")[0])).toEqual([
    expect.stringContaining(`listening on port ${db}`),
    "OK",
    expect.stringMatching(new RegExp(`listening on port ${api}; round 1 passed`)),
    expect.stringContaining(`has started: running, listening on port ${web}`),
    expect.stringContaining("round 1 passed"),
    expect.any(String),
  ]);
  expect(stack[5].text).toContain("<p>shop</p>");

  const [, red] = await run(edit("price.ts", "= 1", '= "1"'), verdictOf("types"));
  expect([red.data.round, red.text]).toMatchObject([
    { verdict: "failed", fresh: true },
    expect.stringContaining("TS2322"),
  ]);

  await run(edit("price.ts", '= "1"', "= 2"), edit("api.mjs", "const schema =", "connectToCache();\nconst schema ="));
  const crash = await pi.notice(/\(api\) stopped listening/, 60_000);
  expect(crash.text.match(/ReferenceError: connectToCache is not defined/g)).toHaveLength(1);

  const [, , fixed, green] = await run(
    edit("api.mjs", "connectToCache();\n", ""),
    edit("price.ts", "= 2", "= 3"),
    verdictOf("api"),
    verdictOf("types"),
  );
  expect([fixed, green].map(({ data }) => data.round)).toMatchObject(Array(2).fill({ verdict: "passed", fresh: true }));
  await until(
    async () => (await pi.call("bash_tasks")) && pi.notices().some(({ text }) => text.includes("listening again")),
    "the good news",
  );

  // The person saves half-typed code. That starts no turn, and rides with the next request.
  const requests = home.model.requests.length;
  writeFileSync(join(home.cwd, "price.ts"), "export const price: strin = 3;\n");
  const log = join(home.state, "pi-bg", (await pi.state()).sessionId, `${green.data.task_id}.log`);
  await until(() => readFileSync(log, "utf8").includes("Cannot find name 'strin'"), "the rebuild");
  expect(home.model.requests).toHaveLength(requests);
  await until(
    async () =>
      (await pi.call("bash_tasks")) && pi.notices().some(({ text }) => text.includes("Cannot find name 'strin'")),
    "the ride",
  );
});
