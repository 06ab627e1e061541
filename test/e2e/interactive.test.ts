import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, gate, isLinux, nothingLeft, open, preload, running, startHeadless } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";

const pty = (command, waitFor?) => bash(command, { stdin: "pty", waitFor });
const pipe = (command, waitFor?) => bash(command, { stdin: "pipe", waitFor });
const send = (input, more = {}) => ["bash_send", { id: "bg-1", input, ...more }];
const end = ["bash_output", { id: "bg-1", wait: 60 }];
/** All that the model read. A program short of CPU may answer a call late. */
const outputOf = (...results) => results.map(({ data }) => data.output).join("");

describe("real programs", () => {
  test("a Python REPL answers with only what is new, survives ctrl+c and ends at eof", async () => {
    const pi = await usePi();
    const [start, , answer] = await pi.run([pty("python3", ">>>"), send("x = 6<Enter>"), send("x * 7<Enter>")]);
    expect(start.text).toMatch(/Python 3.*>>> $/s);
    expect(answer.data.output).toMatch(/^(>>> )?x \* 7\n42\n>>> $/);

    const [, ...interrupted] = await pi.run([
      send("import os; os.system('touch busy'); exec('while 1: pass')<Enter>"),
      bash(gate("busy")),
      send("<C-c>"),
      send("<Enter>"),
    ]);
    expect(outputOf(...interrupted)).toContain("KeyboardInterrupt");
    const [, last] = await pi.run([send("", { eof: true }), end]);
    expect(last.data).toMatchObject({ state: "exited", exit_code: 0 });
  });

  test("the screen holds the awaited text, however far the emulator lags behind the log", async () => {
    const home = await useHome();
    preload(
      home,
      `const wait = setTimeout;
      globalThis.setTimeout = (run, ms, ...rest) => wait(run, String(run).includes("_innerWrite") ? 500 : ms, ...rest);`,
    );
    const pi = await usePi({ home });
    const [start] = await pi.run([pty("printf '\\e[?1049h'; sleep 1; echo DO''NE; sleep 300", "DONE")]);
    expect(start.data.output).toContain("DONE");
  });

  test("vi edits and saves a file, and the model reads its screen", async () => {
    const pi = await usePi();
    const file = join(pi.home.cwd, "list.txt");
    writeFileSync(file, "apples\npears\nplums\n");
    const [start, typed, , last] = await pi.run([
      pty("vi list.txt", "plums"),
      send("jddofigs \\<3<Esc>"),
      send(":wq<Enter>"),
      end,
    ]);
    expect(start.text).toMatch(/Screen.*:\napples\npears\nplums\n~/);
    expect(typed.data.output).toMatch(/^apples\nplums\nfigs <3\n~/);
    expect(last.data.exit_code).toBe(0);
    expect(readFileSync(file, "utf8")).toBe("apples\nplums\nfigs <3\n");
  });

  test("git add -p stages one hunk of two", async () => {
    const pi = await usePi();
    const git = (...args) => execFileSync("git", args, { cwd: pi.home.cwd, env: pi.home.env, encoding: "utf8" });
    const write = (first, last) => writeFileSync(join(pi.home.cwd, "f"), `${first}\n${"same\n".repeat(20)}${last}\n`);
    git("init", "-q");
    write("top", "bottom");
    git("add", "f");
    write("new top", "new bottom");
    const [start, second] = await pi.run([
      pty("git add -p", "Stage this hunk"),
      send("n<Enter>"),
      send("y<Enter>"),
      end,
    ]);
    expect(start.text).toContain("+new top");
    expect(second.text).toContain("+new bottom");
    expect(second.text).not.toContain("+new top");
    expect(git("show", ":f")).toMatch(/^top\n.*new bottom\n$/s);
  });

  test("a prompt on a pipe is shown and answered", async () => {
    const pi = await usePi();
    const [start, answer] = await pi.run([
      pipe(`printf 'Overwrite? [y/N] '; read -r a; echo "got:$a"`),
      send("y<Enter>"),
    ]);
    expect(start.data.output).toBe("Overwrite? [y/N] ");
    expect(answer.data.output).toContain("got:y");
  });

  test("input is typed exactly, and eof closes a pipe", async () => {
    const pi = await usePi();
    await pi.run([pipe("cat >typed"), send("a<Tab><b> $HOME é\\\\<Space*2>"), send("z", { eof: true }), end]);
    expect(readFileSync(join(pi.home.cwd, "typed"), "utf8")).toBe("a\t<b> $HOME é\\  z");
  });
});

