import type { StartRequest } from "../../engine/index.ts";

/** The verbs of `/bg`, for its help and its completion: what follows each, and what it does. */
export const VERBS = {
  list: ["", "Open the list of tasks"],
  log: ["[task…|all|file]", "Open a task's log or any file, or follow several tasks"],
  tail: ["[task…|all]", "The same as log"],
  kill: ["[task…|all] [signal]", "Stop tasks"],
  stop: ["[task…|all] [signal]", "The same as kill"],
  restart: ["[task…|all]", "Start tasks again"],
  attach: ["[task]", "Take over a task's terminal"],
  run: ["[flags] <command>", "Start a command in the background"],
  up: ["[name…]", "Start this folder's stack, or its remembered services"],
  down: ["", "Stop the stack, in reverse order"],
  save: ["", "Write what is running into the project's settings"],
  forget: ["[name…|all]", "Drop a remembered service"],
  now: ["", "Move the running command to the background"],
  clear: ["", "Take the finished tasks off the list"],
  help: ["", "Show the verbs and the flags"],
} as const satisfies Record<string, readonly [operands: string, help: string]>;

/** A flag of `/bg run` either `sets` options, or `takes` a value, such as `example`, for one. */
type RunFlag = { readonly help: string } & (
  | { readonly sets: Partial<StartRequest> }
  | { readonly takes: keyof StartRequest; readonly example: string }
);

export const RUN_FLAGS: Readonly<Record<string, RunFlag>> = {
  "--name": { takes: "name", example: "api", help: "Name the task" },
  "--cwd": { takes: "cwd", example: "web", help: "Run it in this folder" },
  "--after": { takes: "after", example: "db,seed", help: "Start once these are ready, or have succeeded" },
  "--server": { sets: { server: true }, help: "It is a server: show its ports" },
  "--ready": { takes: "ready", example: "3000", help: "Its port or URL. $PORT gets a free one" },
  "--service": { sets: { service: true }, help: "It stays up with no port, as a worker does" },
  "--watcher": { sets: { watcher: true }, help: "It reruns on changes: show each verdict" },
  "--wait-for": { takes: "waitFor", example: "started", help: "It is ready once it prints this" },
  "--wait-for-regex": { takes: "waitForRegex", example: "^up", help: "Or a match of this" },
  "--respawn": { sets: { respawn: true }, help: "Start it again when it fails" },
  "--timeout": { takes: "timeout", example: "60", help: "Kill it after this many seconds" },
  "--pty": { sets: { stdin: "pty" }, help: "Give it a terminal, to attach to" },
  "--stdin": { takes: "stdin", example: "pipe", help: "Keep its input open" },
  "--detach": { sets: { detach: true }, help: "Let it outlive Pi" },
};

/** The engine's refusals name the arguments of `bash`. */
export const inFlagWords = (message: string): string =>
  message
    .replace(/\bwaitFor(Regex)?\b/g, (_, regex) => (regex ? "--wait-for-regex" : "--wait-for"))
    .replace("Cannot execute bash commands. Give cwd", "Give --cwd");

export function helpText(shortcut: string): string {
  const verbs = Object.entries(VERBS).map(([verb, [operands, help]]) => [`/bg ${verb} ${operands}`, help] as const);
  const width = Math.max(...verbs.map(([usage]) => usage.length));
  const row = ([usage, help]: readonly [string, string]): string => `${usage.padEnd(width)}  ${help}`;
  return [
    ...verbs.map(row),
    "",
    "Flags of /bg run:",
    ...Object.entries(RUN_FLAGS).map(([name, flag]) =>
      row(["example" in flag ? `${name} ${flag.example}` : name, flag.help]),
    ),
    "",
    "A task is an id or a name. In a log, ? shows the keys.",
    `${shortcut} moves a running command, or a !command, to the background.`,
  ].join("\n");
}
