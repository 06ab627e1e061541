// A shell provider that takes over the commands that end in "#remote".
export default function provider(pi) {
  const resolveShell = (command: string) =>
    command.endsWith("#remote") ? { file: "bash", args: ["-c", command], taskEnvironment: "elsewhere" } : undefined;
  pi.on("session_start", () => pi.events.emit("bg:register", { id: "soak", resolveShell }));
}