describe("the terminal", () => {
  const readBytes = (count) => `echo READY; head -c ${count} >typed`;
  const typed = (pi) => readFileSync(join(pi.home.cwd, "typed"), "utf8");

  test.each([
    ["normal", "", "\x1b[A"],
    ["application", "\\e[?1h", "\x1bOA"],
  ])("arrow keys follow the %s cursor mode", async (_, mode, expected) => {
    const pi = await usePi();
    await pi.run([pty(`stty raw; printf '${mode}'; ${readBytes(3)}`, "READY"), send("<Up>"), end]);
    expect(typed(pi)).toBe(expected);
  });

  test("is 120 by 40, and answers queries with nobody attached", async () => {
    const pi = await usePi();
    const results = await pi.run([pty(`stty size; stty raw; printf '\\e[5;7H\\e[6n'; head -c 6 >typed`), end]);
    expect(outputOf(...results)).toContain("40 120");
    expect(typed(pi)).toBe("\x1b[5;7R");
  });

  test("an edited line reads as it was run, without the rows above it, and a clear is pointed out", async () => {
    const pi = await usePi();
    const [, , edited, cleared] = await pi.run([
      pty("PS1='$ ' bash --norc", "$ "),
      send("echo history<Enter>"),
      send("echo abd<Backspace>c<Left><Left>X<Enter>"),
      send("echo lost; printf '\\\\e[H\\\\e[2J'; echo kept<Enter>"),
    ]);
    expect(edited.data.output).toBe("$ echo aXbc\naXbc\n$");
    expect(cleared.text).toMatch(/:\nkept\n.*has left the screen/s);
  });

  test("a line too long for it is pointed out, and so is a password prompt in a result", async () => {
    const pi = await usePi();
    const [start, long] = await pi.run([pty("printf 'Enter passphrase: '; cat", "phrase: "), send("x".repeat(5000))]);
    expect(start.text).toContain("/bg attach bg-1");
    expect(long.text).toContain("bytes of a line");
  });

  test("output that is only escape sequences is not called skipped", async () => {
    const pi = await usePi();
    const results = await pi.run([
      pty("echo up; stty -echo; read -r a; printf '\\e[0m'", "up"),
      send("", { signal: "WINCH" }),
      send("", { eof: true }),
    ]);
    expect(results.map(({ text }) => text).join()).not.toContain("Skipped");
  });

  test("loses no last bytes, and gives the true code", async () => {
    const pi = await usePi();
    const starts = Array.from({ length: 8 }, () => pty("seq 20000; printf END; exit 5"));
    const reads = starts.map((_, index) => ["bash_output", { id: `bg-${index + 1}`, wait: 60, fromLine: 20000 }]);
    const results = await pi.run([starts, reads]);
    for (const { data } of results.slice(8)) expect(data).toMatchObject({ exit_code: 5, output: "20000\nEND" });
  });

  test.runIf(isLinux)("is not inherited by later commands", async () => {
    const pi = await usePi();
    const [, plain, other] = await pi.run([
      pty("echo up; cat", "up"),
      bash("ls -l /proc/self/fd/"),
      pty("ls -l /proc/self/fd/; cat", "/proc"),
    ]);
    expect(plain.text).toContain("pipe:");
    expect(plain.text + other.text).not.toContain("ptmx");
  });

  test("its task is like any other: watched, kept by /reload, and gone when Pi is killed", async () => {
    const pi = await usePi();
    await pi.run([pty('echo up; while read -r line; do echo "heard $line"; sleep 300 & done', "up")]);
    await pi.call("bash_watch", { id: "bg-1", text: "heard it" });
    await pi.reload();
    await pi.run([send("it<Enter>")]);
    await pi.notice(/printed 1 match for "heard it"/);
    await running(pi.home, "sleep 300");
    await pi.stop("SIGKILL");
    await nothingLeft(pi);
  });

  test("without its library, only PTY starts fail, saying why", async () => {
    const home = await useHome();
    preload(
      home,
      `if (globalThis.Bun) Bun.Terminal = undefined;
       const { dlopen } = process;
       process.dlopen = (...args) => { if (/pty/.test(args[1])) throw new Error("wrong ELF class"); return dlopen(...args); };`,
    );
    const pi = await usePi({ home });
    const [failed, piped, listed] = await pi.run([pty("cat"), pipe("echo fine; cat", "fine"), ["bash_tasks", {}]]);
    expect(failed).toMatchObject({
      isError: true,
      text: expect.stringMatching(/needs (@lydell\/node-pty|a Pi built with a newer Bun)/),
    });
    expect(piped.data.output).toBe("fine\n");
    expect(listed.data.tasks).toHaveLength(1);
  });
});

