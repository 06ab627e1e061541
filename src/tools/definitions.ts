import { type Static, type TObject, type TUnsafe, Type } from "typebox";

// Loaded at start-up, so nothing here imports the streams. Every character is sent with every request.

const about = (description?: string): { description?: string } => (description ? { description } : {});
const text = (description?: string) => Type.Optional(Type.String(about(description)));
const number = (description?: string) => Type.Optional(Type.Number(about(description)));
const flag = (description?: string) => Type.Optional(Type.Boolean(about(description)));
/** Some models fill in every parameter, so the first choice means that none was made. */
const choice = <const T extends string>(unset: string, values: T[], description?: string) =>
  Type.Optional(Type.String({ enum: [unset, ...values], ...about(description) }) as unknown as TUnsafe<T>);
const id = Type.String();
const ids = Type.String({ description: "One, a|b, or * for all" });

const taskShape = {
  task_id: Type.String(),
  name: text(),
  state: Type.String({ enum: ["waiting", "running", "exited", "killed", "unknown", "disconnected"] }),
  exit_code: number(),
  reason: text(),
  wall_time_seconds: Type.Number(),
  location: text("Where a shell provider runs it"),
  pool_id: text("For a detached task"),
  ports: Type.Optional(Type.Array(Type.Number())),
  left_processes: flag(),
  restarts: number("With respawn"),
  round: Type.Optional(
    Type.Object({
      number: Type.Number(),
      verdict: Type.String({ enum: ["passed", "failed", "unclear"] }),
      fresh: Type.Boolean({ description: "It is about the files as they are now" }),
    }),
  ),
};
const listedTask = Type.Object({
  ...taskShape,
  command: Type.String(),
  pid: number("Of its largest process"),
  cpu_percent: number("Of one core, for all its processes"),
  memory_bytes: number(),
});
const startable = Type.Object({ name: Type.String(), command: Type.String() });
const taskWithOutput = Type.Object({ ...taskShape, output: Type.String(), remaining_bytes: number() });

/** One task's fields or, for several, a list of them. */
const oneOrSeveral = (one: TObject) =>
  Type.Object({ ...Type.Partial(one).properties, tasks: Type.Optional(Type.Array(one)) });

export const TOOLS = {
  bash: {
    description:
      "Run a bash command. Returns its output, cut to the last 2000 lines or 50KB. " +
      "One that runs long or will not end becomes a task. A notice wakes you when a task ends, with its output.",
    promptSnippet: "Execute bash commands (ls, grep, find, etc.)",
    promptGuidelines: [
      "You can inspect PI_* environment variables for current model and session details.",
      "Run what takes seconds in the foreground, and slow builds with bash background while you work on. Never poll or " +
        "sleep: use wait or waitFor, or end your turn.",
      'Start a slow check that you will repeat once, with watcher; then put bash_output {id:"*",wait} in the response with each edit.',
      "Calls of one response wait for its earlier edits and kills; commands run side by side unless they have after.",
    ],
    parameters: Type.Object({
      command: Type.String(),
      timeout: number("Seconds until it is killed"),
      background: flag("Return at once"),
      waitFor: text("Return when this text is printed; it keeps running"),
      waitForRegex: text(),
      name: text("Works as its id"),
      server: flag("Return when it listens on a port"),
      ready: text("A server's port, or a localhost URL that must answer. $PORT in it gets a free one"),
      watcher: flag("It reruns when files change; return its verdict"),
      after: Type.Optional(
        Type.Array(Type.String(), about("Start once these tasks (from this response too) succeed or are ready")),
      ),
      stdin: choice("none", ["pipe", "pty"], "For bash_send; pty for REPLs and full-screen programs"),
      respawn: flag("Restart on failure"),
      detach: flag("Outlive this session"),
      cwd: text(),
    }),
    outputSchema: Type.Object({
      output: Type.String({ description: "Combined stdout and stderr, possibly truncated" }),
      truncated: Type.Boolean(),
      full_output_path: text("Full output, when truncated"),
      full_output_error: text("Why the full output could not be saved"),
      exit_code: number("Absent while the command runs"),
      wall_time_seconds: Type.Number(),
      task_id: text("Present if the command is a background task"),
      pool_id: taskShape.pool_id,
      ports: taskShape.ports,
      state: Type.Optional(taskShape.state),
      reason: taskShape.reason,
      round: taskShape.round,
      restarts: taskShape.restarts,
    }),
  },
  bash_output: {
    description: "Read a task's state and unread output.",
    parameters: Type.Object({
      id,
      wait: number("Seconds (max 300) to wait for its end, or a watcher's verdict"),
      waitFor: text("Or for this text"),
      waitForRegex: text(),
      filter: text("Only lines matching this regex"),
      tail: number("Only the last N lines"),
      latest: flag("Skip to the newest output"),
      digest: flag("Show why it failed"),
      fromLine: number("Re-read from this line"),
      since: text("Or time: 90s, 10:42"),
    }),
    outputSchema: oneOrSeveral(taskWithOutput),
    annotations: { readOnlyHint: true },
  },
  bash_tasks: {
    description: "List background tasks.",
    parameters: Type.Object({ wait: number("Seconds to wait for any job to end") }),
    outputSchema: Type.Object({
      tasks: Type.Array(listedTask),
      pool: Type.Array(listedTask),
      services: Type.Array(startable, { description: "Remembered, as arguments of bash" }),
      stack: Type.Optional(Type.Array(startable, { description: "What of the project's stack is yet to start" })),
    }),
    annotations: { readOnlyHint: true },
  },
  bash_kill: {
    description: "Stop tasks and all they started.",
    parameters: Type.Object({
      id: ids,
      signal: choice("default", ["TERM", "INT", "KILL"]),
      restart: flag("Then start it again"),
    }),
    outputSchema: oneOrSeveral(Type.Object({ ...taskShape, output: text("After a restart") })),
    annotations: { destructiveHint: true },
  },
  bash_watch: {
    description: "Get a notice when a task prints a matching line. id alone clears it.",
    parameters: Type.Object({
      id,
      text: text(),
      regex: text(),
      context: number("Lines around a match"),
      repeat: flag("Not just once"),
      killOnMatch: flag(),
      every: number("Report progress every N seconds (min 5)"),
      mute: flag("Its end does not wake you"),
    }),
    outputSchema: Type.Object(taskShape),
  },
  bash_send: {
    description: "Type into a task started with stdin, or signal any task. Returns its answer.",
    parameters: Type.Object({
      id,
      input: text("No Enter is added. Keys: <Enter> <Esc> <Tab> <Up> <F1> <C-c> <A-x> <Down*3>; \\< and \\\\ escape"),
      eof: flag("Close stdin"),
      signal: text("Such as INT or HUP"),
      waitFor: text("Wait up to 30 s for this text"),
      waitForRegex: text(),
    }),
    outputSchema: taskWithOutput,
    annotations: { destructiveHint: true },
  },
};

export type ToolName = keyof typeof TOOLS;
export type Arguments<Name extends ToolName> = Static<(typeof TOOLS)[Name]["parameters"]>;
