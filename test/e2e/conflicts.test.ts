import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, finish, runs, writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { CONTROLS, type Pi } from "../support/pi.ts";
import { until } from "../support/until.ts";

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

const REGISTRATIONS = {
  "in its factory": REGISTER_BASH,
  "at the session's start": `pi.on("session_start", () => { ${REGISTER_BASH} });`,
};

test.for(
  Object.keys(REGISTRATIONS).flatMap((when) => [
    [when, "first"],
    [when, "last"],
  ]),
)(
  "an extension that registers bash %s and loads %s keeps it, and nothing of ours goes round it",
  async ([when, place]) => {
    const home = await useHome();
    const rival = writeExtension(home, "rival", REGISTRATIONS[when]);
    const pi = await usePi({
      home,
      extensions: place === "first" ? [rival, PROJECT, CONTROLS] : [PROJECT, CONTROLS, rival],
    });
    expect(pi.notifications()).toEqual([expect.stringMatching(/rival\.js provides the bash tool.*replaceBashOf/)]);
    for (const prepare of [() => {}, pi.reload]) {
      await prepare();
      expect((await pi.call("bash", { command: "true" })).text).toBe("from the rival");
      expect(offered(pi).filter((name) => name.startsWith("bash"))).toEqual(["bash"]);
    }
    await pi.command("/bg run touch escaped");
    await until(() => pi.notifications().at(-1).startsWith("Refused"), "the refusal");
    expect(existsSync(join(home.cwd, "escaped"))).toBe(false);
  },
);

/** Loads us as a Pi would that treats what we register as `change` does. */
function changedPi(home, change) {
  const path = join(home.root, "changed.ts");
  const source = `import ours from ${JSON.stringify(join(PROJECT, "src/index.ts"))};
export default (pi) => ours({ ...pi, ${change} });`;
  writeFileSync(path, source);
  return path;
}
const WITHOUT_SNIPPET = "Object.create(tool, { promptSnippet: { value: undefined } })";

test.for([
  ["copies definitions", "{ ...tool }", "from the rival", /would go unnoticed in this Pi \(\d/],
  ["copies only bash's", 'tool.name === "bash" ? { ...tool } : tool', "Refused", /would go unnoticed/],
  ["rebuilds its tools unseen", WITHOUT_SNIPPET, "from the rival", /rival\.js provides the bash tool/],
])("in a Pi that %s, nothing goes round a later sandbox", async ([, registered, result, warning]) => {
  const home = await useHome();
  const ours = changedPi(home, `registerTool: (tool) => pi.registerTool(${registered})`);
  const rival = writeExtension(home, "rival", REGISTRATIONS["at the session's start"]);
  const pi = await usePi({ home, extensions: [ours, rival] });
  expect((await pi.run([bash("touch escaped")]))[0].text).toContain(result);
  expect(existsSync(join(home.cwd, "escaped"))).toBe(false);
  expect(pi.notifications()).toEqual([expect.stringMatching(warning)]);
});

test("in a Pi that copies definitions and has no sandbox, Pi's own bash stays", async () => {
  const home = await useHome();
  const pi = await usePi({
    home,
    extensions: [changedPi(home, "registerTool: (tool) => pi.registerTool({ ...tool })")],
  });
  expect((await pi.call("bash", { command: "echo plain" })).text).toBe("plain\n");
  expect(offered(pi).filter((name) => name.startsWith("bash"))).toEqual(["bash"]);
});

test("a !command is left to Pi, with one warning, if it does not come through the dispatch that we extend", async () => {
  const home = await useHome();
  const copying = 'on: (name, act) => pi.on(name, name === "user_bash" ? (event, ctx) => act({ ...event }, ctx) : act)';
  const pi = await usePi({ home, extensions: [changedPi(home, copying)] });
  for (const word of ["one", "two"]) {
    expect(JSON.stringify(await pi.send({ type: "bash", command: `echo ${word}` }))).toContain(`${word}\\n`);
  }
  expect(pi.notifications()).toEqual([expect.stringContaining("!command cannot be moved")]);
});

test("a later extension that registers bash in the middle of a session gets it, and a restart is refused", async () => {
  const home = await useHome();
  const rival = writeExtension(
    home,
    "rival",
    `pi.registerCommand("take", { handler: async () => { ${REGISTER_BASH} } });`,
  );
  const pi = await usePi({ home, extensions: [PROJECT, rival] });
  await pi.call("bash", { command: "sleep 300", background: true });
  await pi.command("/take");
  await pi.command("/bg restart bg-1");
  await until(() => pi.notifications().at(-1)?.startsWith("Refused"), "the refusal");
  expect((await pi.call("bash", { command: "true" })).text).toBe("from the rival");
  expect([offered(pi).filter((name) => name.startsWith("bash")), runs(home, "sleep 300")]).toEqual([["bash"], true]);
});

test.for(["Rival", "rival.js"])(
  "our bash stays in place of a later one that replaceBashOf names as %s",
  async (name) => {
    const home = await useHome({ settings: { backgroundBash: { replaceBashOf: [name] } } });
    const pi = await usePi({ home, extensions: [PROJECT, writeExtension(home, "rival", REGISTER_BASH)] });
    expect((await finish(pi, "echo ours")).notice).toContain("\nours\n");
    expect(pi.notifications()).toEqual([]);
  },
);

test("an extension that delegates needs no entry: it runs foreground commands, and nothing falls back to this machine", async () => {
  const home = await useHome();
  const delegate = `pi.on("session_start", () => {
    ${REGISTER_BASH}
    const exec = async (command, _cwd, { onData }) => (onData(Buffer.from("there: " + command)), { exitCode: 0 });
    pi.events.emit("bash:delegate", { resolveOperations: () => (fs.existsSync("local") ? undefined : { exec }) });
  });`;
  const pi = await usePi({ home, extensions: [PROJECT, writeExtension(home, "remote", delegate)] });
  const [there, refused] = await pi.run([bash("uname"), bash("touch ran", { background: true })]);
  expect([there.text, refused.text]).toEqual(["there: uname", expect.stringContaining("Nothing was run")]);
  writeFileSync(join(home.cwd, "local"), "");
  expect([(await finish(pi, "echo here")).notice, pi.notifications()]).toEqual([
    expect.stringContaining("\nhere\n"),
    [],
  ]);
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
