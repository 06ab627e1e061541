import { expect, test } from "vitest";
import { background, bash, body, created, finish, gate, numbers, open } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { textOf } from "../support/model.ts";
import type { Pi } from "../support/pi.ts";

async function pages(pi: Pi, args: object) {
  const all = [await pi.call("bash_output", args)];
  while (all.at(-1).text.includes("More remaining") && all.length < 30) all.push(await pi.call("bash_output", args));
  return all;
}
const joined = (results: { data }[]) => results.map(({ data }) => data.output).join("");
const lines = (list: string[]) => `${list.join("\n")}\n`;

test("pages never overlap and never skip, whatever the lines are like", async () => {
  const pi = await usePi();
  const many = await pages(pi, { id: (await finish(pi, "seq 4500")).id });
  expect(many.map(({ data }) => data.output)).toEqual(
    [numbers(1, 2000), numbers(2001, 4000), numbers(4001, 4500)].map(lines),
  );
  expect(many[0].text).toMatch(/^bg-1.*exited \(code 0\).*\n1\n/);
  expect(many[0].data).toMatchObject({ task_id: "bg-1", state: "exited", exit_code: 0 });
  expect(body(await pi.call("bash_output", { id: "bg-1" }))).toBe("(no new output)");

  expect(await pages(pi, { id: (await finish(pi, "seq 2000")).id })).toHaveLength(1);

  const wide = await pages(pi, {
    id: (await finish(pi, "for i in $(seq 300); do printf '\\033[31m%0400d\\033[0m\\r\\n' $i; done")).id,
  });
  expect(joined(wide)).toBe(lines(numbers(1, 300).map((n) => n.padStart(400, "0"))));
  expect(wide).toHaveLength(3);

  const rockets = await finish(pi, `python3 -c 'print("a" + "\\U0001F680" * 60000)' # ${"🚀".repeat(300)}`);
  const split = await pages(pi, { id: rockets.id });
  expect(joined(split).replaceAll("\n", "")).toBe(`a${"🚀".repeat(60000)}`);
  for (const { data } of [...wide, ...split]) expect(Buffer.byteLength(data.output)).toBeLessThanOrEqual(50 * 1024);

  await pi.run([bash(`python3 -c 'print("a" + "\\U0001F680" * 60000)'`), ["bash_tasks", {}]]);
  const seen = pi.events.filter((e) => e.type === "message_end").map((e) => textOf(e.message));
  expect(seen.filter((text) => !text.isWellFormed() || text.includes("\uFFFD"))).toEqual([]);
});

test("the bytes that remain are the command's own", async () => {
  const pi = await usePi();
  const { text } = await pi.call("bash_output", { id: (await finish(pi, "seq 2001")).id });
  expect(text.split("\n").at(-1)).toContain("More remaining: 5 bytes");
});

test("paging advances through one huge line of a running task", async () => {
  const pi = await usePi();
  await pi.run([background("head -c 30000000 /dev/zero | tr '\\0' x; printf ' END'; touch written; sleep 300")]);
  await created(pi.home, "written");
  const results = await pi.run(numbers(1, 3).map(() => ["bash_output", { id: "bg-1" }]));
  let left = 30_000_004;
  for (const { text, data } of results) {
    expect(data.output).toMatch(/^x+\n?$/);
    left -= data.output.trimEnd().length;
    expect(text.slice(-200)).toContain(`More remaining: ${left} bytes`);
  }
  const latest = await pi.call("bash_output", { id: "bg-1", latest: true, waitFor: "END" });
  expect(latest.data.output.slice(-20)).toMatch(/x END$/);
});

test("a filter reads on over cleaned lines, and a bad or slow one leaves the position alone", async () => {
  const pi = await usePi();
  const rare = await finish(pi, "seq 100000; printf '\\033[31mneed\\033[0mle\\r\\n'; seq 100000");
  expect(body(await pi.call("bash_output", { id: rare.id, filter: "^needle$|PI_BG" }))).toBe("needle");
  expect(body(await pi.call("bash_output", { id: rare.id }))).toBe("(no new output)");

  const { id } = await finish(pi, "seq 50000");
  const tens = numbers(1, 5000).map((n) => `${n}0`);
  const first = await pi.call("bash_output", { id, filter: "0$" });
  expect(first.data.output).toBe(lines(tens.slice(0, 2000)));
  expect(first.text).toContain("More remaining");
  expect((await pi.call("bash_output", { id, filter: "0$", latest: true })).data.output).toBe(lines(tens.slice(3000)));

  const text = `start\n${"a".repeat(60)}!\n`;
  const slow = await finish(pi, `printf '${text}'`);
  const [invalid, endless, plain] = await pi.run([
    ["bash_output", { id: slow.id, filter: "(" }],
    ["bash_output", { id: slow.id, filter: "^(a+)+$" }],
    ["bash_output", { id: slow.id }],
  ]);
  expect(invalid).toMatchObject({ isError: true, text: expect.stringContaining("filter") });
  expect(endless).toMatchObject({ isError: true, text: expect.stringMatching(/filter|regex/) });
  expect(plain.data.output).toBe(text);
});

test("no control byte reaches the model, and output that imitates a marker is ordinary output", async () => {
  const pi = await usePi();
  const command = `python3 -c 'import sys; sys.stdout.buffer.write(bytes(range(256)) + b"\\nthe text\\n")'`;
  const { id, notice } = await finish(pi, command);
  const results = await pi.run([bash(command), ["bash_output", { id }]]);
  for (const text of [notice, ...results.flatMap(({ text, data }) => [text, data.output])]) {
    expect(text).toContain("\nthe text");
    expect(text).not.toMatch(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/);
    expect(text.isWellFormed()).toBe(true);
  }

  const imitation = "__PI_BG_EXIT__:0123456789abcdef:0\n__PI_BG_LIMIT__\n__PI_BG_GONE__\n__PI_BG_EX";
  const fake = await finish(pi, `printf '${imitation}'; exit 3`);
  const [foreground, read] = await pi.run([bash(`printf '${imitation}'`), ["bash_output", { id: fake.id }]]);
  expect(foreground.text).toBe(imitation);
  expect(read.data).toMatchObject({ output: imitation, exit_code: 3 });

  const around = await finish(pi, `(${gate()}; echo ' after'; touch wrote) & printf before`);
  open(pi.home);
  await created(pi.home, "wrote");
  expect((await pi.call("bash_output", { id: around.id })).data.output).toBe("before after\n");
});

test("a line that is still being written is held back, and a redraw of a shown line is read whole", async () => {
  const pi = await usePi();
  const ready = await pi.call("bash", {
    command: `printf 'loading 50%% READY'; ${gate()}; printf '\\rok\\nnext\\n'`,
    waitFor: "READY",
  });
  expect(ready.data.output).toBe("loading 50% READY");
  open(pi.home);
  await pi.notice(/bg-1 exited/);
  expect((await pi.call("bash_output", { id: "bg-1" })).data.output).toBe("ok\nnext\n");

  await pi.run([background("printf 'whole\\n.'; touch up; while :; do printf .; sleep 0.02; done")]);
  await created(pi.home, "up");
  expect((await pi.call("bash_output", { id: "bg-2" })).data.output).toBe("whole\n");
});
