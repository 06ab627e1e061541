import { isUtf8 } from "node:buffer";
import * as fc from "fast-check";
import { from, map, of } from "rxjs";
import { describe, expect, test } from "vitest";
import { bursts, lines, sanitize, waitFor } from "../../src/streams/index.ts";
import { oneLine } from "../../src/streams/text/clean.ts";
import { cleanLines } from "../../src/streams/text/clean-lines.ts";
import { regexMatcher, textMatcher } from "../../src/streams/text/line-matcher.ts";
import { plainText } from "../../src/streams/text/plain-text.ts";
import { awkwardBytes, chunk, collect, cuts, linesIn, marbles, split, textsIn } from "../support/streams.ts";

describe("sanitize and lines", () => {
  test.each([
    ["CRLF", "a\r\nb\r\r\n", ["a", "b"]],
    ["a BOM", "\ufeffa\n", ["a"]],
    ["no final newline", "a\nb", ["a", "b"]],
    ["empty lines", "\n\na\n", ["", "", "a"]],
    ["invalid bytes", Buffer.from([0x61, 0xff, 0xe2, 0x82, 0x0a]), ["a\ufffd\ufffd"]],
    ["colours and links", "\x1b[1;38:5:9mred\x1b[0m \x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\n", ["red link"]],
    ["redraws", "1%\r2%\r\x1b[K100%\r\nnext\r", ["100%", "next"]],
    ["control characters", "a\0\x07\b\x7f\tb\n", ["a\tb"]],
    ["a title that never ends", "\x1b]0;x\nkept\n\x07", ["]0;x", "kept", ""]],
  ])("reads %s", (_name, data, expected) => expect(textsIn(data)).toEqual(expected));

  test("gives raw offsets, and marks redrawn and unterminated lines", () => {
    expect(linesIn([chunk("\x1b[31m€\x1b[0m\r\n1\r2\nend")])).toEqual([
      { text: "€", start: 0, end: 14, partial: false },
      { text: "2", start: 14, end: 18, partial: false, frames: ["1", "2"] },
      { text: "end", start: 18, end: 21, partial: false, unterminated: true },
    ]);
  });

  test("the quick way for plain bytes gives what cleaning gives, and declines all that needs more", () => {
    const piece = fc.constantFrom("word", "a", " ~", "\n", "\t", "é", "✓", "\xa0", "\x1b[m", "\x1b[1;38:5:9m");
    const odd = fc.oneof(fc.uint8Array({ maxLength: 2 }), fc.constantFrom("\x85", "\x7f", "\r", "\x1b[2K", "\x1b[3"));
    const log = fc.array(fc.oneof({ arbitrary: piece, weight: 15 }, odd), { maxLength: 30, size: "max" });
    const property = fc.property(log, (pieces) => {
      const bytes = Buffer.concat(pieces.map((one) => Buffer.from(one)));
      const { text, isPlain } = cleanLines(bytes.toString(), false);
      expect(plainText(bytes)).toBe(isPlain && isUtf8(bytes) && !bytes.includes("\r") ? text : undefined);
    });
    fc.assert(property, { numRuns: 2000 });
  });

  test("keeps colours, and only colours, on request", () => {
    const raw = "\x1b[31m1%\r\x1b[2K\x1b]52;c;eA==\x07red\x1b[0m\x1b[H\n";
    expect(textsIn(raw, { keepColors: true })).toEqual(["\x1b[31mred\x1b[0m"]);
  });

  test("splits a line at 64 KiB, never inside a character or an escape", () => {
    expect(textsIn(`a${"🚀".repeat(20_000)}\n`).map((text) => Buffer.byteLength(text))).toEqual([65_533, 14_468]);
    expect(textsIn(`${"x".repeat(65_534)}\x1b[31my\n`)).toEqual(["x".repeat(65_534), "y"]);
  });

  test("reduces a progress bar of any length to its last frame", () => {
    const frames = Array.from({ length: 30_000 }, (_, step) => `\rstep ${step}`).join("");
    expect(textsIn(`${frames}\nok\n`)).toEqual(["step 29999", "ok"]);
    expect(textsIn(`done${"\r".repeat(200_000)}\n`)).toEqual(["done"]);
  });

  test("ends the unfinished line at a reset", () => {
    const found = linesIn([chunk("old"), chunk("", 0, true), chunk("new\n")]);
    expect(found.map(({ text, start, end }) => [text, start, end])).toEqual([
      ["old", 0, 3],
      ["new", 0, 4],
    ]);
  });

  test("previews an unfinished line once it has stood for a second", () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source = cold("a 499ms b 1999ms c|", { a: chunk("na"), b: chunk("me? ", 2), c: chunk("x\n", 6) });
      const shown = source.pipe(
        sanitize(),
        lines(),
        map(({ text, partial }) => [text, partial]),
      );
      expectObservable(shown).toBe("1500ms p 999ms f|", { p: ["name? ", true], f: ["name? x", false] });
      expectSubscriptions(source.subscriptions).toBe("^ 2500ms !");
    }));

  test("passes on errors, emptiness and an early unsubscribe", () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      expectObservable(cold("-#").pipe(sanitize(), lines())).toBe("-#");
      expectObservable(cold("-|").pipe(sanitize(), lines())).toBe("-|");
      const source = cold("a", { a: chunk("prompt") });
      expectObservable(source.pipe(sanitize(), lines()), "^--!").toBe("");
      expectSubscriptions(source.subscriptions).toBe("^--!");
    }));

  const longLines = fc
    .tuple(
      awkwardBytes,
      fc.integer({ min: 65_500, max: 65_540 }),
      awkwardBytes,
      fc.constantFrom("x", "€", "ab\r", "\x1b[1m", "a\b", "\0"),
    )
    .map(([before, length, after, fill]) =>
      Buffer.concat([before, Buffer.alloc(length, fill), after, Buffer.alloc(length, fill), Buffer.from(".")]),
    );

  test.each([
    ["short", awkwardBytes, 500],
    ["long", longLines, 60],
  ])("however %s lines are split, they are the same, clean, and tile the file", (_name, logs, numRuns) => {
    const property = fc.property(logs, cuts, (bytes, places) => {
      const whole = linesIn([chunk(bytes)]);
      expect(linesIn(split(bytes, places))).toEqual(whole);
      expect([...whole.map(({ start }) => start), bytes.length]).toEqual([0, ...whole.map(({ end }) => end)]);
      for (const { text } of whole) expect(text.isWellFormed() && !/[^\P{Cc}\t]/u.test(text)).toBe(true);
    });
    return fc.assert(property, { numRuns });
  });
});

