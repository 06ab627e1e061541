// Drives Pi's terminal UI in a real pseudo-terminal, and reads the screen from an emulator.
import pty from "@lydell/node-pty";
import xterm from "@xterm/headless";
import { type Home, PI_BIN } from "./home.ts";
import type { Step } from "./model.ts";
import { type PiOptions, piArguments } from "./pi.ts";
import { until } from "./until.ts";

export const KEYS = {
  enter: "\r",
  escape: "\x1b[27u",
  tab: "\t",
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  home: "\x1b[H",
  end: "\x1b[F",
  pageUp: "\x1b[5~",
  pageDown: "\x1b[6~",
  wheelUp: "\x1b[<64;10;10M",
  expand: "\x0f",
  background: "\x1b[98;6u",
  leave: "\x1d",
};

export type TerminalOptions = PiOptions & { columns?: number; rows?: number };
export type TerminalPi = Awaited<ReturnType<typeof startInTerminal>>;

export async function startInTerminal(home: Home, { columns = 100, rows = 30, ...options }: TerminalOptions = {}) {
  const emulator = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true });
  const env = { ...home.env, COLORTERM: "truecolor" };
  const child = pty.spawn(PI_BIN, piArguments(options), {
    name: "xterm-256color",
    cols: columns,
    rows,
    cwd: home.cwd,
    env,
  });
  let raw = "";
  let exited = false;
  child.onData((data) => {
    raw += data;
    emulator.write(data);
  });
  child.onExit(() => {
    exited = true;
  });
  emulator.onData((reply) => exited || child.write(reply));

  const lines = () => {
    const buffer = emulator.buffer.active;
    return Array.from(
      { length: emulator.rows },
      (_, y) =>
        buffer
          .getLine(buffer.baseY + y)
          ?.translateToString(true)
          .trimEnd() ?? "",
    );
  };
  const text = () => lines().join("\n");
  const has = (wanted: string | RegExp) => (typeof wanted === "string" ? text().includes(wanted) : wanted.test(text()));
  const see = (wanted: string | RegExp, ms?: number) =>
    until(
      () => has(wanted) && text(),
      () => `${wanted} on:\n${text()}`,
      ms,
    );
  const press = (...keys: string[]) => child.write(keys.join(""));

  /** Pastes a line, which keeps completion out of the way, and submits it. */
  const submit = (line: string) => press(`\x1b[200~${line}\x1b[201~`, KEYS.enter);

  let pings = 0;
  /** Pi draws its editor before it accepts commands, at start-up and after a reload. */
  function acceptsCommands() {
    const ping = () => {
      press("\x15");
      submit(`/do-ping ${++pings}`);
      return see(`pong ${pings}`, 2000).catch(() => false);
    };
    return until(ping, "Pi to accept commands", 60_000);
  }
  await see("scripted", 60_000);
  await acceptsCommands();

  return {
    home,
    emulator,
    pid: child.pid,
    lines,
    text,
    see,
    press,
    submit,
    acceptsCommands,
    /** Every byte that Pi has written. */
    raw: () => raw,
    hasExited: () => exited,
    gone: (unwanted: string | RegExp) =>
      until(
        () => !has(unwanted),
        () => `${unwanted} to leave:\n${text()}`,
      ),
    /** Has the model play a script, and waits for its last request. */
    async play(script: Step[]) {
      const from = home.model.requests.length;
      submit(JSON.stringify(script));
      await until(
        () => home.model.requests.length > from + script.length,
        () => `the script's end:\n${text()}`,
      );
    },
    resize(columns: number, rows: number) {
      emulator.resize(columns, rows);
      child.resize(columns, rows);
    },
    /** The emulator's cell where `wanted` starts. */
    cellAt(wanted: string) {
      const y = lines().findIndex((line) => line.includes(wanted));
      return emulator.buffer.active.getLine(emulator.buffer.active.baseY + y)?.getCell(lines()[y].indexOf(wanted));
    },
    async stop() {
      if (!exited) child.kill("SIGTERM");
      await until(() => exited, "Pi to exit");
    },
  };
}
