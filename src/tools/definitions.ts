import { type Static, type TObject, type TSchema, type TUnsafe, Type } from "typebox";

// Loaded at start-up, so nothing here imports the streams. Every character is sent with every request.

const about = (description?: string): { description?: string } => (description ? { description } : {});
const text = (description?: string) => Type.Optional(Type.String(about(description)));
const number = (description?: string) => Type.Optional(Type.Number(about(description)));
const flag = (description?: string) => Type.Optional(Type.Boolean(about(description)));
const choice = <const T extends string>(values: T[], description?: string) =>
  Type.Optional(Type.String({ enum: values, ...about(description) }) as unknown as TUnsafe<T>);
const id = Type.String();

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
};
const listedTask = Type.Object({ ...taskShape, command: Type.String() });
const taskWithOutput = Type.Object({ ...taskShape, output: Type.String(), remaining_bytes: number() });

export const TOOLS = {
  bash: {
    description:
      "Run a bash command in the working directory. Returns stdout and stderr, cut to the last 2000 lines or 50KB. " +
      "One that runs long may become a background task. A notice tells you when a task ends, with its output.",
    promptSnippet: "Execute bash commands (ls, grep, find, etc.)",
    promptGuidelines: [
      "You can inspect PI_* environment variables for current model and session details.",
      "Run slow builds and tests with bash background and keep working. Never poll or sleep: wait with a blocking " +
        "command or waitFor, or end your turn if waiting is all that is left; the notice wakes you.",
    ],
    parameters: Type.Object({
      command: Type.String(),
      timeout: number("Seconds until it is killed"),
      background: flag("Return at once with a task id"),
      waitFor: text("Return when this text is printed; it keeps running. Not with background"),
      name: text("Usable as the task's id"),
      server: flag("It stays up; return when it listens on a port"),
      stdin: choice(["pipe", "pty"], "Keep input open for bash_send; pty for REPLs and full-screen programs"),
      detach: flag("Outlive this session"),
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
    }),
  },
  bash_output: {
    description: "Read a task's state and its next page of unread output.",
    parameters: Type.Object({
      id,
      wait: number("First wait up to this many seconds (max 300) for its end"),
      waitFor: text("Or for this text"),
      filter: text("Only lines matching this regex"),
      latest: flag("Skip to the newest output"),
      digest: flag("Show why it failed"),
      fromLine: number("Re-read from this line"),
    }),
    outputSchema: taskWithOutput,
    annotations: { readOnlyHint: true },
  },
  bash_tasks: {
    description: "List background tasks.",
    parameters: Type.Object({}),
    outputSchema: Type.Object({ tasks: Type.Array(listedTask), pool: Type.Array(listedTask) }),
    annotations: { readOnlyHint: true },
  },
  bash_kill: {
    description: "Stop a task and all it started.",
    parameters: Type.Object({ id, signal: choice(["TERM", "INT", "KILL"]), restart: flag("Then start it again") }),
    outputSchema: Type.Object({ ...taskShape, output: text("After a restart") }),
    annotations: { destructiveHint: true },
  },
  bash_watch: {
    description: "Get a notice when a running task prints a matching line. Replaces its watch; id alone clears it.",
    parameters: Type.Object({
      id,
      text: text(),
      regex: text(),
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
    }),
    outputSchema: taskWithOutput,
    annotations: { destructiveHint: true },
  },
};

export type ToolName = keyof typeof TOOLS;
export type Arguments<Name extends ToolName> = Static<(typeof TOOLS)[Name]["parameters"]>;
export type TaskShape = Static<TObject<typeof taskShape>>;

const shown = (value: unknown): string => JSON.stringify(value).slice(0, 60);

function checked(name: string, value: unknown, schema: TSchema): unknown {
  const { type, enum: choices } = schema as { type: string; enum?: string[] };
  if (choices) {
    const wanted = String(value).toLowerCase().replace(/^sig/, "");
    const match = choices.find((option) => option.toLowerCase() === wanted);
    if (!match) throw new Error(`Invalid ${name} ${shown(value)}: use one of ${choices.join(", ")}.`);
    return match;
  }
  if (typeof value === "object") throw new Error(`Invalid ${name} ${shown(value)}: it must be a ${type}.`);
  return value;
}

/**
 * Pi's bash ignores unknown arguments. That is harmless for a `description`, but not for `run_in_background` or
 * `cwd`; and a `pattern` that `bash_watch` ignored would clear the watch.
 */
function isStray(key: string, names: readonly string[]): boolean {
  if (names.length === 0 || names.includes(key)) return false;
  const letters = key.toLowerCase().replace(/[^a-z]/g, "");
  if (names.includes("id")) return !/^(description|reason|explanation|intent)$/.test(letters);
  const resembles = names.some((name) => name.length > 4 && letters.includes(name.toLowerCase()));
  return resembles || /^(cwd|workdir|env)$/.test(letters);
}

/** Runs before Pi's validation. Some models fill in every optional argument, with `""`, 0 or false for "unset". */
export function prepareArguments(parameters: TObject, given: unknown): Record<string, unknown> {
  const names = Object.keys(parameters.properties);
  const [stray] = Object.entries(given ?? {}).find(([key, value]) => value && isStray(key, names)) ?? [];
  if (stray) throw new Error(`Unknown argument ${shown(stray)}. The arguments are ${names.join(", ")}.`);
  const prepared: Record<string, unknown> = {};
  for (const [name, schema] of Object.entries(parameters.properties)) {
    const value = (given as Record<string, unknown> | null | undefined)?.[name];
    const isRequired = (parameters.required as string[] | undefined)?.includes(name);
    if (isRequired && (value === undefined || value === null)) throw new Error(`${name} is required: give a string.`);
    if (isRequired || value) prepared[name] = checked(name, value, schema);
  }
  return prepared;
}
