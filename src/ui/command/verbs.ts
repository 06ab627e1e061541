/** The verbs of `/bg`, for its help and its completion: what follows each, and what it does. */
export const VERBS = {
  list: ["", "Open the list of tasks"],
  log: ["[task…]", "Open a task's log, or follow several as one"],
  tail: ["[task…]", "The same as log"],
  kill: ["[task|all] [signal]", "Stop a task, or all of them"],
  restart: ["[task]", "Start a task again"],
  attach: ["[task]", "Take over a task's terminal"],
  run: ["[flags] <command>", "Start a command in the background"],
  up: ["[name…]", "Start the services that are remembered for this folder"],
  now: ["", "Move the running command to the background"],
  clear: ["", "Take the finished tasks off the list"],
  help: ["", "Show the verbs and the flags"],
} as const satisfies Record<string, readonly [operands: string, help: string]>;

export const RUN_FLAGS = {
  "--name": "Name the task: --name api",
  "--pty": "Give it a terminal, to attach to",
  "--server": "It is a server: show its ports",
  "--watcher": "It reruns on changes: show each verdict",
  "--detach": "Let it outlive Pi",
} as const;

export function helpText(shortcut: string): string {
  const verbs = Object.entries(VERBS).map(([verb, [operands, help]]) => [`/bg ${verb} ${operands}`, help] as const);
  const width = Math.max(...verbs.map(([usage]) => usage.length));
  const row = ([usage, help]: readonly [string, string]): string => `${usage.padEnd(width)}  ${help}`;
  return [
    ...verbs.map(row),
    "",
    "Flags of /bg run:",
    ...Object.entries(RUN_FLAGS).map(row),
    "",
    "A task is an id or a name. In a log, ? shows the keys.",
    `${shortcut} moves a running command, or a !command, to the background.`,
  ].join("\n");
}
