// $PORT in `ready`: a port for each folder and name.
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bash } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { useProject } from "../support/programs.ts";

const SERVE = `node -e 'http.createServer((_, answer) => answer.end()).listen(process.env.PORT, "127.0.0.1")'`;
const READY = "http://localhost:$PORT/health";
const api = (more = {}) => bash(SERVE, { name: "api", ready: READY, ...more });

test("two worktrees get a port each, and keep it through a restart and into the next session", async () => {
  const home = await useProject({});
  const worktree = { ...home, cwd: join(home.root, "worktree") };
  mkdirSync(worktree.cwd);
  const [first, second] = await Promise.all([usePi({ home }), usePi({ home: worktree })]);
  const [[here, again, client], [there]] = await Promise.all([
    first.run([api(), ["bash_kill", { id: "api", restart: true }], bash("echo $PORT_API", { after: ["api"] })]),
    second.run([api()]),
  ]);
  const [port] = here.data.ports;
  expect(there.data.ports).toHaveLength(1);
  expect(there.data.ports).not.toEqual([port]);
  expect(again.data.ports).toEqual([port]);
  expect(client.data.output).toBe(`${port}\n`);
  await first.stop();

  const next = await usePi({ home });
  expect((await next.call("bash_tasks")).data.services).toMatchObject([{ name: "api", ready: READY }]);
  expect((await next.run([api(), ["bash_kill", { id: "api" }]]))[0].data.ports).toEqual([port]);

  const squatter = createServer().listen(port, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  const [moved] = await next.run([api()]);
  expect(moved.data.ports).toHaveLength(1);
  expect(moved.data.ports).not.toEqual([port]);
  squatter.close();
  expect((await next.call("bash_kill", { id: "api", restart: true })).data.ports).toEqual(moved.data.ports);
});

test("commands with no name that start together get different ports, and a detached one is followed on its own", async () => {
  const home = await useProject({});
  const pi = await usePi({ home });
  const slow = bash(`sleep 0.5; ${SERVE}`, { ready: "$PORT" });
  const results = await pi.run([[slow, slow, api({ detach: true })]]);
  expect(new Set(results.flatMap(({ data }) => data.ports)).size).toBe(3);
  const pool = join(home.state, "pi-bg/_pool");
  expect(JSON.parse(readFileSync(join(pool, readdirSync(pool)[0], "record.json"), "utf8"))).toMatchObject({
    spec: { ready: READY },
    assignedPort: results[2].data.ports[0],
  });
  await pi.stop();
  const next = await usePi({ home });
  const [client] = await next.run([bash("echo $PORT_API", { after: ["api"] })]);
  expect(client.data.output).toBe(`${results[2].data.ports[0]}\n`);
});
