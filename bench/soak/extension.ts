// Another extension: a shell provider for the commands that end in "#remote", and one that starts tasks of its own.
import { appendFileSync } from "node:fs";

/** What this extension hears, a JSON value a line. It is outside the project, where a write would count as a change. */
export const HEARD = "../heard.jsonl";

export default function extension(pi) {
  const resolveShell = (command: string) =>
    command.endsWith("#remote") ? { file: "bash", args: ["-c", command], taskEnvironment: "elsewhere" } : undefined;
  pi.on("session_start", () => pi.events.emit("bg:register", { id: "soak", resolveShell }));

  const note = (heard: object) => appendFileSync(HEARD, `${JSON.stringify(heard)}\n`);
  pi.events.on("bg:task", (task) => task.type === "ended" && note({ channel: "bg:task", name: task.name, task }));
  pi.registerCommand("soak-emit", {
    async handler(line: string) {
      for (const { channel, name, ...request } of JSON.parse(line))
        pi.events.emit(channel, { ...request, reply: (answer) => note({ channel, name, ...answer }) });
    },
  });
}