describe("waiting for input", () => {
  test("a password prompt tells the model to ask the person, and what is typed is not echoed", async () => {
    const pi = await usePi();
    const ask = `python3 -c 'import getpass; print("length", len(getpass.getpass()))'`;
    await pi.run([pty(`echo connecting; ${gate()}; ${ask}`, "connecting")]);
    open(pi.home);
    expect((await pi.notice(/waiting for input/)).text).toMatch(/Password: .*\/bg attach bg-1/s);
    const results = await pi.run([send("hunter2<Enter>"), end]);
    expect(outputOf(...results)).toContain("length 7");
    expect(outputOf(...results)).not.toContain("hunter2");
  });
});

describe("bash_send", () => {
  test("signals any task, with no escalation", async () => {
    const pi = await usePi();
    const [, ...results] = await pi.run([
      bash("trap 'echo reloading' HUP; echo armed; while :; do sleep 0.05; done", { waitFor: "armed" }),
      send("", { signal: "hup" }),
      send("", { signal: "CONT" }),
    ]);
    expect(outputOf(...results)).toContain("reloading");
    expect(results[1].data.state).toBe("running");
  });

  test.each(["pipe", "pty"])("a %s task that never reads cannot block Pi", async (stdin) => {
    const pi = await usePi();
    const megabyte = send("x".repeat(2 ** 20));
    const [, first, , , refused, other, killed] = await pi.run([
      bash("stty raw -echo 2>/dev/null; echo up; sleep 300", { stdin, waitFor: "up" }),
      ...Array(4).fill(megabyte),
      bash("echo alive"),
      ["bash_kill", { id: "bg-1" }],
    ]);
    expect(first.text).toMatch(/has not read \d+ bytes yet/);
    expect(refused).toMatchObject({ isError: true, text: expect.stringContaining("is not reading") });
    expect(other.text).toBe("alive\n");
    expect(killed.data.state).toBe("killed");
  });
});

describe("allowInput", () => {
  const allow = (allowInput) => ({ settings: { backgroundBash: { allowInput } } });
  const cat = pipe("echo up; cat", "up");
  const restart = ["bash_kill", { id: "bg-1", restart: true }];

  test('"ask" shows the person each input and restart, and obeys the answer', async () => {
    const pi = await usePi(allow("ask"));
    const done = await pi.begin([cat, send("first<Enter>"), restart, send("second<Enter>")]);
    let from = 0;
    const questions = [];
    for (const confirmed of [false, false, true]) {
      const asked = await pi.event(({ method }) => method === "confirm", { from });
      from = pi.events.indexOf(asked) + 1;
      questions.push(`${asked.title} ${asked.message}`);
      pi.write({ type: "extension_ui_response", id: asked.id, confirmed });
    }
    const [, declined, notRestarted, accepted] = await done();
    expect(questions.join("\n")).toMatch(/Send to bg-1\?.*first<Enter>.*Restart bg-1\?.*second<Enter>/s);
    for (const { text } of [declined, notRestarted]) expect(text).toBe("The user declined.");
    expect(accepted.data.output).toBe("second\n");
  });

  test('"ask" refuses when there is nobody to ask', async () => {
    const home = await useHome(allow("ask"));
    await startHeadless(home, [cat, send("x")]).done;
    expect(JSON.stringify(home.model.requests.at(-1).news)).toContain("nobody to ask");
  });
});
