import { expect, test } from "vitest";
import { numbers } from "../support/core-helpers.ts";
import { fakeTools } from "../support/fake-tools.ts";

async function watching(output, watch) {
  const tools = fakeTools();
  await tools.call("bash_watch", { id: await tools.job(output), ...watch });
  await tools.pass(1000);
  return tools;
}

test("a watch's context is the lines around each match", async () => {
  const text = (await watching(`${numbers(1, 30).join("\n")}\n`, { regex: "^(10|13)$", context: 2 })).notice();
  expect(text).toContain("2 matches");
  expect(text).toContain(`\`\`\`\n${numbers(8, 15).join("\n")}\n\`\`\``);
});

test("a match brings its stack, up to the error that ends a traceback, and says where it is cut", async () => {
  const traceback = 'Traceback (most recent call last):\n  File "<string>", line 1, in <module>\n';
  const stack = numbers(1, 99).map((n) => `  at ${n}\n`);
  const output = `${traceback}ZeroDivisionError: division by zero\nunrelated\nERROR\n${stack.join("")}`;
  expect((await watching(output, { regex: "^(Traceback|ERROR)" })).notice()).toMatch(
    /printed 2 matches.*\nZeroDivisionError: division by zero\nERROR\n {2}at 1\n.* at 24\n {2}… \(cut/s,
  );
});

test("matches that are still delayed when the task ends come with its notice", async () => {
  const { notice, command, pass } = await watching("hit 1\n", { text: "hit", repeat: true });
  expect(notice()).toContain("hit 1\n");
  command().finish("hit 2\n", 0);
  await pass(1000);
  const text = notice();
  expect(text).toContain("exited (code 0)");
  expect(text).toMatch(/printed 1 match for "hit".*\n```\nhit 2\n```/);
});

test("a slow regex ends its watch with a notice, and the task goes on", async () => {
  const { notice, call } = await watching(`${"a".repeat(60)}!\n`, { regex: "^(a+)+$" });
  expect(notice()).toMatch(/bg-1 lost its watch.*regex.*too long/is);
  expect((await call("bash_output", { id: "bg-1" })).data.state).toBe("running");
});

test.each([30, 3000])("one failure among twice %i passing lines makes a short notice", async (each) => {
  const { job, notice, pass } = fakeTools();
  const passing = numbers(1, each).map((n) => `ok ${n}\n`);
  await job([...passing, "not ok: adds tax\n", ...passing, "1 failed\n"].join(""), 1);
  await pass(1000);
  const text = notice();
  expect(text).toContain("```\nnot ok: adds tax\n1 failed\n```");
  expect(text.length).toBeLessThan(300);
});