describe("waitFor", () => {
  const matches = (text, chunks) => collect(from(chunks).pipe(sanitize(), waitFor(text))).length;

  test("matches through colours that were kept", () => {
    const passages = of(chunk("\x1b[31mre\x1b[0md\n")).pipe(sanitize({ keepColors: true }));
    expect(collect(passages.pipe(waitFor("red")))).toHaveLength(1);
  });

  test("matches an unfinished line across a split character and escape, and lets go", () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const [a, b, c] = split(Buffer.from("€5 \x1b[32mready"), [2, 8]);
      const source = cold("a-b-c-a", { a, b, c });
      expectObservable(
        source.pipe(
          sanitize(),
          waitFor("€5 ready"),
          map(({ text }) => text),
        ),
      ).toBe("----(m|)", { m: "€5 ready" });
      expectSubscriptions(source.subscriptions).toBe("^---!");
    }));

  test("sees frames that were drawn over, text across lines, and text across the 64 KiB split", () => {
    expect(matches("50%", [chunk("50%\r99%\n")])).toBe(1);
    expect(matches("a\nb", [chunk("a\r\n"), chunk("b", 3)])).toBe(1);
    expect(matches("END", [chunk(`${"x".repeat(65_535)}END`)])).toBe(1);
    expect(matches("ab", [chunk("a\nb\n")])).toBe(0);
    expect(matches("aa", [chunk("a"), chunk("\n", 1)])).toBe(0);
  });

  test("tries a regex on each line and frame, however the bytes are split, and stops a runaway one", async () => {
    const bytes = Buffer.from("boot\r\n10%\r99%\n\x1b[32mUp\x1b[0m on 80\n");
    await fc.assert(
      fc.property(cuts, (at) => {
        const found = [/^up on \d+$/gi, /^10%$/, /boot\s+10/, /^$/].map((regex) => matches(regex, split(bytes, at)));
        expect(found).toEqual([1, 1, 0, 0]);
      }),
    );
    expect(() => matches(/(a+)+$/, [chunk(`${"a".repeat(60)}!\n`)])).toThrow("ran too long");
  });

  test("works on lines too, and refuses empty text", () => {
    const found = collect(of(chunk("no\nup\r\rdown\n")).pipe(sanitize(), lines(), waitFor("up")));
    expect(found).toMatchObject([{ text: "down", start: 3 }]);
    expect(() => matches("", [])).toThrow("must not be empty");
  });
});

