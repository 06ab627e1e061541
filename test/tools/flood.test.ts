import { createWriteStream, existsSync, readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";
import { expect, onTestFinished, test, vi } from "vitest";
import { Flood } from "../../src/tools/foreground/flood.ts";
import { until } from "../support/until.ts";

vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  return { ...fs, createWriteStream: vi.fn(fs.createWriteStream) };
});

const lines = (piece: number) => Array.from({ length: 1500 }, (_, line) => `é ${piece} ${line} compiled\n`).join("");
const many = (count: number, piece: (index: number) => string) => Array.from({ length: count }, (_, i) => piece(i));

/** Runs Pi's tool over `pieces`, and returns all that can be seen of it. */
async function outcome(pieces: string[], flood?: Flood) {
  const updates = [];
  let givenBytes = 0;
  const print = async (_script, _cwd, { onData, onText = (text) => onData(Buffer.from(text)) }) => {
    for (const [index, piece] of pieces.entries()) {
      onText(piece);
      if (index === 10) await until(() => updates.at(-1)?.details?.fullOutputPath, "the file");
      if (index % 100 === 10) await sleep(40);
    }
    return { exitCode: 0 };
  };
  const exec = (script, cwd, options) => {
    const onData = (bytes) => {
      givenBytes += bytes.length;
      options.onData(bytes);
    };
    return (flood?.around(print) ?? print)(script, cwd, { ...options, onData });
  };
  const corrected = (result) => flood?.corrected(result) ?? result;
  const tool = createBashToolDefinition(process.cwd(), { operations: { exec } });
  const onUpdate = (update) => updates.push(corrected(update));
  const result = corrected(await tool.execute("id", { command: "" }, undefined, onUpdate, undefined));
  const path = updates.find(({ details }) => details?.fullOutputPath).details.fullOutputPath;
  onTestFinished(() => rmSync(path, { force: true }));
  result.structuredContent.wall_time_seconds = 0;
  const shown = JSON.stringify([result, updates.at(-1)]).replaceAll(JSON.stringify(path).slice(1, -1), "FILE");
  return { result, path, shown, file: readFileSync(path, "utf8"), updates, givenBytes };
}

test.each([
  ["lines", many(500, lines)],
  ["lines and an unfinished one", [...many(500, lines), "the end"]],
  ["lines, and a piece larger than a block", [...many(500, lines), many(20, lines).join(""), ...many(9, lines)]],
  ["lines and a very long one", [...many(400, lines), ...many(20, () => "x".repeat(65_536))]],
])("a flood of %s gives what Pi's tool gives when it sees everything", async (_name, pieces) => {
  const plain = await outcome(pieces);
  const shortened = await outcome(pieces, new Flood((_where, error) => expect.fail(String(error))));
  expect(shortened.givenBytes).toBeLessThan(plain.givenBytes / 2);
  expect(shortened.shown === plain.shown).toBe(true);
  expect(shortened.file === pieces.join("")).toBe(true);
  for (const { content } of shortened.updates) expect(content[0]?.text ?? "").not.toContain("\n\n");
});

test("a full-output file that cannot be written is reported in Pi's words, and removed", async () => {
  const fs = await vi.importActual<typeof import("node:fs")>("node:fs");
  const write = (...args) => args.at(-1)(new Error("ENOSPC: no space left"));
  vi.mocked(createWriteStream).mockImplementationOnce((path, options) =>
    fs.createWriteStream(path, { ...(options as object), fs: { write, close: fs.close } }),
  );
  const flood = new Flood((_where, error) => expect.fail(String(error)));
  const { result, path } = await outcome(many(500, lines), flood);
  flood.dispose();
  expect(result.content[0].text).toMatch(/499 1499 compiled\n.*of 750000.*Could not save the full output: ENOSPC/s);
  expect(result.details).not.toHaveProperty("fullOutputPath");
  expect(result.structuredContent).not.toHaveProperty("full_output_path");
  expect(result.structuredContent.full_output_error).toBe("ENOSPC: no space left");
  expect(existsSync(path)).toBe(false);
});
