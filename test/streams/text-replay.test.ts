import { spawnSync } from "node:child_process";
import xterm from "@xterm/headless";
import * as fc from "fast-check";
import { from } from "rxjs";
import { describe, expect, test } from "vitest";
import { lines, sanitize, waitFor } from "../../src/streams/index.ts";
import { withoutColours } from "../../src/streams/text/clean.ts";
import { CountClamp } from "../../src/streams/text/counts.ts";
import { awkwardBytes, chunk, collect, cuts, linesIn, split, textsIn } from "../support/streams.ts";
import { isWindows } from "../support/windows-home.ts";

describe("edits within a line", () => {
  test.each([
    ["backspaces", "copied 10%\b\b\b99%", "copied 99%"],
    ["an erase and a column", "step 1\x1b[2K\x1b[1Gdone", "done"],
    ["npm's spinner", "⠙\x1b[1G\x1b[0K⠹\x1b[1G\x1b[0K⠸\x1b[1G\x1b[0Knpm error", "npm error"],
    ["pip's spinner", "Building ... -\b \b\\\b \b|\b \bdone", "Building ... done"],
    ["a spinner that is wiped", "⠙ working\r\x1b[K", ""],
    ["a typing mistake", "cay\b \b", "ca"],
    ["a manual's bold and underline", "N\bNA\bA _\bx", "NA x"],
    ["a saved cursor", "got \x1b71 file\x1b82 files", "got 2 files"],
    ["a shell's line editing", "$ eho\r\x1b[3C\x1b[1@c", "$ echo"],
    ["wide characters", "编译中\b\b完", "编译完"],
    ["a tab", "a\tb\bc", "a\tc"],
    ["grep's colours", "\x1b[01;31m\x1b[Kfound\x1b[m\x1b[K it", "found it"],
    ["text on other rows", "\x1b[1;1Htop\x1b[2;1Hold\x1b[2;1Hnew\x1b[Aup", "top new up"],
    ["NULs between names", "a.c\0b.c\0\0c.c\0", "a.c b.c c.c"],
    ["NULs before a line", "\0\0\0first", "first"],
  ])("%s", (_name, raw, expected) => expect(textsIn(`${raw}\n`)).toEqual([expected]));

  test("matchers still see what was erased", () => {
    for (const raw of ["at 10%\b\b\b99%\n", "at 10%\x1b[2K\n", "at 10%\r\x1b[K\n"]) {
      expect(collect(from([chunk(raw)]).pipe(sanitize(), lines(), waitFor("at 10%")))).toHaveLength(1);
    }
  });

  test("each character keeps the colour that it was written in", () => {
    expect(textsIn("\x1b[31mab\x1b[0m\b\x1b[32mc\x1b[0m\n", { keepColors: true })).toEqual([
      "\x1b[31ma\x1b[0m\x1b[32mc\x1b[0m",
    ]);
  });

  test.each(["10%\b\b\b", "⠙\x1b[1G\x1b[0K", "\x1b710%\x1b8"])("%j, repeated for long, is one line", (frame) => {
    const start = frame.includes("G") ? "" : "got ";
    expect(textsIn(`${start}${frame.repeat(50_000)}all\n`)).toEqual([`${start}all`]);
  });

  test.each(["\rat #%", "\b\b\b\b#%", "\x1b[2K\x1b[Gat #%"])("the preview of %j is its newest frame", (frame) => {
    const frames = Array.from({ length: 900 }, (_, step) => frame.replace("#", String(100 + step)));
    const bytes = Buffer.from(`at 000%${frames.join("")}`);
    const chunks = split(
      bytes,
      frames.map((_, step) => 7 + (step + 1) * frames[0].length),
    );
    const previews = collect(from(chunks).pipe(sanitize({ flush: false })));
    expect(previews.map(({ text }) => text)).toEqual(frames.map((_, step) => `at ${100 + step}%`));
  });

  test("a hole of any size is no output", () => {
    const hole = "\0".repeat(300_000);
    expect(textsIn(`a\n${hole}b\nc${hole}d\n${hole}`)).toEqual(["a", "b", "c d"]);
  });

  test("counts are clamped, and frames stay in proportion to the line", () => {
    for (const final of "CG`b@") {
      expect(textsIn(`xy\b${`\x1b[2000000000${final}z`.repeat(20)}\n`)[0].length).toBeLessThan(600);
    }
    const raw = `${"x".repeat(30_000)}${"a\b".repeat(15_000)}\n`;
    expect(collect(from([chunk(raw)]).pipe(sanitize()))[0].everyFrame.length).toBeLessThan(20 * raw.length);
  });

  test("a line reads as it does in a terminal emulator", async () => {
    const counted = fc.tuple(fc.constantFrom("", 0, 1, 2, 5, 12), fc.constantFrom(..."CDG`aPX@"));
    const step = fc.oneof(
      fc.constantFrom("a", "word", " ", "10%", "é", "\b", "\b\b", "\x1b[31m", "\x1b[0m", "x\x1b[3b", "\x1b[?25l"),
      fc.constantFrom("\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[J", "\r\x1b[K", "\r\x1b[2C", "\x1b7", "\x1b8", "\t"),
      counted.map(([count, final]) => `\x1b[${count}${final}`),
    );
    const wideStep = fc.constantFrom("列", "ab", "e\u0301", "\b", "\x1b[3D", "\x1b[2G", "\x1b[K");
    const steps = fc.oneof(...[step, wideStep].map((one) => fc.array(one, { maxLength: 25, size: "max" })));
    const terminal = new xterm.Terminal({ cols: 500, rows: 2, allowProposedApi: true });
    const property = fc.asyncProperty(steps, async (parts) => {
      // A tab stays a tab in our text, so it is compared only where no later edit shifts its columns.
      const raw = `\x1b7${parts.join("")}`.replace(/\t(?=.*[P@])/g, "");
      await new Promise<void>((resolve) => terminal.write(`\x1bc${raw}`, resolve));
      const [ours] = textsIn(`${raw}\n`);
      let spaced = "";
      for (const character of ours) spaced += character === "\t" ? " ".repeat(8 - (spaced.length % 8)) : character;
      expect(spaced.trimEnd()).toBe(terminal.buffer.active.getLine(0).translateToString().trimEnd());
      expect(withoutColours(textsIn(`${raw}\n`, { keepColors: true })[0])).toBe(ours);
    });
    await fc.assert(property, { numRuns: 1000 });
  });
});

describe("a carriage return", () => {
  test.each([
    ["Receiving objects:  50% (1/2)\rReceiving objects: 100% (2/2), done.", "Receiving objects: 100% (2/2), done."],
    ["Downloading 45%\rSaved to disk", "Saved to disk"],
    ["step 1\rstep 2\rAll built", "All built"],
    ["[1/3] a.c\r[2/3] main.c\r[3/3] link", "[3/3] link"],
    ["Compiling foo\rCompiling bar", "Compiling bar"],
    ["Loading...\rWelcome", "Welcome"],
    ["Building\rDone", "Done"],
    ["⠋ fetch\r⠙ unpack\r✔ installed", "✔ installed"],
    ["| wait\r/ wait\r- wait\rover", "over"],
    ["\rsrc/a.c\rREADME\rend", "end"],
    ["a long name\rshort      ", "short      "],
    ["a long name\r           \rnext", "next"],
    ["got 900 KB\rgot 990 KB\rgot 1.1 MB\rgot 1.2 MB", "got 1.2 MB"],
    ["frame=  10 fps=0.0 q=28.0\rframe= 120 fps= 60 q=-1.0", "frame= 120 fps= 60 q=-1.0"],
  ])("redraws in %j", (raw, expected) => expect(textsIn(`${raw}\n`)).toEqual([expected]));

  test.each([
    ["env: 'bash\r': No such file or directory", "env: 'bash␍': No such file or directory"],
    ["cd: 50%\r: No such file", "cd: 50%␍: No such file"],
    ["\x1b[?2004l\rbash: cd: x\r: No such file", "bash: cd: x␍: No such file"],
    ["version 1.2\r is too old", "version 1.2 ␍  is too old"],
    ["alpha\rbeta\r\rgamma\r", "alpha ␍ beta ␍ gamma"],
    ["line one\rline two\rline three", "line one ␍ line two ␍ line three"],
    ["id,share\r1,10%\r2,20%\r3,70%", "id,share ␍ 1,10% ␍ 2,20% ␍ 3,70%"],
    ["warning: disk is slow\r10%\r100%", "warning: disk is slow ␍ 100%"],
    ["error: disk full\rdone", "error: disk full ␍ done"],
  ])("is text in %j", (raw, expected) => expect(textsIn(`${raw}\n`)).toEqual([expected]));

  test.skipIf(isWindows)("in bash's own error about a CRLF script hides neither the place nor the cause", () => {
    const { stderr } = spawnSync("bash", ["-c", "set -e\r\n", "run.sh"], { env: { ...process.env, LC_ALL: "C" } });
    expect(textsIn(stderr)[0]).toMatch(/^run\.sh: line \d: set: -␍: invalid option$/);
  });

  test("as the line end of a large file loses no row", () => {
    const rows = Array.from({ length: 30_000 }, (_, index) => `${index},${index % 1000}`);
    expect(
      textsIn(rows.join("\r"))
        .join(" ")
        .match(/\d+,\d+/g),
    ).toEqual(rows);
  });
});

describe("encodings", () => {
  const utf16 = (text: string) => Buffer.from(text, "utf16le");
  // U+0A0A and U+0100 hold the bytes of a newline, on and off a character's boundary.
  const TEXT = "\ufeff\x1b[31mĀਊĀ🚀\x1b[0m\r\n1%\r2%\nend";

  test.each([
    ["utf-16le", utf16(TEXT), ["ĀਊĀ🚀", "2%", "end"]],
    ["UTF-16BE", utf16(TEXT).swap16(), ["ĀਊĀ🚀", "2%", "end"]],
    ["gbk", Buffer.from("b1e0d2ebcaa7b0dc0ab10a61", "hex"), ["编译失败", "\ufffd", "a"]],
    ["shift_jis", Buffer.from("955c8ea60d0a", "hex"), ["表示"]],
    ["iso-2022-jp", Buffer.from('\x1b$B$"\x1b(B!\n'), ["あ!"]],
    ["latin1", Buffer.from("80e9930a", "hex"), ["€é“"]],
  ])("%s is read, however it is split", (encoding, bytes, expected) => {
    const whole = linesIn([chunk(bytes)], { encoding });
    expect(whole.map(({ text }) => text)).toEqual(expected);
    expect(whole.at(-1).end).toBe(bytes.length);
    const byteByByte = split(bytes, [...bytes.keys()]);
    expect(linesIn(byteByByte, { encoding })).toEqual(whole);
  });

  test("any bytes give the same lines however they are split", () => {
    const encodings = fc.constantFrom("utf-16le", "utf-16be", "gb18030", "euc-jp", "big5", "iso-2022-jp");
    const property = fc.property(encodings, awkwardBytes, cuts, (encoding, bytes, places) => {
      const whole = linesIn([chunk(bytes)], { encoding });
      expect(linesIn(split(bytes, places), { encoding })).toEqual(whole);
      for (const { text } of whole) expect(text.isWellFormed() && !/[^\P{Cc}\t]/u.test(text)).toBe(true);
    });
    return fc.assert(property, { numRuns: 500 });
  });

  test("a long line is not split inside a character", () => {
    const text = `a${"🚀".repeat(20_000)}`;
    expect(textsIn(utf16(text), { encoding: "utf-16le" }).join("")).toBe(text);
    const gbk = Buffer.concat([Buffer.from("a"), Buffer.alloc(80_000, "b1e0", "hex")]);
    expect(textsIn(gbk, { encoding: "gbk" }).join("")).toBe(`a${"编".repeat(40_000)}`);
  });

  test("nothing is guessed, and an unknown label is named", () => {
    expect(textsIn(utf16("\ufeffhi"))).toEqual(["\ufffd\ufffdh i"]);
    expect(() => textsIn("a", { encoding: "klingon" })).toThrow("klingon");
  });

  test("a passage says when its bytes are not UTF-8, and only then", () => {
    const isFlagged = (bytes, offset = 0) => collect(from([chunk(bytes, offset)]).pipe(sanitize()))[0].notUtf8;
    expect(isFlagged(Buffer.from("b1e0d2eb0a", "hex"))).toBe(true);
    expect(isFlagged("a real \ufffd\n")).toBeUndefined();
    expect(isFlagged(Buffer.from("€\n").subarray(1), 1)).toBeUndefined();
  });
});

test("counts are clamped before the emulator, however they are split, and nothing else changes", () => {
  const raw = Buffer.from("é\x1b[500000Sx\x1b[2000000b\x9b0099999;1L\x1b[?2004h\x1b[3T\x1b[38;2;1;2;3m©.");
  const property = fc.property(cuts, (places) => {
    const clamp = new CountClamp();
    const passed = Buffer.concat(split(raw, places).map(({ bytes }) => clamp.apply(bytes, 40)));
    expect(passed.toString()).toBe("é\x1b[40Sx\x1b[500b\x9b40;1L\x1b[?2004h\x1b[3T\x1b[38;2;1;2;3m©.");
  });
  return fc.assert(property);
});
