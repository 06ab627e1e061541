// Drives a real Pi process over RPC, with the scripted model behind it.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { type Home, PROJECT, piCommand } from "./home.ts";
import { type Step, textOf } from "./model.ts";
import { until } from "./until.ts";

export const CONTROLS = join(import.meta.dirname, "controls.ts");
export type PiOptions = { extensions?: string[]; args?: string[] };
export type Pi = Awaited<ReturnType<typeof startPi>>;

export const piArguments = ({ extensions = [PROJECT, CONTROLS], args = [] }: PiOptions) => [
  ...extensions.flatMap((path) => ["-e", path]),
  ...args,
];

export const isNotice = (text: string) => text.startsWith("[Automatic");

export async function startPi(home: Home, options: PiOptions = {}) {
  const startedAt = performance.now();
  const child = spawn(...piCommand(["--mode", "rpc", ...piArguments(options)]), {
    cwd: home.cwd,
    env: home.env,
    detached: true,
  });
  const events = [];
  let stderr = "";
  let pending = "";
  let commandCount = 0;
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;
  child.stdin.on("error", () => {});
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    const at = performance.now();
    const lines = chunk.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop();
    for (const line of lines) if (line.startsWith("{")) events.push({ ...JSON.parse(line), at });
  });

  const write = (record: object) => child.stdin.write(`${JSON.stringify(record)}\n`);

  /** The first event from index `from` on that passes `test`. */
  function event(test: (event) => unknown, { from = 0, ms = 60_000, what = "an event" } = {}) {
    let next = from;
    const look = () => {
      for (; next < events.length; next++) if (test(events[next])) return events[next];
      if (hasExited()) throw new Error(`Pi exited before ${what}: ${stderr.slice(-1000)}`);
    };
    return until(look, what, ms);
  }

  function send(command: { type: string; [field: string]: unknown }) {
    const id = `r${++commandCount}`;
    const from = events.length;
    write({ id, ...command });
    return event((e) => e.type === "response" && e.id === id, { from, what: `the answer to ${command.type}` });
  }

  const state = async () => (await send({ type: "get_state" })).data;
  const idle = () =>
    until(async () => ((now) => !now.isStreaming && !now.isCompacting)(await state()), "an idle Pi", 60_000);

  /** Sends a script. Returns a function that waits for the run's end and gives its tool results in call order. */
  async function begin(script: Step[]) {
    await idle();
    const from = events.length;
    const message = JSON.stringify(script);
    await send({ type: "prompt", message, streamingBehavior: "followUp" });
    return async (ms = 60_000) => {
      // A notice may have started a run of its own just before the prompt.
      const isPrompt = (e) => e.type === "message_end" && e.message.role === "user" && textOf(e.message) === message;
      const start = events.indexOf(await event(isPrompt, { from, ms, what: "the prompt" }), from);
      const settled = await event((e) => e.type === "agent_settled", { from: start, ms, what: "the run's end" });
      const seen = events.slice(start, events.indexOf(settled, start));
      return seen
        .filter((e) => e.type === "tool_execution_start" && !e.parentToolCallId)
        .map((call) => {
          const end = seen.find((e) => e.type === "tool_execution_end" && e.toolCallId === call.toolCallId);
          const { structuredContent: data, details } = end.result;
          return { text: textOf(end.result), data, details, isError: end.isError, ms: end.at - call.at };
        });
    };
  }
  const run = async (script: Step[], ms?: number) => (await begin(script))(ms);

  /** Every notice in the order it reached the model, for this home. A request that is retried repeats its notices. */
  const notices = () =>
    home.model.requests.flatMap(({ at, news }) =>
      news.flatMap((message) =>
        message.role === "user" && isNotice(textOf(message)) ? { at, text: textOf(message) } : [],
      ),
    );

  await state();
  return {
    home,
    events,
    write,
    send,
    event,
    state,
    idle,
    begin,
    run,
    notices,
    hasExited,
    pid: child.pid as number,
    startupMs: performance.now() - startedAt,
    stderr: () => stderr,
    call: async (name: string, args: object = {}, ms?: number) => (await run([[name, args]], ms))[0],
    notice: (pattern: RegExp, ms?: number) =>
      until(
        () => notices().find(({ text }) => pattern.test(text)),
        () => `a notice matching ${pattern}, among ${JSON.stringify(notices())}`,
        ms,
      ),
    /** The `ui.notify` messages so far. */
    notifications: (): string[] => events.filter(({ method }) => method === "notify").map(({ message }) => message),
    command: (line: string) => send({ type: "prompt", message: line }),
    reload: () => idle().then(() => send({ type: "prompt", message: "/do-reload" })),
    /** Quits, or sends `signal`, and waits for the exit. */
    async stop(signal?: NodeJS.Signals) {
      if (signal) child.kill(signal);
      else child.stdin.end();
      await until(hasExited, "Pi to exit");
    },
  };
}
