// What to use instead of an argument that other agents' shells have. Loaded at start-up, so it imports nothing.

export const FOLLOW_A_FILE = "To follow a file, run `tail -F FILE` with bash background, and use that task's id.";

/** Each is a test of the tool, a test of the argument's letters in lower case, and the advice. */
export const UNKNOWN_ARGUMENTS: readonly (readonly [tool: RegExp, letters: RegExp, advice: string])[] = [
  [/^bash$/, /^env/, "Put `export NAME=value;` at the start of the command."],
  [/^bash$/, /^(shell|login|user|sudo|args)$/, "Say it in the command."],
  [/^bash$/, /^(async|blocking|daemon|nohup|yieldtimems|mode|wait|longrunning)$/, "Use background, server or watcher."],
  [/^bash$/, /^(input|isinput|chars)$/, "Start it with stdin, and type with bash_send."],
  [/^bash$/, /^(restart|kill)$/, "Use bash_kill."],
  [/^bash$/, /^(port|url|healthcheck)$/, "Use ready."],
  [/^bash$/, /^(watch)$/, "Use watcher for a command that reruns, or bash_watch for a line."],
  [/^bash$/, /^(dependson|needs|requires)$/, "Use after."],
  [/^bash_/, /^(file|path|filepath|logfile|logpath)$/, FOLLOW_A_FILE],
  [/^bash_output$/, /^(block|timeout|timeoutms|follow)$/, "Use wait, in seconds."],
  [/^bash_output$/, /^(lines|limit|n|last|maxlines)$/, "Use tail."],
  [/^bash_output$/, /^(offset|from|start)$/, "Use fromLine, or since for a time."],
  [/^bash_output$/, /^(grep|pattern|regex)$/, "Use filter, or waitForRegex to wait for it."],
  [/^bash_watch$/, /^(pattern|match|filter|waitfor)$/, "Use text or regex."],
  [/^bash_send$/, /^(text|chars|data|keys|stdin|command|enter|newline)$/, "Use input, with <Enter> to end a line."],
  [/^bash_kill$/, /^force$/, 'Use signal "KILL".'],
  [/^bash_(kill|output)$/, /^(all|ids|pid)$/, 'Give id as "a|b", or as "*" for every running task.'],
  [/^bash_tasks$/, /^(id|ids|taskid|name)$/, "Use bash_output for one task."],
  [/^bash_tasks$/, /^(block|timeout|timeoutms)$/, "Use wait, in seconds."],
];
