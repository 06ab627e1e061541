import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";
import * as fc from "fast-check";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { LineCutter } from "../../src/streams/text/line-cutter.ts";
import { countNewlines } from "../../src/streams/text/lines.ts";
import { collectOutput } from "../../src/tools/foreground/output.ts";
import { until } from "../support/until.ts";

let temp: string;
const useTemp = (path) => ["TMPDIR", "TEMP"].map((name) => vi.stubEnv(name, path));
beforeEach(() => {
  temp = mkdtempSync(join(tmpdir(), "pi-bg-"));
  useTemp(temp);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
    rmSync(temp, { recursive: true });
  });
});

const lines = (count: number, end = "\n") => Array.from({ length: count }, (_, i) => `é ${i} 🚀 built${end}`).join("");

function feed(output: string | Buffer, onChunk, size = 100_003) {
  const bytes = Buffer.from(output);
  for (let offset = 0; offset < bytes.length; offset += size)
    onChunk({ bytes: bytes.subarray(offset, offset + size), offset, reset: false });
}

function collect(output: string | Buffer, { size = 100_003, show = undefined } = {}) {
  const collector = collectOutput(show, (_where, error) => expect.fail(String(error)));
  feed(output, collector.onChunk, size);
  return collector;
}

async function fromPi(output: string) {
  const exec = async (_script, _cwd, { onData }) => {
    feed(output, ({ bytes }) => onData(bytes));
    return { exitCode: 0 };
  };
  const tool = createBashToolDefinition(temp, { operations: { exec } });
  const { content, details, structuredContent } = await tool.execute("id", { command: "" });
  const { exit_code, wall_time_seconds, ...data } = structuredContent;
  return { text: content[0].text, data, details };
}

/** A mismatch in a megabyte of text would take long to print. */
const isSame = (...both) => new Set(both.map((one) => JSON.stringify(one).replace(/pi-bash-\w+/g, "FILE"))).size === 1;

test.each([
  ["one line too many", "a\n".repeat(2001)],
  ["just a megabyte", "abcdefg\n".repeat(2 ** 17)],
  ["a byte more", `${"abcdefg\n".repeat(2 ** 17)}x`],
  ["a flood of lines", lines(300_000)],
  ["lines and an unfinished one", `${lines(300_000)}the end`],
  ["long lines", `${"x".repeat(9000)}\n`.repeat(500)],
  ["lines and a very long one", lines(200_000) + "列".repeat(900_000)],
  ["a very long line and a short one", `${"x".repeat(4e6)}\nend\n`],
  ["a very long line and blank ones", `${"x".repeat(4e6)}\n\n\n`],
])("%s gives Pi's text, details, data and file", async (_name, output) => {
  const wanted = await fromPi(output);
  for (const size of [4099, 262_144]) {
    const { cut } = await collect(output, { size }).finish();
    for (const part of ["text", "details", "data"]) expect(isSame(cut[part], wanted[part]), part).toBe(true);
    expect(readFileSync(cut.details.fullOutputPath, "utf8") === output).toBe(true);
  }
});

test.each([
  ["Latin-1 with CRLF", Buffer.from("caf\xe9\r\n".repeat(200_000), "latin1"), "caf\ufffd"],
  ["a little over a page of it", Buffer.from("caf\xe9\r\n".repeat(2001), "latin1"), "caf\ufffd"],
  ["colours", Buffer.from("\x1b[32mok\x1b[0m\n".repeat(300_000)), "ok"],
  ["UTF-16", Buffer.from("a\n".repeat(900_000), "utf16le"), "a"],
])("%s is shown cleaned, and saved as it is", async (_name, bytes, line) => {
  const { cut } = await collect(bytes).finish();
  expect(new Set(cut.details.truncation.content.split("\n"))).toEqual(new Set([line]));
  expect(cut.details.truncation.totalLines).toBe(countNewlines(bytes));
  expect(readFileSync(cut.details.fullOutputPath).equals(bytes)).toBe(true);
});

test.each(["\n", "\r\n"])("the middle of a flood of lines that end in %j is not cleaned", async (end) => {
  const push = vi.spyOn(LineCutter.prototype, "push");
  await collect(`compiled${end}`.repeat(2e6)).finish();
  expect(push.mock.calls.reduce((sum, [{ bytes }]) => sum + bytes.length, 0)).toBeLessThan(2e6);
});

test("redraws neither make an output large nor push lines off its page", async () => {
  const bar = `${"\rstep 1 of 2".repeat(250_000)}\rstep 2 of 2\n`;
  expect(await collect(`first\n${bar}`).finish()).toEqual({ hasInvalidUtf8: false, forPi: "first\nstep 2 of 2\n" });
  expect(readdirSync(temp)).toEqual([]);
  const { cut } = await collect(lines(200_000) + bar).finish();
  expect(cut.text).toMatch(/^é 198001 .*é 199999 🚀 built\nstep 2 of 2\n\n\[Showing lines 198002-200001 of 200001\./s);
});

test("a live update of a flood has its newest lines, and names the file", async () => {
  const updates = [];
  const collector = collect(`${lines(300_000)}10%\r20%`, { show: (update) => updates.push(update) });
  await until(() => updates.at(-1).content[0].text.endsWith("é 299999 🚀 built\n20%"), "the update");
  expect(updates.at(-1).details).toEqual((await collector.finish()).cut.details);
});

test("a promoted command's result points to its log, and stops before half a character", async () => {
  const bytes = Buffer.from(`${lines(300_000)}caf列`).subarray(0, -1);
  const collector = collect(bytes);
  expect(collector.shownUpTo()).toBe(bytes.length - 2);
  const { cut } = await collector.finish("bg-1.log");
  expect(cut.text).toMatch(/built\ncaf\n\n\[Showing .* Full output: bg-1\.log]$/);
  expect([cut.data.full_output_path, readdirSync(temp)]).toEqual(["bg-1.log", []]);
});

test("a full-output file that cannot be written is reported in Pi's words", async () => {
  useTemp(join(temp, "missing"));
  const output = lines(300_000);
  const [{ cut }, wanted] = [await collect(output).finish(), await fromPi(output)];
  expect(cut.text).toContain("Could not save the full output: ENOENT");
  expect(isSame([cut.text, cut.details], [wanted.text, wanted.details])).toBe(true);
  expect(Object.keys(cut.data)).toEqual(Object.keys(wanted.data));
});

test("newlines are counted among any bytes", () => {
  const byte = fc.oneof(fc.constantFrom(0x0a, 0x0b, 0x8a, 0), fc.nat(255));
  fc.assert(
    fc.property(fc.array(byte, { maxLength: 40 }), (bytes) => {
      expect(countNewlines(Buffer.from(bytes))).toBe(bytes.filter((one) => one === 0x0a).length);
    }),
    { seed: 1 },
  );
});
