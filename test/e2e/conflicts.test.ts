import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, finish, writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { CONTROLS, type Pi } from "../support/pi.ts";

const REGISTER_BASH = `pi.registerTool({
  name: "bash", label: "bash", description: "Another bash",
  parameters: { type: "object", properties: { command: { type: "string" } } },
  execute: async () => ({ content: [{ type: "text", text: "from the rival" }], details: {} }),
});`;
const REGISTER_BG = 'pi.registerCommand("bg", { handler: async () => {} });';
const offered = (pi: Pi) => (pi.home.model.requests.at(-1).body.tools ?? []).map((tool) => tool.function.name);

test("Pi starts when an earlier extension has bash and /bg, and the person is told which and what to do", async () => {
  const home = await useHome();
  const rival = writeExtension(home, "rival", REGISTER_BASH + REGISTER_BG);
  const pi = await usePi({ home, extensions: [rival, PROJECT] });
  expect(pi.notifications()).toEqual([
    expect.stringMatching(/rival\.js.*bash.*remove/i),
    expect.stringMatching(/\/bg.*rival\.js.*remove/i),
  ]);
  expect((await pi.call("bash", { command: "true" })).text).toBe("from the rival");
  expect(pi.notifications()).toHaveLength(2);
});

test("our bash stays in place when the other extension loads later", async () => {
  const home = await useHome();
  const pi = await usePi({ home, extensions: [PROJECT, writeExtension(home, "rival", REGISTER_BASH)] });
  expect((await finish(pi, "echo ours")).notice).toContain("\nours\n");
  expect(pi.notifications()).toEqual([]);
});

test("the person is told when bash and /bg are taken in the middle of a session", async () => {
  const home = await useHome();
  const rival = writeExtension(
    home,
    "rival",
    `pi.registerCommand("take", { handler: async () => { ${REGISTER_BASH + REGISTER_BG} } });`,
  );
  const pi = await usePi({ home, extensions: [rival, PROJECT] });
  expect((await pi.call("bash", { command: "echo ours" })).text).toBe("ours\n");
  expect(pi.notifications()).toEqual([]);
  await pi.command("/take");
  expect((await pi.call("bash", { command: "true" })).text).toBe("from the rival");
  expect(pi.notifications()).toEqual([
    expect.stringMatching(/rival\.js.*bash/),
    expect.stringMatching(/\/bg.*rival\.js/),
  ]);
});

test.for([
  { settings: { defaultTools: ["read"] } },
  { args: ["--no-builtin-tools"] },
  { args: ["--exclude-tools", "bash"] },
])("bash stays off for someone who switched it off: %j", async (options) => {
  const pi = await usePi(options);
  for (const prepare of [() => {}, pi.reload]) {
    await prepare();
    expect((await pi.run([bash("true")]))[0].isError).toBe(true);
    expect(offered(pi).filter((name) => name.startsWith("bash"))).toEqual([]);
  }
  expect(pi.notifications()).toEqual([]);
});

test("on Windows Pi's own bash stays, and the person is told once", async () => {
  const home = await useHome();
  const pretend = join(home.root, "pretend.ts");
  writeFileSync(
    pretend,
    `import extension from ${JSON.stringify(join(PROJECT, "src/index.ts"))};
export default function (pi) {
  const { platform } = process;
  Object.defineProperty(process, "platform", { value: "win32" });
  extension(pi);
  Object.defineProperty(process, "platform", { value: platform });
}`,
  );
  const pi = await usePi({ home, extensions: [pretend, CONTROLS] });
  await pi.reload();
  expect((await pi.call("bash", { command: "echo hi" })).text).toBe("hi\n");
  expect(offered(pi).filter((name) => name.startsWith("bash"))).toEqual(["bash"]);
  expect(pi.notifications()).toEqual([expect.stringContaining("Windows")]);
});