describe("bursts", () => {
  const join = (a: string, b: string) => a + b;

  test("ends a burst after quiet, and flushes the last at completion", () =>
    marbles(({ cold, expectObservable }) => {
      const source = cold("a 99ms b 899ms c 9ms |");
      expectObservable(source.pipe(bursts(join))).toBe("400ms x 609ms (y|)", { x: "ab", y: "c" });
    }));

  test("ends a burst that never goes quiet", () =>
    marbles(({ cold, expectObservable }) => {
      const gathered = cold("a-b-c-d-e").pipe(bursts(join, { quietMs: 3, maxMs: 5 }));
      expectObservable(gathered).toBe("-----x-----y", { x: "abc", y: "de" });
    }));

  test("delays later bursts to keep the spacing, and drops nothing", () =>
    marbles(({ cold, expectObservable }) => {
      const gathered = cold("a----b---c---------------d").pipe(bursts(join, { quietMs: 2, spacingMs: 10 }));
      expectObservable(gathered).toBe("--x---------y--------------z", { x: "a", y: "bc", z: "d" });
    }));

  test("passes on an error, and emits nothing for nothing", () =>
    marbles(({ cold, expectObservable }) => {
      expectObservable(cold("a-#").pipe(bursts(join))).toBe("--#");
      expectObservable(cold("--|").pipe(bursts(join))).toBe("--|");
    }));
});

describe("line matchers", () => {
  const [passage] = collect(of(chunk(`ok\nError: 1\rdone\n${"a".repeat(50)}!\n`)).pipe(sanitize()));

  test("see every frame", () => {
    expect(textMatcher("Error")(passage)).toMatchObject([{ text: "done" }]);
    expect(regexMatcher("(?i)^error: \\d$", "regex")(passage)).toMatchObject([{ text: "done" }]);
  });

  test("find a JSON line by its level as it is shown, and give it as it was printed", () => {
    const log = [
      '{"level":30,"msg":"charged"}',
      '{"level":50,"msg":"charge failed"}',
      '{"level":"critical","msg":"gone"}',
      'web-1  | {"level":"error","msg":"lost"}',
      '{"level":50,"name":"orc"}',
      "plain ERROR",
    ];
    const [entries] = collect(of(chunk(`${log.join("\n")}\n`)).pipe(sanitize()));
    const found = (matcher) => matcher(entries).map(({ text }) => log.indexOf(text));
    expect(found(regexMatcher("ERROR|FATAL", "filter"))).toEqual([1, 2, 3, 5]);
    expect(found(textMatcher("ERROR charge"))).toEqual([1]);
    expect(found(regexMatcher('"level":50', "filter"))).toEqual([1, 4]);
    expect(found(regexMatcher('^(?!.*"level":"error")', "filter"))).toEqual([0, 1, 2, 4, 5]);
  });

  test("name the argument when a regex is invalid or never ends", () => {
    expect(() => regexMatcher("(", "filter")).toThrow(/^Invalid filter/);
    for (const source of ["(a+)+$", `${"a*".repeat(12)}b`, `${"(a|a)".repeat(45)}b`, `${"a?".repeat(45)}a{45}b`]) {
      expect(() => regexMatcher(source, "filter")(passage)).toThrow("The filter ran too long");
    }
  });
});

test("oneLine makes any text one short, harmless line", () => {
  expect(oneLine("a\r\nb\x1b[2J\tc")).toBe("a ⏎ b c");
  expect(oneLine("🚀".repeat(300))).toBe(`${"🚀".repeat(199)}…`);
});
